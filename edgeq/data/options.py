"""What a user says about their data."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgeq.data.batches import is_labelled_batch
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.preprocessing import Preprocessing


@dataclass(frozen=True)
class Data:
    """Samples, and how to read them. `quantize` stores the options in the model that it writes,
    so they are stated once. An option that is given again overrides the stored one."""

    source: ArrayLike | PathLike | Iterable[Any]
    """An array; an .npy, .npz, IDX, CSV, picture or sound file; a folder of the last three; or
    any iterable of batches, each of them samples or (samples, labels)."""
    labels: ArrayLike | PathLike | None = None
    """Class numbers or names, where `source` has none: an array, or a NumPy, IDX or text file.
    For other tasks: numbers, masks, a COCO file, or a folder of annotations."""
    _: KW_ONLY
    split: str | None = None
    """The part to read of a data set that names its parts, such as "train" or "test"."""
    groups: ArrayLike | PathLike | None = None
    """The speaker, person or recording of each sample, given as `labels` are. Training holds out
    whole groups."""
    classes: Sequence[str] | None = None
    """The names of the classes, in the order of the model's scores."""
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    """The model takes (raw - mean) / std. Each is one number, or one for each channel."""
    raw_type: str | None = None
    """What a board is given: uint8, int8, uint16, int16 or float32. Left out, the data's own."""
    layout: str | None = None
    """The order of raw arrays and of CSV rows: channels-first or channels-last."""
    resize: str | None = None
    """How pictures of another size are fitted: stretch (the default), or crop to the centre."""
    color: str | None = None
    """The order of the model's channels, for picture files: rgb (the default) or bgr."""
    columns: Sequence[str] | None = None
    """The CSV columns that the model takes, in its order, by name or by number from 1."""
    header: bool | None = None
    """Whether a CSV file's first row of numbers names its columns, where that is in doubt."""
    label_column: str | None = None
    """The CSV column of the labels. Numbers to predict may be in several, as in "x,y"."""
    group_column: str | None = None
    """The CSV column of the person or recording. No window of a log spans a change in it."""
    window_step: int | None = None
    """Rows from one window of a sensor log to the next. Left out, windows do not overlap."""
    sample_rate: int | None = None
    """The rate that sound is resampled to, for a model that stores none."""


DataLike = Data | tuple[ArrayLike, ArrayLike] | ArrayLike | PathLike | Iterable[Any]


def as_data(data: DataLike) -> Data:
    if isinstance(data, tuple) and len(data) == 2 and not is_labelled_batch(data[0]):
        return Data(*data)
    return data if isinstance(data, Data) else Data(data)


def as_path(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def has_scaling(data: Data) -> bool:
    return any(option is not None for option in (data.mean, data.std, data.raw_type))


def stated(data: Data, stored: Preprocessing) -> Preprocessing:
    """The stored options, under those of `data`. A new mean or std replaces both."""
    names = ["raw_type", "layout", "resize", "color", "window_step", "sample_rate"]
    given = {name: getattr(data, name) for name in names}
    if stored.sample_rate and data.sample_rate not in (None, stored.sample_rate):
        raise EdgeqError(
            f"The model takes sound at {stored.sample_rate:,} Hz, and other rates are resampled to "
            "that. Leave out --sample-rate."
        )
    if data.columns is not None:
        given["columns"] = tuple(map(str, data.columns))
    for name in "label_column", "group_column":
        given[name] = None if getattr(data, name) is None else str(getattr(data, name))
    if data.mean is not None or data.std is not None:
        given |= {"mean": _numbers(data.mean, 0), "std": _numbers(data.std, 1)}
        stored = dataclasses.replace(stored, raw_type=None)
    return dataclasses.replace(stored, **{key: x for key, x in given.items() if x is not None})


def _numbers(given: float | Sequence[float] | None, default: float) -> tuple[float, ...]:
    try:
        return tuple(np.array(default if given is None else given, float).ravel().tolist())
    except (ValueError, TypeError):
        raise EdgeqError(
            f"The scaling {given!r} is not numbers. Give a number or a list."
        ) from None
