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


Loss = CrossEntropy | OutputError
