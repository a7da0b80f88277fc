"""A loaded model."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeq.api.runners import BatchRunner, open_batch_runner
from edgeq.compiler.planning import Planning, PlanOptions
from edgeq.compiler.profiles import Profile
from edgeq.data import Data, DataLike, Dataset, InputSpec, open_dataset, shape_of
from edgeq.data.dataset import plain_floats
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.frontend import read_model
from edgeq.frontend.graph import CLASSES_KEY
from edgeq.host.processor import thread_limit
from edgeq.lower import Lowered
from edgeq.network import Network
from edgeq.targets.sessions import HOST, REFERENCE, check_target

_EXAMPLE_DIR = Path(__file__).resolve().parent.parent / "example"
EXAMPLE_MODEL = _EXAMPLE_DIR / "fashion.onnx"
EXAMPLE_SAMPLES = _EXAMPLE_DIR / "samples.npz"

Outputs = NDArray[np.float32] | dict[str, NDArray[np.float32]]
Progress = Callable[[int, int], None]
"""Is told how much is done, and how much there is in all."""


class Model:
    """A model, lowered to integers wherever it is quantized. `edgeq.load` makes one."""

    def __init__(self, path: Path, options: PlanOptions | None = None) -> None:
        self._options = options = options or {}
        if unknown := options.keys() - PlanOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        shapes, tuning = options.get("shapes") or [], options.get("tuning")
        graph = read_model(path, shapes[0] if shapes else None)
        self._profile = Profile(graph, str(path), shapes, options.get("profile"))
        self._planning = Planning(
            options.get("ram"), Path(tuning) if tuning else None, self._profile
        )
        self._lowered = self._profile.default
        self._spec = InputSpec(
            self._lowered.input.shape, self._lowered.input.is_channels_last, graph.preprocessing
        )
        self._host_runners: dict[Network, BatchRunner] = {}
        self.path = path
        self.input_shape: tuple[int, ...] = self._lowered.input.shape
        """Of one sample, as the source graph takes it."""
        self.output_shapes = {output.name: output.shape for output in self._lowered.outputs}
        """Of one sample, by the output's name."""
        self.classes: tuple[str, ...] | None = graph.classes
        """The names of the classes, where the model's file has them."""
        self._scores = next((x for x in self._lowered.outputs if x.class_count), None)
        counts = [output.index.size for output in self._lowered.outputs]
        if self.classes is not None and len(self.classes) != (
            self._scores.class_count if self._scores else counts[0]
        ):
            raise EdgeqError(
                f"The model {path} names {len(self.classes)} classes, which is not the number of "
                f"its scores. Correct its {CLASSES_KEY!r} metadata."
            )

    def random_inputs(self, count: int, seed: int = 0) -> NDArray[np.float32]:
        """Noise over the input quantizer's range, or else -1 to 1, and a little more."""
        coding = self._lowered.input
        low, high = coding.span()
        share = np.random.default_rng(seed).uniform(-0.1, 1.1, (count, *self.input_shape))
        noise = np.clip(low + share * (high - low), -1e38, 1e38).astype(np.float32)
        scaling = coding.preprocessing
        return scaling.reals(scaling.nearest_raw(noise)) if scaling else noise

    def run(
        self,
        inputs: Data | ArrayLike | PathLike,
        on: str = HOST,
        *,
        port: str | None = None,
        progress: Progress | None = None,
    ) -> Outputs:
        """The real outputs, batch first and laid out as in the source; by name if several.

        Float `inputs` are as the source takes them. Integers are raw data, and need a scaling.
        """
        is_plain = on == HOST and port is None and progress is None
        outputs = self._run_one_again(inputs) if is_plain else None
        return one_or_all(outputs or self._run(inputs_for(self, inputs), on, port, progress))

    def _run_one_again(self, sample: object) -> dict[str, NDArray[np.float32]] | None:
        """For a loop over single samples, where batches and threads would cost more than the model.

        None for a model's first call, and for anything that needs reading, converting or refusing.
        """
        lowered = self._lowered
        runner = self._host_runners.get(lowered.network)
        if runner is None or type(sample) is not np.ndarray or sample.dtype != np.float32:
            return None
        if sample.shape != (1, *self.input_shape) or not np.isfinite(sample).all():
            return None
        if not lowered.input.can_encode(sample):
            return None
        return _outputs_of(lowered, runner, sample)

    def _run(
        self, samples: Dataset, on: str, port: str | None, progress: Progress | None
    ) -> dict[str, NDArray[np.float32]]:
        check_target(on, port)
        shaped, threads = self._profile.at(samples.shape), thread_limit() if on == HOST else 1
        outputs = {x.name: np.empty((len(samples), *x.shape), np.float32) for x in shaped.outputs}
        runners, done = self._host_runners if on == HOST else {}, 0

        def report(count: int) -> None:
            if progress:
                progress(done + count, len(samples))

        with ExitStack() as opened:
            for batch in samples.batches(threads):
                lowered = _lowered_for(shaped, batch, samples.title, on)
                if (network := lowered.network) not in runners:
                    planning = self._planning if lowered is shaped else None
                    runners[network] = open_batch_runner(network, on, port, planning, opened)
                runner, results = runners[network], {k: v[done:] for k, v in outputs.items()}
                work = partial(_run_slice, lowered, runner, batch, results)
                runner.slicer.run(len(batch), threads, work, report)
                done += len(batch)
        return outputs


def _outputs_of(
    lowered: Lowered, runner: BatchRunner, batch: NDArray[np.float32]
) -> dict[str, NDArray[np.float32]]:
    values = lowered.network.split_outputs(runner.run(lowered.input.encode(batch)))
    return {coding.name: coding.decode(values) for coding in lowered.outputs}


def _run_slice(
    lowered: Lowered,
    runner: BatchRunner,
    batch: NDArray[np.float32],
    results: dict[str, NDArray[np.float32]],
    part: slice,
) -> None:
    for name, values in _outputs_of(lowered, runner, batch[part]).items():
        results[name][part] = values


def _lowered_for(shaped: Lowered, batch: NDArray[np.float32], title: str, on: str) -> Lowered:
    if shaped.unscaled is None or shaped.input.can_encode(batch):
        return shaped
    if on not in (HOST, REFERENCE):
        raise EdgeqError(
            f"{title} holds floats that no raw value gives, and on a board this model takes "
            "raw data. Give the raw data, or use --on host."
        )
    return shaped.unscaled


def one_or_all(outputs: dict[str, NDArray[np.float32]]) -> Outputs:
    return outputs if len(outputs) > 1 else next(iter(outputs.values()))


ModelLike = Model | PathLike | None


def load(path: PathLike | None = None, **options: Unpack[PlanOptions]) -> Model:
    """Reads an ONNX, QONNX or TFLite file; without one, the bundled example.

    The options are `ram`, `tuning`, `shapes` and `profile`. They hold wherever the model is used.
    """
    return Model(EXAMPLE_MODEL if path is None else Path(path), options)


def as_model(model: ModelLike, options: PlanOptions | None = None) -> Model:
    if not isinstance(model, Model):
        return load(model, **options or {})
    return Model(model.path, model._options | options) if options else model


def data_for(model: Model, data: DataLike, what: str = "data set") -> Dataset:
    """Arrays may have any of the model's shapes. Other data is fitted to the largest."""
    spec = model._spec
    if not model._profile.is_plain and (shape := shape_of(data, spec)):
        model._profile.at(shape)
        spec = replace(spec, shape=shape)
    return open_dataset(data, spec, what)


def inputs_for(model: Model, inputs: Data | ArrayLike | PathLike) -> Dataset:
    if plain := plain_floats(inputs, model._spec, "input"):
        return plain
    return data_for(model, inputs if isinstance(inputs, Data) else Data(inputs), "input")


def samples_for(model: Model, inputs: Data | ArrayLike | PathLike) -> NDArray[np.float32]:
    return inputs_for(model, inputs).floats()


def example_samples(model: Model, option: str) -> Path:
    """The samples to use when the user gives none. Only the bundled example has any."""
    if model.path != EXAMPLE_MODEL:
        raise EdgeqError(f"There are no samples to run {model.path} on. Give them with {option}.")
    return EXAMPLE_SAMPLES


def probe_samples(model: Model, count: int, seed: int = 0) -> NDArray[np.float32]:
    """Samples for checking a target: noise, with every other one a picture for the example."""
    samples = model.random_inputs(count, seed)
    if model.path == EXAMPLE_MODEL:
        samples[::2] = np.resize(samples_for(model, EXAMPLE_SAMPLES), samples[::2].shape)
    return samples
