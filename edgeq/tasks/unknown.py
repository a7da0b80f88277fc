"""A model whose task is not known. It is judged by how far its outputs are from another's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from edgeq.data import Dataset
from edgeq.tasks.facts import ModelFacts
from edgeq.tasks.losses import OutputError
from edgeq.tasks.task import Inputs, Labels, Outputs, Tallies, Task, Thumbnails


@dataclass(frozen=True, kw_only=True)
class UnknownTask(Task):
    name: ClassVar[str] = "unknown"
    metric: ClassVar[str] = "output_error"

    outputs: tuple[str, ...]
    """The names of the outputs that hold values, and not the numbers of classes."""

    @classmethod
    def of(cls, model: ModelFacts) -> Self:
        model.check_class_count(model.outputs[0].index.size)
        values = tuple(output.name for output in model.outputs if output.meaning != "classes")
        return cls(outputs=values, classes=model.classes)

    def labels(self, dataset: Dataset) -> None:
        return None

    def decode(self, outputs: Outputs, inputs: Inputs) -> Labels:
        """All the values of each sample, in one row."""
        count = len(next(iter(outputs.values())))
        rows = [outputs[name].reshape(count, -1) for name in self.outputs]
        return np.concatenate([np.empty((count, 0), np.float32), *rows], axis=1)

    def tallies(self, truth: Labels, predictions: Labels) -> Tallies:
        """The sums of squares of the difference and of `truth`."""
        sums = [np.square(x, dtype=np.float64).sum(axis=1) for x in (predictions - truth, truth)]
        return np.column_stack(sums)

    def value(self, tallies: Tallies) -> float:
        """The RMS of the difference, over the RMS of the truth."""
        error, size = tallies.sum(axis=0)
        return math.sqrt(error / max(size, 1e-30))

    def drop(self, before: Tallies, after: Tallies) -> float:
        return 100 * (self.value(after) - self.value(before))

    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        return vars(self.score(truth, predictions))

    @property
    def loss(self) -> OutputError:
        return OutputError()
