"""Opens the data of `train`, and divides it into samples to learn from and samples to score on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeq.compiler.designing.families import MAP_STRIDE, Form, Resolution, layout_of, resolutions
from edgeq.compiler.designing.goals import new_task, with_spreads
from edgeq.compiler.designing.holdout import MOST_HELD_OUT, check_enough, hold_out
from edgeq.compiler.designing.listening import sound_layout
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.tasking import task_of_marks
from edgeq.data import Answers, Data, DataLike, Dataset, Kind, discover, open_dataset, splits_of
from edgeq.data.options import as_data, as_path
from edgeq.data.source import spread
from edgeq.data.splits import split_in
from edgeq.errors import EdgeqError, choice, inform
from edgeq.ops.grids import Floats
from edgeq.tasks import TASKS, Anomaly, Classify, Detect, Regress, Segment, Task
from edgeq.training.layout import FLAT, PICTURE, SERIES, Layout
from edgeq.training.samples import Indices

_PICTURE_SIDES = (160, 144, 128, 112, 96, 64, 48, 32, 24, 16)
"""Picture files are made smaller until their longer side is one of these, as the budget demands."""
_WINDOWS_PER_LENGTH = 8
_PROBE_VALUES, _FEWEST_PROBES, _MOST_PROBES = 2**21, 64, 2048
_TRAINING_PARTS = "train", "trainval"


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
    points: bool
    front_end: str | None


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
    """The class of every sample, for a classifier."""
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
        form = _form_of(self.task)
        found = resolutions(self.layout, form)
        if self.may_shrink or form == "map":
            found = [x for x in found if 2 * x.stride <= MAP_STRIDE]
        if not self.may_shrink:
            return found
        sides = (side for side in _PICTURE_SIDES if side < max(self.layout.sides))
        return found + [replace(found[-1], layout=_shrunk(self.layout, x, form)) for x in sides]

    def at(self, layout: Layout) -> "Splits":
        """The same data at the size that was chosen."""
        return replace(self, dataset=self.dataset.resized(layout.shape).cached(), layout=layout)

    def open_held_out(self) -> Dataset:
        if isinstance(self.held_out, Data):
            return open_dataset(self.held_out, self.dataset.spec, "validation set").cached()
        return self.dataset.subset(self.held_out)


def open_splits(settings: DataSettings, teacher: CompiledModel | None) -> Splits:
    given = as_data(settings.data)
    given = replace(given, split=settings.split or given.split)
    name = choice("task", settings.task, TASKS) if settings.task else None
    if not (name or (teacher and (teacher.task.is_certain or not teacher.facts.map_output()))):
        name = task_of_marks(given)
    teacher = teacher.with_task(name) if teacher else None
    answers = teacher.task.needs if teacher else TASKS[name or Classify.name].needs
    data, validation = _named_parts(given, settings.validation, answers)
    if teacher:
        dataset = _for_teacher(data, settings, teacher)
    else:
        dataset, name = _discovered(data, settings.window, name)
    if dataset.windows is not None and data.window_step is None:
        step = max(dataset.windows.length // _WINDOWS_PER_LENGTH, 1)
        dataset = dataset.with_window_step(step)
    task = (
        teacher.task.with_data(dataset)
        if teacher
        else new_task(name or "", dataset, settings.points)
    )
    labels = task.labels(dataset) if dataset.has_labels and isinstance(task, Classify) else None
    check_enough(dataset, labels, () if teacher else task.classes or ())
    training, held_out, how = _divided(dataset, task, labels, validation, settings.seed)

    form = _form_of(task)
    may_shrink = dataset.kind is Kind.PICTURES and not teacher and settings.shape is None
    if settings.shape is not None:
        dataset = _resized(dataset, tuple(settings.shape))
    elif may_shrink and (max(dataset.shape[:2]) > _PICTURE_SIDES[0] or form != "vector"):
        whole = Layout(dataset.shape, dataset.shape[:2])
        longest = min(max(whole.sides), _PICTURE_SIDES[0])
        dataset = dataset.resized(_shrunk(whole, longest, form).shape)
    is_last = teacher.spec.is_channels_last if teacher else dataset.is_channels_last
    layout = sound_layout(dataset, task, settings.front_end, settings.family) or layout_of(
        _probes(dataset, training), is_last, _implied(dataset), settings.family
    )
    if (
        form == "map"
        and not teacher
        and (layout.family != PICTURE or any(x % MAP_STRIDE for x in layout.sides))
    ):
        raise EdgeqError(
            f"The task {task.name} takes pictures whose sides are multiples of {MAP_STRIDE}, with "
            f"--family {PICTURE}, and these are {layout}. Give such a size with --shape."
        )
    own_channels = dataset.shape[-1 if dataset.is_channels_last else 0]
    dataset = dataset.scaled_by(training, per_channel=layout.channels == own_channels)
    may_shrink &= layout.family == PICTURE
    task = task if teacher else with_spreads(task, layout, _probes(dataset, training))
    return Splits(dataset, training, held_out, how, labels, task, layout, may_shrink)


def _form_of(task: Task) -> Form:
    if isinstance(task, Anomaly):
        return "copy"
    return "map" if isinstance(task, Detect | Segment) else "vector"


def _discovered(data: Data, window: int | None, name: str | None) -> tuple[Dataset, str]:
    """The data and its task's name. Labels that cannot be classes are numbers to predict."""
    dataset = discover(data, window=window, answers=TASKS[name or Classify.name].needs)
    if name or not dataset.has_quantities:
        return dataset, name or Classify.name
    inform("The labels are no classes, so the task is regress (--task sets it).")
    if as_path(data.source):
        dataset = discover(data, window=window, answers=Regress.needs)
    return dataset, Regress.name


def _divided(
    dataset: Dataset, task: Task, labels: Indices | None, validation: Data | None, seed: int
) -> tuple[Indices, Indices | Data, str]:
    """The samples to learn from, those to score on, and a few words on those. Anomalies are only
    ever scored on."""
    usable, others = np.arange(len(dataset)), np.arange(0)
    if isinstance(task, Anomaly) and dataset.has_labels:
        usable, others = (np.flatnonzero(task.labels(dataset) == x) for x in (False, True))
        labels = np.unique(dataset.label_names()[usable], return_inverse=True)[1]
        check_enough(dataset.subset(usable), None, ())
    if validation is not None:
        return usable, validation, "the validation set"
    training, held_out, how = hold_out(dataset.subset(usable), labels, seed)
    others = others[spread(len(others), MOST_HELD_OUT)]
    how += f", and {len(others):,} anomalies" if len(others) else ""
    return usable[training], np.concatenate([usable[held_out], others]), how


def _named_parts(
    data: Data, validation: DataLike | None, answers: Answers
) -> tuple[Data, Data | None]:
    """Data that names its parts is learned from its training part and scored on its validation
    part, unless the one holds the other. Its test part is never read unless it is asked for."""
    parts = splits_of(data, answers)
    if data.split is None and (found := [x for x in _TRAINING_PARTS if x in parts]):
        data = replace(data, split=found[0])
    if validation is not None:
        return data, as_data(validation)
    is_apart = "validation" in parts and split_in(data.split or "") not in (
        "validation",
        "trainval",
    )
    return data, replace(data, split="validation") if is_apart else None


def _for_teacher(data: Data, settings: DataSettings, teacher: CompiledModel) -> Dataset:
    if settings.window is not None or settings.shape is not None:
        raise EdgeqError(
            f"The result takes the teacher's input, of the shape {teacher.input_shape}. Leave out "
            "--window and --shape."
        )
    return open_dataset(data, teacher.spec)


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


def _shrunk(layout: Layout, longest: int, form: Form) -> Layout:
    """A picture of the same proportions, whose sides suit the network's strides."""
    unit, scale = 4 if form == "vector" else MAP_STRIDE, longest / max(layout.sides)
    sides = tuple(max(round(side * scale / unit), 1) * unit for side in layout.sides)
    return Layout((*sides, layout.channels), sides)


def _probes(dataset: Dataset, indices: Indices) -> Floats:
    """An even spread of samples that is small enough to hold in memory."""
    count = np.clip(_PROBE_VALUES // math.prod(dataset.shape), _FEWEST_PROBES, _MOST_PROBES)
    return dataset.floats(indices[spread(len(indices), int(count))])
