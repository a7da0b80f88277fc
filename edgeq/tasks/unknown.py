"""A model whose task is not known. It is judged by how far its outputs are from another's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from edgeq.data import Dataset
from edgeq.tasks.losses import OutputError
from edgeq.tasks.task import Labels, Outputs, Score, Task, Thumbnails


@dataclass(frozen=True, kw_only=True)
class UnknownTask(Task):
    name: ClassVar[str] = "unknown"
    metric: ClassVar[str] = "output_error"

    outputs: tuple[str, ...]
    """The names of the outputs that hold values, and not the numbers of classes."""

    def with_data(self, dataset: Dataset) -> Self:
        return self

    def labels(self, dataset: Dataset) -> None:
        return None

    def decode(self, outputs: Outputs) -> Labels:
        """All the values of each sample, in one row."""
        count = len(next(iter(outputs.values())))
        rows = [outputs[name].reshape(count, -1) for name in self.outputs]
        return np.concatenate([np.empty((count, 0), np.float32), *rows], axis=1)

    def score(self, truth: Labels, predictions: Labels) -> Score:
        """The RMS of the difference, over the RMS of `truth`."""
        error, size = (np.square(x, dtype=np.float64).sum() for x in (predictions - truth, truth))
        return Score(self.metric, math.sqrt(error / max(size, 1e-30)), len(truth))

    def answers(self, outputs: Outputs) -> dict[str, Any]:
        return {"predictions": None}

    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        return vars(self.score(truth, predictions))

    @property
    def loss(self) -> OutputError:
        return OutputError()
