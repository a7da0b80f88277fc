"""A loaded model."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeq.compiler.batches import BatchRunner, run_batches
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import PlanOptions
from edgeq.data import Data, DataLike, Dataset
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.lower import Lowered
from edgeq.targets.sessions import HOST, REFERENCE, check_target, open_runner

_EXAMPLE_DIR = Path(__file__).resolve().parent.parent / "example"
EXAMPLE_MODEL = _EXAMPLE_DIR / "fashion.onnx"
EXAMPLE_SAMPLES = _EXAMPLE_DIR / "samples.npz"

Outputs = NDArray[np.float32] | dict[str, NDArray[np.float32]]
Progress = Callable[[int, int], None]
"""Is told how much is done, and how much there is in all."""


class Model:
    """A model, lowered to integers wherever it is quantized. `edgeq.load` makes one."""

    def __init__(self, path: Path, options: PlanOptions | None = None) -> None:
        self._adopt(CompiledModel.from_file(path, options), path)

    def _adopt(self, model: CompiledModel, path: Path) -> None:
        self._compiled = model
        self._lowered, self._planning, self._profile = model.lowered, model.planning, model.profile
        self._spec = model.spec
        self._scores = next((x for x in model.lowered.outputs if x.class_count), None)
        self.path = path
        self.input_shape = model.input_shape
        """The shape of one sample, as the source graph takes it."""
        self.output_shapes = model.output_shapes
        """The shape of each output for one sample, by its name."""
        self.classes = model.classes
        """The names of the classes, where the model's file has them."""

    def random_inputs(self, count: int, seed: int = 0) -> NDArray[np.float32]:
        """Noise over the input quantizer's range, or else -1 to 1, and a little more."""
        return self._compiled.random_inputs(count, seed)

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
        outputs = self._compiled.run_one_again(inputs) if is_plain else None
        return one_or_all(outputs or self._run(inputs_for(self, inputs), on, port, progress))

    def _run(
        self, samples: Dataset, on: str, port: str | None, progress: Progress | None
    ) -> dict[str, NDArray[np.float32]]:
        check_target(on, port)
        if on == HOST:
            return self._compiled.run(samples, progress)
        shaped, runners = self._profile.at(samples.shape), {}

        def runner_for(lowered: Lowered) -> BatchRunner:
            if lowered is not shaped and on != REFERENCE:
                raise EdgeqError(
                    f"{samples.title} holds floats that no raw value gives, and on a board this "
                    "model takes raw data. Give the raw data, or use --on host."
                )
            if (network := lowered.network) not in runners:
                run = opened.enter_context(open_runner(network, on, port, self._planning))
                runners[network] = BatchRunner(lowered, lambda x: np.stack(list(map(run, x))))
            return runners[network]

        with ExitStack() as opened:
            return run_batches(shaped, samples, runner_for, 1, progress)


def one_or_all(outputs: dict[str, NDArray[np.float32]]) -> Outputs:
    return outputs if len(outputs) > 1 else next(iter(outputs.values()))


ModelLike = Model | PathLike | None


def load(path: PathLike | None = None, **options: Unpack[PlanOptions]) -> Model:
    """Reads an ONNX, QONNX or TFLite file; without one, the bundled example.

    The options are `ram`, `tuning`, `shapes` and `profile`. They hold wherever the model is used.
    """
    return Model(EXAMPLE_MODEL if path is None else Path(path), options)


def compiled(model: ModelLike, options: PlanOptions | None = None) -> CompiledModel:
    """What the rest of edgeq works on, for any model that a public function is given."""
    if not isinstance(model, Model):
        return load(model, **options or {})._compiled
    return model._compiled.with_options(options) if options else model._compiled


def as_model(model: ModelLike, options: PlanOptions | None = None) -> Model:
    if not isinstance(model, Model):
        return load(model, **options or {})
    other = Model.__new__(Model)
    other._adopt(compiled(model, options), model.path)
    return other


def data_for(model: Model, data: DataLike, what: str = "data set") -> Dataset:
    return model._compiled.open_data(data, what)


def inputs_for(model: Model, inputs: Data | ArrayLike | PathLike) -> Dataset:
    return model._compiled.open_inputs(inputs)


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
