"""What every reader gives: samples that are fetched a few at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeq.data.labels import Labels
from edgeq.data.marks.boxes import Boxes
from edgeq.data.marks.masks import Masks
from edgeq.preprocessing import Preprocessing

Indices = NDArray[np.intp]
Answers = Literal["classes", "numbers", "boxes", "masks"]


@dataclass(frozen=True)
class InputSpec:
    """What a model takes."""

    shape: tuple[int, ...]
    """The shape of one sample."""
    is_channels_last: bool = False
    stored: Preprocessing | None = None
    shows_layout: bool = True
    """Whether the graph shows which axis is the channels, as a convolution does."""
    answers: Answers = "classes"
    """What the model's task needs of the data, besides the samples."""

    @property
    def last_shape(self) -> tuple[int, ...]:
        """The shape of a sample whose channels are last."""
        return self.shape if self.is_channels_last else (*self.shape[1:], self.shape[0])

    @property
    def first_shape(self) -> tuple[int, ...]:
        return (self.shape[-1], *self.shape[:-1]) if self.is_channels_last else self.shape

    @property
    def sides(self) -> tuple[int, ...]:
        """The height and the width of a picture. Any other sample gives its own shape."""
        return self.last_shape[:2] if len(self.shape) == 3 else self.shape

    def from_last(self, samples: NDArray[Any]) -> NDArray[Any]:
        """The model's layout, for samples whose values come with the channels last."""
        samples = samples.reshape(-1, *self.last_shape)
        return samples if self.is_channels_last else np.moveaxis(samples, -1, 1)

    def from_first(self, samples: NDArray[Any]) -> NDArray[Any]:
        samples = samples.reshape(-1, *self.first_shape)
        return np.moveaxis(samples, 1, -1) if self.is_channels_last else samples


@dataclass(frozen=True)
class Rows:
    """An array that may be larger than memory."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    take: Callable[[Indices], NDArray[Any]]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Rows":
        return cls(array.shape, array.dtype, np.atleast_1d(array).__getitem__)

    def whole(self) -> NDArray[Any]:
        return self.take(np.arange(self.shape[0] if self.shape else 1)).reshape(self.shape)


class Kind(Enum):
    """What the samples are. Each value is their name in a description."""

    PICTURES = "picture"
    CLIPS = "clip"
    ARRAYS = "sample"
    LOG = "window"
    TABLE = "row"


@dataclass(frozen=True)
class Windows:
    """Where each sample lies in its sensor log."""

    run: Indices
    """The number of its run: a stretch of rows with one label, group and file."""
    start: Indices
    """The number of its first row, counted through all of the log's files."""
    length: int


@dataclass(frozen=True)
class Source:
    kind: Kind
    count: int
    take: Callable[[Indices], NDArray[Any]]
    """A function that gives samples in the model's layout, not yet scaled."""
    raw_type: str | None
    """The type that suits its values. None for float arrays, which are never scaled."""
    labels: Labels | None = None
    groups: Labels | None = None
    classes: tuple[str, ...] | None = None
    """The classes that the data's own file lists."""
    names: tuple[str, ...] | None = None
    """The name of each sample's file."""
    columns: tuple[str, ...] = ()
    """The headings, or else the stated numbers, of the CSV columns that the model takes."""
    windows: Windows | None = None
    notes: tuple[str, ...] = ()
    """What the reader understood, as clauses of the description."""
    is_slow: bool = False
    """Whether `take` decodes or resizes, so that keeping its results pays."""
    marks: Boxes | Masks | None = None
    folder: Path | None = None
    """The folder that holds the files of `names`, where they are pictures."""
    target_columns: tuple[str, ...] = ()
    """The headings, or else the numbers, of the CSV columns that hold the numbers to predict."""

    def subset(self, chosen: Indices) -> "Source":
        windows = self.windows
        return replace(
            self,
            count=len(chosen),
            take=lambda indices: self.take(chosen[indices]),
            labels=self.labels and self.labels.subset(chosen),
            groups=self.groups and self.groups.subset(chosen),
            marks=self.marks and self.marks.subset(chosen),
            names=self.names and tuple(self.names[i] for i in chosen.tolist()),
            windows=windows and Windows(windows.run[chosen], windows.start[chosen], windows.length),
        )


@dataclass(frozen=True)
class Discovery:
    """What a model for some data would take, and the options that read the data for it."""

    shape: tuple[int, ...]
    options: Preprocessing
    notes: tuple[str, ...] = ()
    """What was assumed, as clauses of the description."""


class Reader(Protocol):
    """One form of data, opened and not yet fitted to a model."""

    def discover(self, options: Preprocessing, window: int | None) -> Discovery: ...

    def source(self, spec: InputSpec, options: Preprocessing) -> Source: ...


def spread(count: int, most: int) -> Indices:
    """Up to `most` of the numbers below `count`, in order. They are drawn from a fixed seed, as
    even steps could meet one class only."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
