"""Classification: one class of several for each sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset
from edgeq.tasks.facts import ModelFacts, is_probability
from edgeq.tasks.losses import CrossEntropy
from edgeq.tasks.task import (
    Inputs,
    Labels,
    Outputs,
    Score,
    Tallies,
    Task,
    Thumbnails,
    sample_name,
    shares,
)

_MOST_CLASSES_IN_MATRIX = 50
_MOST_DRAWN_MISTAKES = 20
_MOST_NAMED_MISTAKES = 1000
_THUMBNAIL_SIDE = 96


@dataclass(frozen=True)
class ClassScore(Score):
    """The public EvalResult explains the fields."""

    accuracy: float
    correct: int
    confusion: NDArray[np.int64]
    precision: tuple[float | None, ...]
    recall: tuple[float | None, ...]


@dataclass(frozen=True, kw_only=True)
class Classify(Task):
    name: ClassVar[str] = "classify"
    metric: ClassVar[str] = "accuracy"

    output: str
    """The name of the output that tells the classes."""
    class_count: int
    gives_class_numbers: bool = False
    """Whether that output is the result of an ArgMax or a TopK, and so has no scores."""
    gives_probabilities: bool = False
    """Whether that output is the result of a Softmax or a Sigmoid, and so is no logits."""

    @classmethod
    def of(cls, model: ModelFacts) -> Self:
        if (scores := next((x for x in model.outputs if x.class_count), None)) is None:
            raise model.unsuited(cls.name, "one score for each of several classes")
        model.check_class_count(scores.class_count)
        return cls(
            output=scores.name,
            class_count=scores.class_count,
            gives_class_numbers=scores.meaning == "classes",
            gives_probabilities=is_probability(model.last_operator(scores.name)),
            classes=model.classes,
            is_certain=True,
        )

    def with_data(self, dataset: Dataset) -> Self:
        classes = dataset.class_names(self.class_count, self.classes)
        is_certain = self.is_certain or dataset.has_labels or classes is not None
        return replace(self, classes=classes, is_certain=is_certain)

    def labels(self, dataset: Dataset) -> NDArray[np.int64]:
        return dataset.labels(self.class_count, self.classes)

    def decode(self, outputs: Outputs, inputs: Inputs) -> NDArray[np.int64]:
        """Each sample's top class. The first wins a tie."""
        rows = self._rows(outputs)
        return np.asarray(rows[:, 0] if self.gives_class_numbers else rows.argmax(axis=1), np.int64)

    def _rows(self, outputs: Outputs) -> NDArray[np.float32]:
        return outputs[self.output].reshape(len(outputs[self.output]), -1)

    def confidences(self, outputs: Outputs) -> NDArray[np.float32] | None:
        """The top class's probability: the model's own, or else the softmax of its scores."""
        if self.gives_class_numbers:
            return None
        rows = self._rows(outputs)
        top = rows.max(axis=1)
        if self.gives_probabilities:
            return np.asarray(top)
        with np.errstate(invalid="ignore"):  # a score may be infinite
            return np.asarray(1 / np.exp(np.nan_to_num(rows - top[:, None])).sum(axis=1))

    def answers(self, outputs: Outputs, samples: Dataset) -> dict[str, Any]:
        predictions = self.decode(outputs, samples.floats)
        return {"predictions": predictions, "confidences": self.confidences(outputs)}

    def tallies(self, truth: Labels, predictions: Labels) -> Tallies:
        """Whether each sample is right."""
        return np.asarray(truth == predictions)

    def value(self, tallies: Tallies) -> float:
        return float(tallies.mean())

    def score(self, truth: Labels, predictions: Labels) -> ClassScore:
        confusion = np.zeros((self.class_count, self.class_count), np.int64)
        np.add.at(confusion, (truth, predictions), 1)
        correct = int(confusion.trace())
        accuracy = correct / len(truth)
        precision, recall = (shares(confusion.diagonal(), confusion.sum(axis)) for axis in (0, 1))
        return ClassScore(
            self.metric, accuracy, len(truth), accuracy, correct, confusion, precision, recall
        )

    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        def mistake(index: int) -> dict[str, Any]:
            name = sample_name(files, index)
            return {"name": name, "truth": int(truth[index]), "predicted": int(predictions[index])}

        score, wrong = self.score(truth, predictions), np.flatnonzero(truth != predictions).tolist()
        # Data is often sorted by class, so the drawn mistakes are spread evenly over it.
        drawn = wrong[:: max(len(wrong) // _MOST_DRAWN_MISTAKES, 1)][:_MOST_DRAWN_MISTAKES]
        has_matrix = self.class_count <= _MOST_CLASSES_IN_MATRIX
        return {
            "classes": self.classes,
            "samples": score.samples,
            "correct": score.correct,
            "confusion": score.confusion.tolist() if has_matrix else None,
            "counts": score.confusion.sum(axis=1).tolist(),
            "precision": score.precision,
            "recall": score.recall,
            "mistakes": [mistake(index) | show(index, _THUMBNAIL_SIDE) for index in drawn],
            "named": list(map(mistake, wrong[:_MOST_NAMED_MISTAKES])),
        }

    @property
    def loss(self) -> CrossEntropy:
        return CrossEntropy(self.output, self.class_count)
