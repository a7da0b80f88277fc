"""Opens the data of `train`, and divides it into samples to learn from and samples to score on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeq.compiler.designing.families import Resolution, layout_of, resolutions
from edgeq.compiler.designing.holdout import check_enough, hold_out
from edgeq.compiler.model import CompiledModel
from edgeq.data import Data, DataLike, Dataset, Kind, discover, open_dataset, splits_of
from edgeq.data.options import as_data
from edgeq.data.source import spread
from edgeq.errors import EdgeqError, choice
from edgeq.ops.grids import Floats
from edgeq.tasks import Classify, Task
from edgeq.training.layout import FLAT, PICTURE, SERIES, Layout
from edgeq.training.samples import Indices

_PICTURE_SIDES = (160, 128, 96, 64, 48, 32, 24, 16)
"""Picture files are made smaller until their longer side is one of these, as the budget demands."""
_WINDOWS_PER_LENGTH = 8
_PROBE_VALUES, _FEWEST_PROBES, _MOST_PROBES = 2**21, 64, 2048
_TRAINING_PARTS, _VALIDATION_PARTS = ("train", "training"), ("validation", "valid", "val", "dev")


@dataclass(frozen=True)
class DataSettings:
    data: DataLike
    split: str | None
    validation: DataLike | None
    task: str | None
    window: int | None
    shape: Sequence[int] | None
    family: str | None
    seed: int


@dataclass(frozen=True)
class Splits:
    dataset: Dataset
    training: Indices
    """The numbers of the samples of `dataset` that are learned from."""
    held_out: Indices | Data
    """The numbers of the samples to score on, or other data for that."""
    how: str
    """Says in a few words which samples are held out."""
    labels: Indices | None
    task: Task
    layout: Layout
    may_shrink: bool
    """Whether the samples are pictures whose size is edgeq's to choose."""

    @cached_property
    def probes(self) -> Floats:
        return _probes(self.dataset, self.training)

    def resolutions(self) -> list[Resolution]:
        """The ways to look at a sample, from the finest to the coarsest. A smaller picture serves
        better than a longer stride, as it also saves RAM."""
        found = resolutions(self.layout)
        if not self.may_shrink:
            return found
        found = [resolution for resolution in found if resolution.stride <= 4]
        sides = (side for side in _PICTURE_SIDES if side < max(self.layout.sides))
        return found + [Resolution(_shrunk(self.layout, side), found[-1].stride) for side in sides]

    def at(self, layout: Layout) -> "Splits":
        """The same data at the size that was chosen."""
        return replace(self, dataset=self.dataset.resized(layout.shape).cached(), layout=layout)

    def open_held_out(self) -> Dataset:
        if isinstance(self.held_out, Data):
            return open_dataset(self.held_out, self.dataset.spec, "validation set").cached()
        return self.dataset.subset(self.held_out)


def open_splits(settings: DataSettings, teacher: CompiledModel | None) -> Splits:
    data = as_data(settings.data)
    data = replace(data, split=settings.split or data.split)
    data, validation = _named_parts(data, settings.validation)
    if teacher:
        dataset = _for_teacher(data, settings, teacher)
    else:
        dataset = discover(data, window=settings.window)
    if dataset.windows is not None and data.window_step is None:
        step = max(dataset.windows.length // _WINDOWS_PER_LENGTH, 1)
        dataset = dataset.with_window_step(step)
    task = teacher.task.with_data(dataset) if teacher else _classification(dataset)
    if settings.task is not None:
        task = _as_stated(task, choice("task", settings.task, [Classify.name]))
    labels = task.labels(dataset) if dataset.has_labels else None
    check_enough(dataset, labels, () if teacher else task.classes or ())

    training, how = np.arange(len(dataset)), "the validation set"
    held_out: Indices | Data
    if validation is None:
        training, held_out, how = hold_out(dataset, labels, settings.seed)
    else:
        held_out = validation
    may_shrink = dataset.kind is Kind.PICTURES and not teacher and settings.shape is None
    if settings.shape is not None:
        dataset = _resized(dataset, tuple(settings.shape))
    elif may_shrink and max(dataset.shape[:2]) > _PICTURE_SIDES[0]:
        whole = Layout(dataset.shape, dataset.shape[:2])
        dataset = dataset.resized(_shrunk(whole, _PICTURE_SIDES[0]).shape)
    is_last = teacher.spec.is_channels_last if teacher else dataset.is_channels_last
    layout = layout_of(_probes(dataset, training), is_last, _implied(dataset), settings.family)
    own_channels = dataset.shape[-1 if dataset.is_channels_last else 0]
    dataset = dataset.scaled_by(training, per_channel=layout.channels == own_channels)
    may_shrink &= layout.family == PICTURE
    return Splits(dataset, training, held_out, how, labels, task, layout, may_shrink)


def _named_parts(data: Data, validation: DataLike | None) -> tuple[Data, Data | None]:
    """Data that names its parts is learned from its training part and scored on its validation
    part. Its test part is never read unless it is asked for."""
    parts = splits_of(data)
    if data.split is None and (found := [x for x in parts if x.lower() in _TRAINING_PARTS]):
        data = replace(data, split=found[0])
    if validation is not None:
        return data, as_data(validation)
    found = [x for x in parts if x.lower() in _VALIDATION_PARTS and x != data.split]
    return data, replace(data, split=found[0]) if found else None


def _for_teacher(data: Data, settings: DataSettings, teacher: CompiledModel) -> Dataset:
    if settings.window is not None or settings.shape is not None:
        raise EdgeqError(
            f"The result takes the teacher's input, of the shape {teacher.input_shape}. Leave out "
            "--window and --shape."
        )
    return open_dataset(data, teacher.spec)


def _classification(dataset: Dataset) -> Classify:
    if not dataset.has_labels:
        raise EdgeqError(
            f"{dataset.title} has no labels. Give an .npz with `inputs` and `labels`, a folder for "
            "each class, a CSV file's --label-column or a file of --labels; or learn from a model, "
            "with --teacher."
        )
    classes = dataset.own_classes()
    return Classify(output="scores", class_count=len(classes), classes=classes, is_certain=True)


def _as_stated(task: Task, name: str) -> Task:
    if task.name != name:
        raise EdgeqError(f"The teacher's outputs do not suit the task {name}. Leave out --task.")
    return replace(task, is_certain=True)


def _are_pictures(dataset: Dataset) -> bool:
    is_bytes = dataset.kind is Kind.ARRAYS and dataset.raw_type == "uint8"
    sides = [size for size in dataset.shape if size > 1]
    return len(sides) > 1 and (
        dataset.kind is Kind.PICTURES or (is_bytes and (len(sides) > 2 or min(sides) >= 16))
    )


def _implied(dataset: Dataset) -> str | None:
    """The family that the kind of data calls for, if it does."""
    if _are_pictures(dataset):
        return PICTURE
    if dataset.kind is Kind.TABLE and len(dataset.shape) == 1:
        return FLAT
    return SERIES if dataset.kind is Kind.LOG and len(dataset.shape) > 1 else None


def _resized(dataset: Dataset, shape: tuple[int, ...]) -> Dataset:
    if not _are_pictures(dataset) or len(shape) != len(dataset.shape) or min(shape) < 1:
        example = "x".join(str(min(size, 32)) for size in dataset.shape)
        advice = f"Give one such as {example}" if _are_pictures(dataset) else "Leave it out"
        raise EdgeqError(
            f"--shape is the size to give pictures, and {dataset.title[0].lower()}"
            f"{dataset.title[1:]} has samples of the shape {dataset.shape}. {advice}."
        )
    return dataset.resized(shape)


def _shrunk(layout: Layout, longest: int) -> Layout:
    """A picture of the same proportions, whose sides suit a stride of 4."""
    sides = tuple(
        max(round(side * longest / max(layout.sides) / 4), 1) * 4 for side in layout.sides
    )
    return Layout((*sides, layout.channels), sides)


def _probes(dataset: Dataset, indices: Indices) -> Floats:
    """An even spread of samples that is small enough to hold in memory."""
    count = np.clip(_PROBE_VALUES // math.prod(dataset.shape), _FEWEST_PROBES, _MOST_PROBES)
    return dataset.floats(indices[spread(len(indices), int(count))])
