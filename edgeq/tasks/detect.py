"""Detection: the boxes, or only the points, of the objects in a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Answers, Dataset
from edgeq.data.marks.boxes import CLASS, CORNERS, WEIGHT, Boxes, Objects
from edgeq.errors import EdgeqError, some
from edgeq.tasks.facts import MapOutput, ModelFacts
from edgeq.tasks.heat_maps import objects_in
from edgeq.tasks.losses import HeatMap
from edgeq.tasks.matching import Outcome, average_precision, outcomes
from edgeq.tasks.task import (
    Inputs,
    Labels,
    Outputs,
    Score,
    Shares,
    Tallies,
    Task,
    Thumbnails,
    mean_of,
    sample_name,
    shares,
)

DEFAULT_THRESHOLD = 0.3
_LEAST_SCORED = 0.01
"""The average precision takes in objects down to this score."""
_MOST_DRAWN, _DRAWN_SIDE = 12, 256


@dataclass(frozen=True)
class Box:
    """An object, in the pixels of its source picture. A point has no width or height."""

    label: str
    number: int
    """The class's number, from 0."""
    score: float
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class DetectionScore(Score):
    """The public EvalResult explains the fields."""

    values: Shares
    precision: Shares
    recall: Shares
    threshold: float


@dataclass(frozen=True)
class Channels:
    """What a detector's map holds besides a channel of heat for each class."""

    before: Literal[0, 1] = 0
    """1 if a channel for the background comes first."""
    after: Literal[0, 2, 4] = 0
    """2 for the centre's place in its cell, and 4 with the box's size."""
    keypoints: bool = False
    """Whether its classes are the keypoints of a COCO file's objects."""


@dataclass(frozen=True, kw_only=True)
class Detect(Task):
    name: ClassVar[str] = "detect"
    metric: ClassVar[str] = "map"
    needs: ClassVar[Answers] = "boxes"

    output: MapOutput
    channels: Channels
    threshold: float = DEFAULT_THRESHOLD

    @classmethod
    def of(cls, model: ModelFacts) -> Self:
        """A softmax over the channels shows that the first is the background's."""
        if (output := model.map_output()) is None:
            raise model.unsuited(cls.name, "one heat map, with a channel for each class")
        spare = output.channels - len(model.classes) if model.classes else None
        has_background = output.last_operator == "Softmax" if spare is None else spare == 1
        channels = model.settings(Channels) or Channels(1 if has_background else 0)
        task = cls(output=output, channels=channels, classes=model.classes, is_certain=True)
        if task.class_count < 1 or (task.classes and len(task.classes) != task.class_count):
            raise model.damaged(f"its {output.channels} channels do not match its classes")
        return task

    @property
    def stored(self) -> Channels:
        return self.channels

    @property
    def class_count(self) -> int:
        return self.output.channels - self.channels.before - self.channels.after

    def _marks(self, dataset: Dataset) -> Boxes | None:
        if not isinstance(marks := dataset.marks, Boxes):
            return None
        return marks.as_keypoints() if self.channels.keypoints else marks

    def with_data(self, dataset: Dataset) -> Self:
        marks = self._marks(dataset)
        found = None if marks is None or marks.are_numbered else marks.classes()
        if not (classes := dataset.stated_classes or self.classes or found):
            return self
        channels, spare = self.channels, self.output.channels - self.channels.after - len(classes)
        if spare == 1 and not self.classes:
            channels = replace(channels, before=1)
        if spare != channels.before:
            raise EdgeqError(
                f"The classes are {some(classes)}, and the model's map has heat for "
                f"{self.class_count}. Name all of the model's, in its order, with --classes. Other "
                "encodings of boxes than edgeq's own cannot be decoded."
            )
        return replace(self, classes=classes, channels=channels)

    @property
    def _names(self) -> tuple[str, ...]:
        return self.classes or tuple(map(str, range(self.class_count)))

    def labels(self, dataset: Dataset) -> NDArray[np.object_]:
        if (marks := self._marks(dataset)) is None:
            raise EdgeqError(
                f"{dataset.title} has no boxes. Give a folder of pictures with Pascal VOC, YOLO or "
                "COCO annotations, or name those with --labels."
            )
        return marks.objects(self._names, dataset.spec.sides, dataset.resize)

    def _objects(self, outputs: Outputs, least: float) -> NDArray[np.object_]:
        maps, first = self.output.maps(outputs[self.output.name]), self.channels.before
        found, last = np.empty(len(maps), object), first + self.class_count
        is_logit = not self.output.is_probability
        least = math.log(least / (1 - least)) if is_logit else least
        for number, values in enumerate(maps):
            objects = found[number] = objects_in(values[..., first:last], values[..., last:], least)
            if is_logit:
                objects[:, WEIGHT] = 1 / (1 + np.exp(-objects[:, WEIGHT]))
        return found

    def decode(self, outputs: Outputs, inputs: Inputs) -> NDArray[np.object_]:
        return self._objects(outputs, min(_LEAST_SCORED, self.threshold))

    def _confident(self, found: Objects) -> Objects:
        return np.asarray(found[found[:, WEIGHT] >= self.threshold])

    def as_truth(self, predictions: Labels) -> Labels:
        return np.fromiter(map(self._confident, predictions), object, len(predictions))

    def with_threshold(self, threshold: float) -> Self:
        if not 0 < threshold < 1:
            raise EdgeqError(f"--threshold is {threshold}. Give a score between 0 and 1.")
        return replace(self, threshold=threshold)

    def tallies(self, truth: Labels, predictions: Labels) -> Tallies:
        """A row of class, score and Outcome for each found object and each true one."""

        def rows(true: Objects, found: Objects) -> NDArray[np.float64]:
            return np.column_stack(
                [np.vstack([found, true])[:, [CLASS, WEIGHT]], outcomes(true, found)]
            )

        return np.fromiter(map(rows, truth, predictions), object, len(truth))

    def _by_class(self, tallies: Tallies) -> Shares:
        rows = np.vstack(list(tallies))
        return tuple(
            average_precision(*rows[rows[:, 0] == x, 1:].T) for x in range(self.class_count)
        )

    def value(self, tallies: Tallies) -> float | None:
        return mean_of(self._by_class(tallies))

    def score(self, truth: Labels, predictions: Labels) -> DetectionScore:
        values = self._by_class(self.tallies(truth, predictions))
        classes, _, fates = np.vstack(list(self.tallies(truth, self.as_truth(predictions)))).T
        hits, false, missed = (
            np.bincount(classes[fates == fate].astype(int), minlength=self.class_count)
            for fate in (Outcome.HIT, Outcome.FALSE, Outcome.MISSED)
        )
        rates = shares(hits, hits + false), shares(hits, hits + missed)
        return DetectionScore(
            self.metric, mean_of(values), len(truth), values, *rates, self.threshold
        )

    def answers(self, outputs: Outputs, samples: Dataset) -> dict[str, Any]:
        boxes = []
        for found, (_, frame) in zip(
            self._objects(outputs, self.threshold), samples.frames(), strict=True
        ):
            found[:, CORNERS] = frame.to_pixels(found[:, CORNERS])
            boxes.append(
                tuple(
                    Box(self._names[int(kind)], int(kind), score, left, top, right, bottom)
                    for kind, left, top, right, bottom, score in found.tolist()
                )
            )
        return {"boxes": tuple(boxes), "threshold": self.threshold}

    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        confident = self.as_truth(predictions)
        fates = list(map(outcomes, truth, confident))
        mistakes = np.array([np.isin(x, (Outcome.FALSE, Outcome.MISSED)).sum() for x in fates])
        pictures = []
        for i in np.argsort(-mistakes, kind="stable")[:_MOST_DRAWN].tolist():
            objects = np.vstack([confident[i], truth[i]]).round(3).tolist()
            drawn = [
                {
                    "label": self._names[int(x[CLASS])],
                    "corners": x[CORNERS],
                    "outcome": fate.name.lower(),
                }
                for x, fate in zip(objects, map(Outcome, fates[i]), strict=True)
                if fate in (Outcome.HIT, Outcome.FALSE, Outcome.MISSED)
            ]
            pictures.append(
                {"name": sample_name(files, i), "objects": drawn} | show(i, _DRAWN_SIDE)
            )
        return vars(self.score(truth, predictions)) | {"classes": self._names, "pictures": pictures}

    @property
    def loss(self) -> HeatMap:
        return HeatMap(self.class_count)
