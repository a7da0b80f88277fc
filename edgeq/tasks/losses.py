"""What training minimises for each task, as plain data: only edgeq/training imports PyTorch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CrossEntropy:
    """The cross-entropy of a softmax over one output's logits, against labels or a teacher's."""

    output: str
    """The name of that output in the source graph."""
    class_count: int


@dataclass(frozen=True)
class OutputError:
    """The squared distance of every output from a teacher's, relative to that output's size."""


@dataclass(frozen=True)
class SquaredError:
    """The squared distance of the output from the labels, each value over its own spread."""


@dataclass(frozen=True)
class PixelCrossEntropy:
    """The cross-entropy at each pixel of a mask, to whose size the output is interpolated."""


@dataclass(frozen=True)
class HeatMap:
    """A focal loss on the first channels, and the error of the boxes in the others. The labels are
    the maps of `edgeq.tasks.heat_maps`."""

    class_count: int


Loss = CrossEntropy | OutputError | SquaredError | PixelCrossEntropy | HeatMap
