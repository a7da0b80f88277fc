"""A model that is read, lowered and ready to plan: what every command works on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgeq.compiler.batches import BatchRunner, Floats, Progress, run_batches
from edgeq.compiler.clipping import warn_if_clipped
from edgeq.compiler.encoding import fast_encoder
from edgeq.compiler.planning import Planning, PlanOptions, open_host
from edgeq.compiler.profiles import Profile
from edgeq.data import Data, DataLike, Dataset, InputSpec, open_dataset, shape_of
from edgeq.data.dataset import plain_floats
from edgeq.data.options import has_scaling, stated
from edgeq.errors import EdgeqError, inform
from edgeq.files import PathLike, source_digests
from edgeq.frontend import at_shape, parse_graph, read_graph
from edgeq.frontend.graph import Graph
from edgeq.frontend.sound import with_front_end
from edgeq.host.processor import thread_limit
from edgeq.lower import Lowered
from edgeq.network import Network, Spectrogram
from edgeq.preprocessing import Preprocessing
from edgeq.tasks import ModelFacts, task_of


class CompiledModel:
    """It keeps its Graph, and so never reads a file again. `title` names it in messages."""

    def __init__(
        self,
        graph: Graph,
        title: str,
        options: PlanOptions | None = None,
        path: Path | None = None,
        sources: dict[Path, str] | None = None,
    ) -> None:
        self.options = options = options or {}
        if unknown := options.keys() - PlanOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self._given_graph, self.title = graph, title
        self.path = path
        """The file that it was read from, if there was one."""
        self.sources = sources or {}
        """The digest that each of its files had then, by absolute path."""
        shapes, tuning = options.get("shapes") or [], options.get("tuning")
        graph = at_shape(graph, title, shapes[0] if shapes else None)
        if front_end := options.get("front_end"):
            if len(shapes) > 1 or options.get("profile"):
                raise EdgeqError(
                    "A front end takes one length. Give one --shape, and no --profile."
                )
            graph, shapes = with_front_end(graph, front_end, title), []
        self.profile = Profile(graph, title, shapes, options.get("profile"))
        self.planning = Planning(options.get("ram"), Path(tuning) if tuning else None, self.profile)
        self.lowered = self.profile.default
        """The model at its default shape. `profile.at` gives it at the others."""
        coding = self.lowered.input
        self.graph = graph.at(coding.shape)
        is_last = coding.is_channels_last if coding.shows_layout else graph.is_channels_last
        spec = InputSpec(coding.shape, is_last, graph.preprocessing, coding.shows_layout)
        self.facts = ModelFacts(title, graph, spec, self.lowered.outputs)
        self.task = task_of(self.facts)
        self._host_runners: dict[Network, BatchRunner] = {}

    @classmethod
    def from_file(cls, path: Path, options: PlanOptions | None = None) -> "CompiledModel":
        graph = read_graph(path)
        return cls(graph, str(path), options, path, source_digests([path, *graph.external_files]))

    @classmethod
    def from_bytes(
        cls, data: bytes, title: str, options: PlanOptions | None = None
    ) -> "CompiledModel":
        """`data` is what a model's file would hold."""
        return cls(parse_graph(data, title), title, options)

    def with_options(self, options: PlanOptions) -> "CompiledModel":
        return CompiledModel(
            self._given_graph, self.title, self.options | options, self.path, self.sources
        )

    def told(self, data: Data) -> "CompiledModel":
        """The model with any scaling and class names that `data` states in place of its own."""
        graph = self._given_graph
        if has_scaling(data):
            stored = graph.preprocessing or Preprocessing(
                is_channels_last=self.spec.is_channels_last
            )
            scaling = stated(data, stored)
            raw_type = scaling.raw_type or stored.raw_type or "uint8"
            graph = replace(graph, preprocessing=replace(scaling, raw_type=raw_type))
        if data.classes is not None:
            count = max(x.class_count or int(x.index.size == 1) for x in self.lowered.outputs)
            if isinstance(data.classes, str) or len(data.classes) != count:
                raise EdgeqError(
                    f"The model {self.title} scores {count} classes. Give a list of as many names."
                )
            graph = replace(graph, classes=tuple(map(str, data.classes)))
        if graph is self._given_graph:
            return self
        return CompiledModel(graph, self.title, self.options, self.path, self.sources)

    def with_task(self, name: str | None) -> "CompiledModel":
        """The same model, for the task that the user has named, if any."""
        if name is None:
            return self
        other = object.__new__(CompiledModel)  # copy.copy() would lower the graph again
        vars(other).update(vars(self), task=task_of(self.facts, name))
        return other

    def with_network(self, lowered: Lowered) -> "CompiledModel":
        """An untuned model that runs `lowered` in this one's place, as its stream does."""
        other = object.__new__(CompiledModel)
        vars(other).update(vars(self), lowered=lowered, profile=Profile.of(lowered))
        other.planning = Planning(self.planning.ram)
        return other

    @property
    def spec(self) -> InputSpec:
        return replace(self.facts.input, answers=self.task.needs)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the Graph alone. The open runtimes belong to this process."""
        return CompiledModel, (self._given_graph, self.title, self.options, self.path, self.sources)

    @property
    def name(self) -> str:
        """The name of its file, without the folder."""
        return Path(self.title).name

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that it was read from, which no output may overwrite."""
        return tuple(self.sources)

    @property
    def network(self) -> Network:
        return self.lowered.network

    @property
    def front_end(self) -> Spectrogram | None:
        return next((x for x in self.network.layers if isinstance(x, Spectrogram)), None)

    @property
    def is_float(self) -> bool:
        """Whether all that follows the input's scaling, or its front end, runs in float."""
        layers = (self.lowered.unscaled or self.lowered).network.layers
        return all(x.output.is_float or isinstance(x, Spectrogram) for x in layers)

    @property
    def classes(self) -> tuple[str, ...] | None:
        return self.task.classes

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one sample, as the source graph takes it."""
        return self.lowered.input.shape

    @property
    def output_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each output for one sample, by its name."""
        return {output.name: output.shape for output in self.lowered.outputs}

    def open_data(self, data: DataLike, what: str = "data set") -> Dataset:
        """Arrays may have any of the model's shapes. Other data is fitted to the default one.

        It logs how the data was understood, and warns if much of it is clipped.
        """
        return self.announced(self.opened(data, self.spec, what))

    def opened(self, data: DataLike, spec: InputSpec, what: str = "data set") -> Dataset:
        if not self.profile.is_plain and (shape := shape_of(data, spec)):
            self.profile.at(shape)
            spec = replace(spec, shape=shape)
        return open_dataset(data, spec, what)

    def announced(self, samples: Dataset) -> Dataset:
        inform(samples.description)
        return self._checked(samples)

    def open_inputs(self, inputs: Data | ArrayLike | PathLike) -> Dataset:
        """Samples that need no labels, so that a pair of arrays is two samples."""
        if plain := plain_floats(inputs, self.spec, "input"):
            return self._checked(plain)
        return self.open_data(inputs if isinstance(inputs, Data) else Data(inputs), "input")

    def _checked(self, samples: Dataset) -> Dataset:
        warn_if_clipped(self.profile.at(samples.shape).input, samples)
        return samples

    def random_inputs(self, count: int, seed: int = 0) -> Floats:
        """Noise over the input quantizer's range, or else -1 to 1, and a little more."""
        coding = self.lowered.input
        low, high = coding.span()
        share = np.random.default_rng(seed).uniform(-0.1, 1.1, (count, *self.input_shape))
        noise = np.clip(low + share * (high - low), -1e38, 1e38).astype(np.float32)
        scaling = coding.preprocessing
        return scaling.reals(scaling.nearest_raw(noise)) if scaling else noise

    def run(self, samples: Dataset | Floats, progress: Progress | None = None) -> dict[str, Floats]:
        """The real outputs by name, from the C runtime on this computer's cores.

        An array is taken as edgeq's own, and nothing is said about it.
        """
        if not isinstance(samples, Dataset):
            samples = plain_floats(samples, self.spec, "input") or self.open_inputs(samples)
        shaped = self.profile.at(samples.shape)
        runners = {} if shaped.network.has_state else self._host_runners

        def runner_for(lowered: Lowered) -> BatchRunner:
            if (network := lowered.network) not in runners:
                _, host = open_host(network, self.planning if lowered is shaped else None)
                run = host.new_stream() if network.has_state else host.run_samples
                runners[network] = BatchRunner(
                    lowered,
                    lambda x: run(np.ascontiguousarray(x, network.input_dtype)),
                    fast_encoder(lowered),
                )
            return runners[network]

        return run_batches(shaped, samples, runner_for, thread_limit(), progress)

    def run_one_again(self, sample: object) -> dict[str, Floats] | None:
        """`run` for a loop over single samples, where batches and threads would cost more than the
        model. None for the first call, and for what needs reading, converting or refusing."""
        runner = self._host_runners.get(self.lowered.network)
        if runner is None or type(sample) is not np.ndarray or sample.dtype != np.float32:
            return None
        if sample.shape != (1, *self.input_shape) or not np.isfinite(sample).all():
            return None
        return runner.outputs(sample) if self.lowered.input.can_encode(sample) else None
