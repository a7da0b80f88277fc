"""Segmentation: a class for each pixel. runtime_c/export/eq_mask.c decodes the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Answers, Dataset
from edgeq.data.marks.masks import IGNORED, Masks, value_name
from edgeq.errors import EdgeqError, some
from edgeq.tasks.drawing import colour_of, data_of, tinted
from edgeq.tasks.facts import MapOutput, ModelFacts
from edgeq.tasks.losses import PixelCrossEntropy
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

_MOST_DRAWN, _DRAWN_SIDE = 8, 128


@dataclass(frozen=True)
class MaskScore(Score):
    """The public EvalResult explains the fields."""

    values: Shares
    precision: Shares
    recall: Shares


@dataclass(frozen=True)
class Palette:
    values: tuple[int, ...]
    """The value that each class has in a mask, as edgeq.data.marks.masks reads it."""


@dataclass(frozen=True, kw_only=True)
class Segment(Task):
    name: ClassVar[str] = "segment"
    metric: ClassVar[str] = "mean_iou"
    needs: ClassVar[Answers] = "masks"

    output: MapOutput
    sides: tuple[int, ...]
    """The height and the width of the model's input, at which masks are compared."""
    mask_values: tuple[int, ...] = ()

    @classmethod
    def of(cls, model: ModelFacts) -> Self:
        if (output := model.map_output()) is None or output.channels >= IGNORED:
            raise model.unsuited(cls.name, "one map, with a channel for each class")
        values = stored.values if (stored := model.settings(Palette)) else ()
        task = cls(
            output=output,
            sides=model.input.sides,
            mask_values=values,
            classes=model.classes,
            is_certain=True,
        )
        if any(x and len(x) != task.class_count for x in (values, task.classes)):
            raise model.damaged(f"its {output.channels} channels do not match its classes")
        return task

    @property
    def stored(self) -> Palette | None:
        return Palette(self.mask_values) if self.mask_values else None

    @property
    def class_count(self) -> int:
        """A single channel tells the second of two classes from the first."""
        return max(self.output.channels, 2)

    @property
    def cut(self) -> float:
        """The value that a single channel must pass."""
        return 0.5 if self.output.is_probability else 0.0

    def with_data(self, dataset: Dataset) -> Self:
        """The masks' values are the classes' numbers, or else one for each class, in order."""
        values, count = self.mask_values, self.class_count
        if not values and isinstance(masks := dataset.marks, Masks):
            values = tuple(range(count)) if set(masks.values) <= {*range(count)} else masks.values
        classes = dataset.stated_classes or self.classes or tuple(map(value_name, values)) or None
        for what, names in ("mask values", [*map(value_name, values)]), ("classes", classes):
            if names and len(names) != count:
                raise EdgeqError(
                    f"{dataset.title} has the {what} {some(names)}, and the model has {count} "
                    "classes. Give one for each, with the masks holding the classes' numbers."
                )
        return replace(self, mask_values=values, classes=classes, sides=dataset.spec.sides)

    def labels(self, dataset: Dataset) -> NDArray[np.uint8]:
        if not isinstance(masks := dataset.marks, Masks):
            raise EdgeqError(
                f"{dataset.title} has no masks. Give a folder with `images` and `masks`, whose "
                "pictures have the same names, or name the masks' folder with --labels."
            )
        each = masks.classes(self.mask_values, self.sides, dataset.resize)
        return np.fromiter(each, np.dtype((np.uint8, self.sides)), len(dataset))

    def _scores(self, outputs: Outputs) -> NDArray[np.float32]:
        maps = self.output.maps(outputs[self.output.name])
        return (
            np.concatenate([np.full_like(maps, self.cut), maps], 3) if maps.shape[3] == 1 else maps
        )

    def decode(self, outputs: Outputs, inputs: Inputs) -> NDArray[np.uint8]:
        return np.stack([mask_of(scores, self.sides) for scores in self._scores(outputs)])

    def tallies(self, truth: Labels, predictions: Labels) -> Tallies:
        """The pixels of each class that are right, that are true, and that are predicted."""

        def counts(true: NDArray[np.uint8], found: NDArray[np.uint8]) -> list[NDArray[np.intp]]:
            kinds = true[true == found], true[true != IGNORED], found[true != IGNORED]
            return [np.bincount(x, minlength=self.class_count) for x in kinds]

        return np.array(list(map(counts, truth, predictions)))

    def value(self, tallies: Tallies) -> float | None:
        return mean_of(_overlaps(tallies))

    def score(self, truth: Labels, predictions: Labels) -> MaskScore:
        tallies = self.tallies(truth, predictions)
        right, true, found = tallies.sum(axis=0)
        rates = _overlaps(tallies), shares(right, found), shares(right, true)
        return MaskScore(self.metric, self.value(tallies), len(truth), *rates)

    def answers(self, outputs: Outputs, samples: Dataset) -> dict[str, Any]:
        """A pixel that a crop hides from the model is IGNORED."""
        masks = []
        for scores, (sides, frame) in zip(self._scores(outputs), samples.frames(), strict=True):
            left, top, width, height = map(round, frame)
            masks.append(np.full(sides, IGNORED, np.uint8))
            seen = masks[-1][top : top + height, left : left + width]
            seen[:] = mask_of(scores, seen.shape)
        return {"masks": tuple(masks)}

    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        values = [self.value(row[None]) or 0 for row in self.tallies(truth, predictions)]
        pictures = [
            {"name": sample_name(files, i), "value": values[i], **show(i, _DRAWN_SIDE)}
            | {"truth": data_of(tinted(truth[i])), "predicted": data_of(tinted(predictions[i]))}
            for i in np.argsort(values, kind="stable")[:_MOST_DRAWN].tolist()
        ]
        colours = [colour_of(number) for number in range(self.class_count)]
        classes = self.classes or tuple(map(str, range(self.class_count)))
        part = {"classes": classes, "colours": colours, "pictures": pictures}
        return vars(self.score(truth, predictions)) | part

    @property
    def loss(self) -> PixelCrossEntropy:
        return PixelCrossEntropy()


def _overlaps(tallies: Tallies) -> Shares:
    right, true, found = tallies.sum(axis=0)
    return shares(right, true + found - right)


def _between(
    cells: int, pixels: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """The two cells that each pixel's middle lies between, and its share of the way."""
    places = ((2 * np.arange(pixels) + 1) * cells - pixels).clip(0, 2 * pixels * (cells - 1))
    first, rest = np.divmod(places, 2 * pixels)
    return first, np.minimum(first + 1, cells - 1), rest.astype(np.float32) / np.float32(2 * pixels)


def mask_of(scores: NDArray[np.float32], sides: tuple[int, ...]) -> NDArray[np.uint8]:
    """The top class of each pixel, from scores that are interpolated bilinearly to `sides`."""
    (above, below, down), (left, right, across) = map(_between, scores.shape[:2], sides)
    best, mask = np.full(sides, -np.inf, np.float32), np.zeros(sides, np.uint8)
    for number, plane in enumerate(np.moveaxis(scores, 2, 0)):
        rows = plane[:, left] + (plane[:, right] - plane[:, left]) * across
        values = rows[above] + (rows[below] - rows[above]) * down[:, None]
        mask[values > best], best = number, np.maximum(best, values)
    return mask
