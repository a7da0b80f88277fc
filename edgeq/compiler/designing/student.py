"""The network that `train` makes: its interface, its design for a budget, and its file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from edgeq.compiler.designing.assembly import Input, Interface, assemble
from edgeq.compiler.designing.families import Resolution
from edgeq.compiler.designing.goals import output_for
from edgeq.compiler.designing.result import CurvePoint
from edgeq.compiler.designing.sizing import Budget, Design, Sized, Sizer
from edgeq.compiler.designing.splits import Splits
from edgeq.compiler.designing.teaching import Teaching
from edgeq.compiler.designing.trimming import without_channels
from edgeq.compiler.model import CompiledModel
from edgeq.errors import EdgeqError
from edgeq.ops.grids import DEFAULT_SCHEME, SCHEMES, Floats
from edgeq.quantizer.entry import raw_grid
from edgeq.quantizer.net import Net
from edgeq.quantizer.ranges import RangeRule
from edgeq.quantizer.spool import Spool
from edgeq.quantizer.writing import to_qonnx
from edgeq.report.learning_curve import TRAINING_KEY
from edgeq.tasks import Classify, CrossEntropy, Regress, Segment, Task

_SCHEME = SCHEMES[DEFAULT_SCHEME]
_PROBES_FOR_TEACHER = 128
_TRIMMED_AT_ONCE = 8


@dataclass(frozen=True)
class Student:
    sized: Sized
    interface: Interface
    net: Net
    """The design, with random weights."""
    splits: Splits
    """The data, at the size that the design takes."""
    logits: int | None
    """The number of the output that holds a classifier's logits, if one does."""
    title: str

    @classmethod
    def within(
        cls,
        budget: Budget,
        splits: Splits,
        teaching: Teaching | None,
        seed: int,
        title: str,
        resumed: Design | None,
    ) -> "Student":
        """Chooses the design, unless a checkpoint has given the `resumed` one."""
        logits = teaching.logits(splits.task) if teaching else None
        logits = 0 if not teaching and isinstance(splits.task, Classify) else logits
        interface = _interface(splits, teaching, logits)

        def net_of(design: Design) -> Net:
            return assemble(design.blocks, design.resolution.layout, interface, seed)

        def compile(design: Design) -> CompiledModel:
            return CompiledModel.from_bytes(to_qonnx(net_of(design), _metadata(splits)), title)

        sizer = Sizer(budget, compile)
        sized = sizer.measure(resumed) if resumed else sizer.choose(_resolutions(splits, interface))
        splits = splits.at(sized.design.resolution.layout)
        if isinstance(splits.task, Segment):  # masks are compared at the size that was chosen
            splits = replace(splits, task=splits.task.with_data(splits.dataset))
        return cls(sized, interface, net_of(sized.design), splits, logits, title)

    @property
    def summary(self) -> str:
        return ", ".join(map(str, self.sized.design.blocks))

    def input_stds(self) -> Floats:
        """The standard deviation of each channel that the first layer reads."""
        _, stds = self.splits.layout.statistics(self.splits.probes)
        return stds if self.interface.input.std is None else stds / self.interface.input.std

    def with_task(self, task: Task) -> "Student":
        return replace(self, splits=replace(self.splits, task=task))

    def file(self, net: Net, metric: str = "", curve: Sequence[CurvePoint] = ()) -> bytes:
        metadata = _metadata(self.splits)
        if curve:
            points = [{key: round(x, 4) for key, x in asdict(point).items()} for point in curve]
            metadata[TRAINING_KEY] = json.dumps({"version": 1, "metric": metric, "curve": points})
        return to_qonnx(net, metadata)

    def compiled(self, net: Net) -> CompiledModel:
        return CompiledModel.from_bytes(self.file(net), self.title)

    def kept_within(self, budget: Budget, trained: Net) -> tuple[Net, int]:
        """The trained network, less as many channels as the budget demands, and its cycles."""
        net: Net | None = trained
        count = 0
        while net:
            model = self.compiled(net)
            if budget.board.describe(model).fits and budget.allows(x := budget.board.cycles(model)):
                return net, x
            count = max(2 * count, _TRIMMED_AT_ONCE)
            net = without_channels(trained, self.splits.probes, count)
        raise EdgeqError(
            "Training has made the network slower than its budget allows. Give a slightly larger "
            "budget, or another --seed."
        )


def _metadata(splits: Splits) -> dict[str, str]:
    scaling = splits.dataset.preprocessing
    return (scaling.metadata() if scaling else {}) | splits.task.metadata()


def _resolutions(splits: Splits, interface: Interface) -> list[Resolution]:
    """A map's positions must divide evenly among the network's own."""
    places = interface.outputs[0].places
    if not (places and places.sides):
        return splits.resolutions()
    cell = round(splits.layout.sides[0] / places.sides[0])
    strides = [x for x in range(1, 8 * cell + 1) if 2 * x in (cell, 2 * cell, 4 * cell, 8 * cell)]
    return [Resolution(splits.layout, stride, "map") for stride in strides]


def _interface(splits: Splits, teaching: Teaching | None, logits: int | None) -> Interface:
    probes = splits.probes
    if teaching:
        outputs = teaching.sized_outputs(probes[:_PROBES_FOR_TEACHER], logits)
        outputs = teaching.as_map(outputs[0], splits.task, splits.layout), *outputs[1:]
        given = _input(teaching.model.graph.input, splits, probes, teaching)
        is_classifier = isinstance(splits.task.loss, CrossEntropy) and splits.task.is_certain
        return Interface(given, outputs, keeps_positions=logits is None and not is_classifier)
    labels = splits.task.labels(splits.dataset) if isinstance(splits.task, Regress) else None
    learned = None if labels is None else labels[splits.training]
    output = output_for(splits.task, splits.layout, probes, learned)
    return Interface(_input("input", splits, probes, None), (output,), labels is not None)


def _input(name: str, splits: Splits, probes: Floats, teaching: Teaching | None) -> Input:
    """Raw bytes are their own codes, and so are a quantized teacher's. Other values get an 8-bit
    grid once each channel is normalized, so that a large channel does not drown the small ones."""
    bare = Net(name, splits.layout.shape, (), (name,))
    grid = raw_grid(bare, splits.dataset.preprocessing, _SCHEME)
    if grid := grid or (teaching.input_grid if teaching else None):
        return Input(name, grid)
    mean, std = splits.layout.statistics(probes)
    normalized = np.asarray((splits.layout.to_maps(probes) - mean) / std)
    return Input(name, RangeRule().grid(Spool([normalized]), _SCHEME), mean, std)
