"""Tells the form of some data, and opens the reader for it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edgeq.data.archives import archive_parts, archive_reader
from edgeq.data.array_files import array_names, is_array_file, open_array
from edgeq.data.arrays import ArrayReader
from edgeq.data.batches import as_array, collected, is_batches
from edgeq.data.clips import ClipReader
from edgeq.data.columns import split_column
from edgeq.data.contents import contents_of
from edgeq.data.folders import Listing, opened_folder, parts_of
from edgeq.data.labels import Labels
from edgeq.data.marks.finding import BOXES, MASKS, MarkedFolder
from edgeq.data.options import Data, DataLike, as_data, as_path, stated
from edgeq.data.pictures import PictureReader
from edgeq.data.pixels import is_picture
from edgeq.data.sheet import Sheet
from edgeq.data.sound import is_sound
from edgeq.data.source import Answers, InputSpec, Reader, Rows
from edgeq.data.splits import chosen_part, part_names
from edgeq.data.tables import TableReader
from edgeq.preprocessing import Preprocessing


def title_of(data: Data, what: str) -> str:
    path = as_path(data.source)
    return f"The {what} {path}" if path else f"The {what}"


def holds_arrays(path: Path, what: str) -> bool:
    return is_array_file(path, what) or path.suffix.lower() in (".npy", ".npz")


def marked_folder(data: Data, what: str) -> MarkedFolder | None:
    path = as_path(data.source)
    return MarkedFolder.at(path, title_of(data, what), as_path(data.labels)) if path else None


def open_reader(
    data: Data, what: str, spec: InputSpec | None, answers: Answers = "classes"
) -> tuple[Reader, Path | None]:
    """The reader, and the file or folder that it reads. `spec` is the model's, if there is one."""
    path, title, split = as_path(data.source), title_of(data, what), data.split
    columns = stated(data, (spec and spec.stored) or Preprocessing()).columns
    read_sheet = partial(Sheet.read, header=data.header, expected=columns)
    if path is None:
        _refuse_split(split, title)
        return _python_reader(data.source, title, spec.shape if spec else None), None
    has_marks = answers in (BOXES, MASKS)
    if has_marks and (marked := marked_folder(data, what)) and answers in marked.kinds:
        return PictureReader(marked.listing(answers, split), title), path
    if path.is_dir():
        found, split = opened_folder(path, split, title), None
        if isinstance(found, Listing):
            if found.has_pictures:
                return PictureReader(found, title), path
            if is_sound(found.names[0]):
                return ClipReader(found, title), path
            return TableReader(found, title, None, read_sheet, answers), path
        path, title = found, f"The {what} {found}"
    if holds_arrays(path, what):
        if (names := array_names(path, what)) is not None:
            return archive_reader(path, names, split, what), path
        _refuse_split(split, title)
        return ArrayReader(open_array(path, what), title), path
    if is_picture(path.name) or is_sound(path.name):
        _refuse_split(split, title)
        kind = ClipReader if is_sound(path.name) else PictureReader
        return kind(Listing(path.parent, (path.name,), None), title), path
    return TableReader(path, title, split, read_sheet, answers), path


def _refuse_split(split: str | None, title: str) -> None:
    if split is not None:
        chosen_part([], split, title)


def _python_reader(source: Any, title: str, shape: tuple[int, ...] | None) -> ArrayReader:
    if not is_batches(source, shape):
        return ArrayReader(Rows.of(as_array(source, title)), title)
    rows, labels = collected(source, title)
    return ArrayReader(rows, title, None if labels is None else Labels(labels, "the batches"))


def splits_of(given: DataLike, answers: Answers = "classes") -> tuple[str, ...]:
    """Those of "train", "validation", "test" and "trainval" that the data names as its parts."""
    data, what = as_data(given), "data set"
    path = as_path(data.source)
    if path is None or is_picture(path.name) or is_sound(path.name):
        return ()
    if (marked := marked_folder(data, what)) and answers in marked.kinds:
        return part_names(marked.parts(answers))
    if path.is_dir():
        return part_names(parts_of(path)[0])
    if holds_arrays(path, what):
        return archive_parts(array_names(path, what) or [])
    sheet = Sheet.read(path, title_of(data, what), data.header)
    if (column := split_column(sheet)) is None:
        return ()
    return part_names(np.unique(contents_of(sheet, [], [column])[1][column]).tolist())
