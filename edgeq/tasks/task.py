"""The interface that every task has."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeq.data import Answers, Dataset
from edgeq.errors import EdgeqError
from edgeq.frontend.graph import CLASSES_KEY
from edgeq.tasks.facts import SETTINGS_KEY, ModelFacts
from edgeq.tasks.losses import Loss

TASK_KEY = "edgeq.task"
"""The entry of an ONNX file's metadata that names its task."""

Outputs = Mapping[str, NDArray[np.float32]]
"""A model's real outputs by name, each with the batch first."""
Inputs = Callable[[NDArray[np.int64]], NDArray[np.float32]]
"""A function from some places in such a batch to the samples that gave those outputs."""
Labels = NDArray[Any]
"""One row for each sample, in the task's own form. Predictions have the same form."""
Tallies = NDArray[Any]
"""One small row for each sample, from which the metric of any choice of samples follows."""
Thumbnails = Callable[[int, int], dict[str, Any]]
"""A function from a sample's index and a size in pixels to what the page needs to draw it."""
Shares = tuple[float | None, ...]


@dataclass(frozen=True)
class Score:
    """A task's metric over some samples. A task's subclass adds fields of `eval`'s result."""

    metric: str
    value: float | None
    """None where the labels cannot give it, as without a single anomaly."""
    samples: int


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    name: ClassVar[str]
    metric: ClassVar[str]
    needs: ClassVar[Answers] = "classes"
    """The kind of labels that its data has."""

    classes: tuple[str, ...] | None = None
    """The names of the classes, where they are known."""
    is_certain: bool = False
    """Whether more than the outputs' shape tells the task: metadata, class names or labels."""

    @classmethod
    @abstractmethod
    def of(cls, model: ModelFacts) -> Self:
        """The task of a model that is known to have it. Outputs that do not suit it are refused."""

    def with_data(self, dataset: Dataset) -> Self:
        """This task, with what `dataset` adds to it, such as the names of the classes."""
        return self

    @abstractmethod
    def labels(self, dataset: Dataset) -> Labels | None:
        """The right answers. None if the task takes no labels; data that lacks them is refused."""

    @abstractmethod
    def decode(self, outputs: Outputs, inputs: Inputs) -> Labels:
        """The model's predictions."""

    def as_truth(self, predictions: Labels) -> Labels:
        """The labels that a model's predictions stand for, where that model is the standard."""
        return predictions

    @abstractmethod
    def tallies(self, truth: Labels, predictions: Labels) -> Tallies:
        """What each sample adds to the metric."""

    @abstractmethod
    def value(self, tallies: Tallies) -> float | None:
        """The metric."""

    def drop(self, before: Tallies, after: Tallies) -> float:
        """The points by which a second model is worse, as `--max-drop` counts them."""
        return 100 * ((self.value(before) or 0) - (self.value(after) or 0))

    def score(self, truth: Labels, predictions: Labels) -> Score:
        return Score(self.metric, self.value(self.tallies(truth, predictions)), len(truth))

    def with_threshold(self, threshold: float) -> Self:
        raise EdgeqError(
            f"--threshold is for the tasks detect and anomaly, and this model's is {self.name}. "
            "Leave it out."
        )

    def answers(self, outputs: Outputs, samples: Dataset) -> dict[str, Any]:
        """What `run` tells besides the outputs, as fields of its result."""
        return {}

    @abstractmethod
    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        """Plain data for the template of the task's name, which lies beside its module.

        `files` names the file of each sample, where the samples have files.
        """

    @property
    @abstractmethod
    def loss(self) -> Loss:
        """What training minimises."""

    @property
    def stored(self) -> object:
        """The dataclass of settings that a model keeps for this task, if there are any."""
        return None

    def metadata(self) -> dict[str, str]:
        """The task's entries in an ONNX file. A guess from the outputs' shape is not stored."""
        entries = {TASK_KEY: self.name} if self.is_certain else {}
        if self.classes:
            entries[CLASSES_KEY] = json.dumps(self.classes)
        if self.stored is not None:
            entries[SETTINGS_KEY] = msgspec.json.encode(self.stored).decode()
        return entries


def shares(parts: NDArray[Any], wholes: NDArray[Any]) -> Shares:
    """Each part over its whole, or None where that is zero."""
    return tuple(x / n if n else None for x, n in zip(parts.tolist(), wholes.tolist(), strict=True))


def mean_of(values: Shares) -> float | None:
    known = [x for x in values if x is not None]
    return sum(known) / len(known) if known else None


def sample_name(files: Sequence[str] | None, index: int) -> str:
    return files[index] if files else f"sample {index}"
