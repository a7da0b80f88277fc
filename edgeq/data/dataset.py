"""Any data that a user gives, as the floats that a model takes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeq.data.cells import rough_value
from edgeq.data.description import describe
from edgeq.data.labels import (
    Labels,
    are_quantities,
    are_same_classes,
    class_numbers,
    classes_in,
    names_in,
)
from edgeq.data.marks.boxes import Boxes
from edgeq.data.marks.frames import Frame
from edgeq.data.marks.masks import Masks
from edgeq.data.pixels import sides_of
from edgeq.data.source import Answers, Indices, InputSpec, Kind, Source, Windows, spread
from edgeq.data.statistics import with_scaling_of
from edgeq.data.temporary import SampleCache
from edgeq.errors import EdgeqError
from edgeq.preprocessing import CHANNELS_FIRST, Preprocessing

_BATCH_BYTES = 2**22
_SAMPLES_FOR_SCALING, _VALUES_FOR_SCALING = 4096, 2**24


@dataclass(frozen=True)
class Origin:
    """How a Dataset was opened."""

    read: Callable[[InputSpec, Preprocessing], Source]
    """A function that fits the data to another shape, or with other options."""
    classes: tuple[str, ...] | None = None
    """The classes that the user has stated."""
    split: str | None = None
    checks_floats: bool = False
    """Whether these are floats for which the user has just stated a raw form."""
    answers: Answers = "classes"


@dataclass(frozen=True)
class Dataset:
    title: str
    """The words that start a sentence about it."""
    shape: tuple[int, ...]
    """The shape of one sample."""
    paths: tuple[Path, ...]
    """The files that it reads, which no output may overwrite."""
    _options: Preprocessing
    _source: Source
    _origin: Origin
    _assumptions: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self._source.count

    @property
    def kind(self) -> Kind:
        return self._source.kind

    @property
    def is_channels_last(self) -> bool:
        return self._options.is_channels_last

    @property
    def preprocessing(self) -> Preprocessing | None:
        """What a model that is made from it should store."""
        is_blank = self._options == Preprocessing(is_channels_last=self.is_channels_last)
        return None if is_blank else self._options

    @property
    def spec(self) -> InputSpec:
        """What a model that is made from it takes. It opens other data in the same way."""
        return InputSpec(
            self.shape, self.is_channels_last, self.preprocessing, True, self._origin.answers
        )

    @property
    def raw_type(self) -> str | None:
        """The type of its raw values. None for float arrays, which are never scaled."""
        return self._source.raw_type and (self._options.raw_type or self._source.raw_type)

    @property
    def is_scaled(self) -> bool:
        return self._options.raw_type is not None

    @property
    def description(self) -> str:
        """Two lines that say what was understood."""
        split = self._origin.split
        title = self.title if split is None else f"{self.title}, part {split!r}"
        return describe(title, self.shape, self._source, self._options, self._assumptions)

    @property
    def names(self) -> tuple[str, ...] | None:
        """The name of each sample's file."""
        return self._source.names

    @property
    def windows(self) -> Windows | None:
        """Where the samples lie in their sensor log. None for other data."""
        return self._source.windows

    @cached_property
    def groups(self) -> NDArray[np.int64] | None:
        """Each sample's speaker, person or recording, numbered from 0, if the data names them."""
        if (groups := self._source.groups) is None:
            return None
        return np.unique(groups.values, return_inverse=True)[1].astype(np.int64)

    @property
    def has_labels(self) -> bool:
        return self._source.labels is not None or self._source.marks is not None

    @property
    def marks(self) -> Boxes | Masks | None:
        """The boxes or the masks of its pictures."""
        return self._source.marks

    @property
    def pictures(self) -> list[Path] | None:
        """The file of each sample, if they are pictures."""
        folder = self._source.folder
        return [folder / name for name in self.names or ()] if folder else None

    def frames(self) -> Iterator[tuple[tuple[int, int], Frame]]:
        """The height and the width of each sample's source picture, and the part that it shows."""
        own = self.spec.sides[0], self.spec.sides[1]
        for sides in map(sides_of, self.pictures) if self.pictures else [own] * len(self):
            yield sides, Frame.of(sides, own, self.resize)

    @property
    def resize(self) -> str | None:
        return self._options.resize

    @property
    def stated_classes(self) -> tuple[str, ...] | None:
        return self._origin.classes

    @property
    def target_names(self) -> tuple[str, ...]:
        """The names of the numbers to predict, where they have any."""
        return self._source.target_columns

    @property
    def has_quantities(self) -> bool:
        """Whether its labels can only be numbers to predict."""
        return self._source.labels is not None and are_quantities(self._source.labels)

    def label_names(self) -> NDArray[np.str_]:
        """Each sample's label as text, with no model's classes to match."""
        labels = replace(self._labels, names=self._source.classes)
        names = labels.names or classes_in(labels, self.title)
        return np.array(names)[class_numbers(labels, len(names), names, self.title)]

    def targets(self) -> NDArray[np.float32]:
        """The numbers to predict, as (sample, number)."""
        values = self._labels.values.reshape(len(self), -1)
        if values.dtype.kind == "U":
            values = np.vectorize(rough_value, [float])(values)
        numbers = values.astype(np.float32)
        advice = "Give each sample its numbers, or another --task."
        self._refuse(
            ~np.isfinite(numbers), np.arange(len(self)), "a label that is no number", advice
        )
        return numbers

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The classes stated, or else the names among the labels, which may be only some."""
        labels = self._source.labels
        return (
            self._origin.classes or self._source.classes or (names_in(labels) if labels else None)
        )

    def own_classes(self) -> tuple[str, ...]:
        """The classes of a model that is yet to be made. Numbers are names too, such as "0"."""
        return self._origin.classes or self._source.classes or classes_in(self._labels, self.title)

    def class_names(self, count: int, stored: Sequence[str] | None) -> tuple[str, ...] | None:
        """The names for a model with `count` classes and the `stored` names."""
        labels = self._source.labels
        found = None if labels is None or labels.doubt else names_in(labels)
        names = self._known_classes(count, stored) or found
        return tuple(names) if names and len(names) == count else None

    def labels(self, count: int, stored: Sequence[str] | None = None) -> NDArray[np.int64]:
        """Each sample's class, as its place among the model's `count` scores."""
        labels = replace(self._labels, names=self._source.classes)
        return class_numbers(labels, count, self._known_classes(count, stored), self.title)

    @property
    def _labels(self) -> Labels:
        if self._source.labels is None:
            raise EdgeqError(
                f"{self.title} has no labels. Give an .npz with `inputs` and `labels`, a folder "
                "for each class, a CSV file's --label-column, or a file of --labels."
            )
        return self._source.labels

    def _known_classes(self, count: int, stored: Sequence[str] | None) -> Sequence[str] | None:
        """A file that lists the model's own classes, in whatever order, does not rename them."""
        listed = self._source.classes
        if listed and stored and are_same_classes(listed, stored):
            listed = None
        given = self._origin.classes or listed
        if given and (len(given), len(set(given))) != (count, count):
            raise EdgeqError(
                f"{len(set(given))} different classes are named, and the model has {count}. Give "
                "one name for each of its scores."
            )
        return given or (stored if stored and len(stored) == count else None)

    def floats(self, indices: ArrayLike | None = None) -> NDArray[np.float32]:
        """Those samples, or all, as the source graph takes them."""
        numbers = np.arange(len(self)) if indices is None else np.asarray(indices, np.intp)
        if not len(numbers):
            return np.empty((0, *self.shape), np.float32)
        values, scaling = self._source.take(numbers), self._options
        with np.errstate(over="ignore"):
            if self._source.raw_type and scaling.raw_type:
                self._check_raw(values, numbers, np.dtype(scaling.raw_type))
                floats = np.array(values, np.float32, order="C")
                floats -= self._scaling[0]
                floats /= self._scaling[1]
            else:
                floats = np.ascontiguousarray(values, np.float32)
        self._refuse(~np.isfinite(floats), numbers, "NaN or infinity", "Remove those.")
        if self._origin.checks_floats and not scaling.come_from_raw(floats):
            raise EdgeqError(
                f"{self.title} holds floats, which are never scaled, and they are not "
                f"{scaling.raw_type} values under this --mean and --std. Save the raw integers, "
                "or leave out the scaling."
            )
        return floats

    @cached_property
    def _scaling(self) -> list[NDArray[np.float32]]:
        """The mean and the std of each value, written out, which is faster than broadcasting."""
        return [np.ascontiguousarray(x) for x in self._options.scaling(self.shape)]

    def batches(self, threads: int = 1) -> Iterator[NDArray[np.float32]]:
        """All samples, in parts whose size for each thread is bounded."""
        return map(self.floats, self._in_parts(np.arange(len(self)), threads))

    def _in_parts(self, indices: Indices, threads: int = 1) -> Iterator[Indices]:
        size = threads * min(max(_BATCH_BYTES // (4 * math.prod(self.shape)), 1), 256)
        return (indices[first : first + size] for first in range(0, len(indices), size))

    def scaled_by(self, indices: ArrayLike, per_channel: bool = True) -> "Dataset":
        """The data with a scaling that is worked out from a bounded spread of those samples. Float
        arrays, and data with a stated or stored scaling, stay as they are."""
        if self._source.raw_type is None or self.is_scaled:
            return self
        numbers = np.asarray(indices, np.intp)
        most = min(_SAMPLES_FOR_SCALING, max(_VALUES_FOR_SCALING // math.prod(self.shape), 64))
        batches = map(self._source.take, self._in_parts(numbers[spread(len(numbers), most)]))
        options = with_scaling_of(batches, self._source.raw_type, self._options, per_channel)
        return replace(self, _options=options)

    def resized(self, shape: tuple[int, ...]) -> "Dataset":
        """The same pictures at another size."""
        if shape == self.shape:
            return self
        options = self._options
        if self.kind is Kind.ARRAYS:
            options = replace(options, resize=options.resize or "stretch")
            if len(self.shape) == 3 and not self.is_channels_last:
                options = replace(options, layout=options.layout or CHANNELS_FIRST)
        source = self._origin.read(replace(self.spec, shape=shape), options)
        return replace(self, shape=shape, _options=options, _source=source)

    def with_window_step(self, step: int) -> "Dataset":
        """The windows of the same log that start every `step` rows. No model stores that step."""
        if self.kind is not Kind.LOG:
            return self
        source = self._origin.read(self.spec, replace(self._options, window_step=step))
        return replace(self, _source=source)

    def subset(self, indices: ArrayLike) -> "Dataset":
        """Only those samples, in that order. Resize them or change the window step first."""
        return replace(self, _source=self._source.subset(np.asarray(indices, np.intp)))

    def cached(self) -> "Dataset":
        """The same data, with each picture decoded only once and then kept in a temporary file."""
        if not self._source.is_slow:
            return self
        take = SampleCache(self._source.take, len(self), self.title)
        return replace(self, _source=replace(self._source, take=take, is_slow=False))

    def _check_raw(self, values: NDArray[Any], numbers: NDArray[Any], kind: np.dtype[Any]) -> None:
        if kind.kind != "f" and not np.can_cast(values.dtype, kind):
            limits = np.iinfo(kind)
            self._refuse(
                (values < limits.min) | (values > limits.max) | (values % 1 != 0),
                numbers,
                f"values that are not {kind}",
                f"The scaling is for whole numbers from {limits.min} to {limits.max}: give the raw "
                "data, or another --mean, --std or --raw-type.",
            )

    def _refuse(self, bad: NDArray[Any], numbers: NDArray[Any], what: str, advice: str) -> None:
        if bad.any():
            first = numbers[bad.reshape(len(bad), -1).any(axis=1)][0]
            raise EdgeqError(f"{self.title} holds {what}, first in sample {first}. {advice}")


def plain_floats(given: object, spec: InputSpec, what: str) -> Dataset | None:
    """What `open_dataset` makes of an array that needs no reading or fitting, in far less time."""
    if type(given) is not np.ndarray or given.dtype.kind != "f":
        return None
    if given.shape[1:] != spec.shape or not given.size or not given.ndim:
        return None
    source = Source(Kind.ARRAYS, len(given), given.__getitem__, None)
    options = spec.stored or Preprocessing(is_channels_last=spec.is_channels_last)
    return Dataset(f"The {what}", spec.shape, (), options, source, Origin(lambda *_: source))
