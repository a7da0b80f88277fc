"""Classification: one class of several for each sample."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset
from edgeq.tasks.losses import CrossEntropy
from edgeq.tasks.task import Labels, Outputs, Score, Task


@dataclass(frozen=True)
class ClassScore(Score):
    correct: int
    confusion: NDArray[np.int64]
    """Counts, by true class and then by predicted class."""


@dataclass(frozen=True, kw_only=True)
class Classify(Task):
    name: ClassVar[str] = "classify"
    metric: ClassVar[str] = "accuracy"

    output: str
    """The name of the output that tells the classes."""
    class_count: int
    gives_class_numbers: bool = False
    """Whether that output is the result of an ArgMax or a TopK, and so has no scores."""

    def with_data(self, dataset: Dataset) -> Self:
        classes = dataset.class_names(self.class_count, self.classes)
        is_certain = self.is_certain or dataset.has_labels or classes is not None
        return replace(self, classes=classes, is_certain=is_certain)

    def labels(self, dataset: Dataset) -> NDArray[np.int64]:
        return dataset.labels(self.class_count, self.classes)

    def decode(self, outputs: Outputs) -> NDArray[np.int64]:
        """Each sample's top class. The first wins a tie."""
        rows = outputs[self.output].reshape(len(outputs[self.output]), -1)
        return np.asarray(rows[:, 0] if self.gives_class_numbers else rows.argmax(axis=1), np.int64)

    def score(self, truth: Labels, predictions: Labels) -> ClassScore:
        confusion = np.zeros((self.class_count, self.class_count), np.int64)
        np.add.at(confusion, (truth, predictions), 1)
        correct = int(confusion.trace())
        return ClassScore(self.metric, correct / len(truth), len(truth), correct, confusion)

    @property
    def loss(self) -> CrossEntropy:
        return CrossEntropy(self.output, self.class_count)
