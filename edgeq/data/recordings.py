"""A signal of any length, which is read a block of rows at a time: sound, a log or an array."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeq.data.arrays import ArrayReader
from edgeq.data.clocks import rate_of
from edgeq.data.columns import roles_in
from edgeq.data.dataset import Dataset
from edgeq.data.folders import files_under
from edgeq.data.label_tracks import TRACK_SUFFIXES, has_times
from edgeq.data.opening import open_dataset
from edgeq.data.options import Data, as_path, stated
from edgeq.data.readers import holds_arrays, open_reader
from edgeq.data.sheet import Sheet
from edgeq.data.sound import format_of, is_sound, pcm_blocks
from edgeq.data.source import InputSpec, Kind
from edgeq.errors import EdgeqError
from edgeq.features import FULL_SCALE
from edgeq.preprocessing import Preprocessing

_WHAT = "recording"
_BLOCK_VALUES = 2**16


@dataclass(frozen=True)
class Recording:
    title: str
    description: str
    rows: int
    """Its length, which for sound is as its header says."""
    rate: float | None
    blocks: Callable[[], Iterator[NDArray[np.float32]]]
    """A function that gives the real values, as (row, element of the row)."""
    paths: tuple[Path, ...]
    track: Path | None
    """The file of its labels, if it has one."""
    samples: Dataset | None = None
    """The rows of a log or an array, which may have a label each."""


def recordings_in(data: Data) -> list[Data]:
    """Each sound of a folder, or else each of its CSV files; or the data itself."""
    if (path := as_path(data.source)) is None or not path.is_dir():
        return [data]
    names = files_under(path)
    found = list(filter(is_sound, names)) or [x for x in names if x.lower().endswith(".csv")]
    if not found or data.labels is not None or data.split is not None:
        raise EdgeqError(
            f"The folder {path} is to hold sound files or logs, each with its labels beside it. "
            "Give such a folder with no --labels or --split, or give one recording."
        )
    return [replace(data, source=path / name) for name in found]


def track_of(data: Data) -> Path | None:
    """The text file that --labels names, or the one beside the recording that has its name."""
    if given := as_path(data.labels):
        return None if holds_arrays(given, "label file") else given
    if data.labels is not None or (path := as_path(data.source)) is None or not path.name:
        return None
    beside = (path.with_suffix(suffix) for suffix in TRACK_SUFFIXES)
    return next((x for x in beside if x.suffix != path.suffix.lower() and x.is_file()), None)


def is_labelled_sound(data: Data) -> bool:
    """Whether it is one sound with a label track. A clip's label file would have no times."""
    path = as_path(data.source)
    if not (path and is_sound(path.name) and (track := track_of(data))):
        return False
    return data.labels is None or has_times(track)


def open_recording(data: Data, row: InputSpec, has_rate: bool) -> Recording:
    """`row` is what the model takes at one time. Unless it `has_rate`, a log's times give that."""
    path, track = as_path(data.source), track_of(data)
    if path and path.is_dir():
        raise EdgeqError(f"{path} is a folder, and a stream is one recording. Give its file.")
    if data.window_step is not None:
        raise EdgeqError("A stream has no --window-step. Give --hop.")
    row = replace(row, stored=row.stored and replace(row.stored, window_step=None))
    options = stated(data, row.stored or Preprocessing(is_channels_last=True))
    if path and is_sound(path.name):
        return _sound(path, row, options, track)
    is_text = path is not None and not holds_arrays(path, _WHAT)
    data = replace(data, labels=None) if track else data
    samples = open_dataset(data if is_text else _as_rows(data, row), row, _WHAT)
    if samples.kind is Kind.PICTURES:
        raise EdgeqError(f"{samples.title} is a picture. Give sound, a log, or an array of rows.")
    rate: float | None = options.sample_rate
    if path and is_text and not (has_rate or rate):
        sheet = Sheet.read(path, samples.title, data.header, options.columns)
        roles = roles_in(sheet, options, row.stored or Preprocessing(), row)
        rate = None if roles.time is None else rate_of(sheet, roles.time)
    size = max(_BLOCK_VALUES // row.shape[0], 1)

    def blocks() -> Iterator[NDArray[np.float32]]:
        for first in range(0, len(samples), size):
            yield samples.floats(np.arange(first, min(first + size, len(samples))))

    paths = (*samples.paths, *filter(None, [path]))
    return Recording(
        samples.title, samples.description, len(samples), rate, blocks, paths, track, samples
    )


def _as_rows(data: Data, row: InputSpec) -> Data:
    """An array's last axes are a row, and all before them count the rows."""
    reader, _ = open_reader(data, _WHAT, row)
    assert isinstance(reader, ArrayReader)
    shape = reader.rows.shape
    if shape[1:] == row.shape and as_path(data.source):
        return data
    if row.shape[0] not in (math.prod(shape[axis:]) for axis in range(1, len(shape) + 1)):
        raise EdgeqError(
            f"{reader.title} has the shape {shape}, and the model takes rows of {row.shape[0]} "
            f"values. Give an array of (time, {row.shape[0]})."
        )
    return replace(data, source=reader.rows.whole().reshape(-1, *row.shape), split=None)


def _sound(path: Path, row: InputSpec, options: Preprocessing, track: Path | None) -> Recording:
    title, rate = f"The {_WHAT} {path}", options.sample_rate
    if row.shape != (1,) or rate is None:
        raise EdgeqError(
            f"{title} is sound, and the model does not say that it takes any. If it takes "
            "features, give their --front-end; if it takes the samples, give its --sample-rate."
        )
    found = format_of(path)
    notes = [f"{found.seconds:,.1f} s of sound"]
    notes += [f"resampled from {found.rate:,} to {rate:,} Hz"] if found.rate != rate else []
    notes += [f"the mean of {found.channels} channels"] if found.channels > 1 else []

    def blocks() -> Iterator[NDArray[np.float32]]:
        for pcm in pcm_blocks(path, rate):
            rows = pcm[:, None]
            yield options.reals(rows) if options.raw_type else np.float32(1 / FULL_SCALE) * rows

    rows = round(found.seconds * rate)
    return Recording(title, f"{title}: {', '.join(notes)}.", rows, rate, blocks, (path,), track)
