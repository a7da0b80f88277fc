"""The interface that every task has."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset
from edgeq.frontend.graph import CLASSES_KEY
from edgeq.tasks.losses import Loss

TASK_KEY = "edgeq.task"
"""The entry of an ONNX file's metadata that names its task."""

Outputs = Mapping[str, NDArray[np.float32]]
"""A model's real outputs by name, each with the batch first."""
Labels = NDArray[Any]
"""One row for each sample, in the task's own form. Predictions have the same form."""
Thumbnails = Callable[[int], dict[str, Any]]
"""A function from a sample's index to what the report's page needs to draw it."""


@dataclass(frozen=True)
class Score:
    """A task's metric over some samples. A task's subclass adds fields of `eval`'s result."""

    metric: str
    value: float
    samples: int


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    name: ClassVar[str]
    metric: ClassVar[str]

    classes: tuple[str, ...] | None = None
    """The names of the classes, where they are known."""
    is_certain: bool = False
    """Whether more than the outputs' shape tells the task: metadata, class names or labels."""

    @abstractmethod
    def with_data(self, dataset: Dataset) -> Self:
        """This task, with what `dataset` adds to it, such as the names of the classes."""

    @abstractmethod
    def labels(self, dataset: Dataset) -> Labels | None:
        """The right answers. None if the task takes no labels; data that lacks them is refused."""

    @abstractmethod
    def decode(self, outputs: Outputs) -> Labels:
        """The model's predictions."""

    @abstractmethod
    def score(self, truth: Labels, predictions: Labels) -> Score:
        """`truth` is the data's labels, or the predictions of the model that is the standard."""

    @abstractmethod
    def answers(self, outputs: Outputs) -> dict[str, Any]:
        """What `run` tells besides the outputs, as fields of its result."""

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

    def metadata(self) -> dict[str, str]:
        """The task's entries in an ONNX file. A guess from the outputs' shape is not stored."""
        entries = {TASK_KEY: self.name} if self.is_certain else {}
        if self.classes:
            entries[CLASSES_KEY] = json.dumps(self.classes)
        return entries
