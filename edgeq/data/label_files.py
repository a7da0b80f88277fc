"""Labels or groups given apart from the samples: an array, or a NumPy, IDX or text file."""

import csv
import re
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data import headings
from edgeq.data.archives import labels_name
from edgeq.data.array_files import array_names, is_array_file, open_array
from edgeq.data.batches import as_array
from edgeq.data.cells import is_number, rough_value
from edgeq.data.labels import Labels, are_labels
from edgeq.data.lines import lines_of
from edgeq.data.options import as_path
from edgeq.data.pixels import is_picture
from edgeq.data.source import Source
from edgeq.errors import EdgeqError

_HEADINGS = {
    "labels": re.compile(rf"{headings.LABEL.pattern}|y|category", re.I),
    "groups": re.compile(f"{headings.PERSON.pattern}|{headings.RECORDING.pattern}", re.I),
}


def given_labels(given: object, role: str, source: Source, split: str | None) -> Labels:
    """`role` is "labels" or "groups"."""
    if (path := as_path(given)) is None:
        return Labels(as_array(given, f"The list of {role}"), "an array")
    what = f"file of {role}"
    title = f"The {what} {path}"
    if not is_array_file(path, what) and path.suffix.lower() not in (".npy", ".npz"):
        return Labels(_from_text(path, role, source, title), str(path))
    names = array_names(path, what)
    name = None if names is None else labels_name(names, role, split, title)
    return Labels(open_array(path, what, name).whole(), str(path))


def _from_text(path: Path, role: str, source: Source, title: str) -> NDArray[Any]:
    """One on each line or all on one; one-hot rows; or a table with a column of them."""
    lines = [line.strip() for line in lines_of(path, title)]
    lines = [line for line in lines if line and not line.startswith("# ")]
    rows = _cells(lines, title)
    if len(rows) == 1 and source.count > 1:
        return np.array(rows[0] if len(rows[0]) > 1 else rows[0][0].split())
    if len({len(row) for row in rows}) != 1:
        raise EdgeqError(f"{title} is empty, or its lines differ in length. Put one on each line.")
    named = [i for i, cell in enumerate(rows[0]) if _HEADINGS[role].fullmatch(cell)]
    named = [i for i in named if all(row[i] != rows[0][i] for row in rows[1:])]
    files = [i for i, cell in enumerate(rows[-1]) if is_picture(cell)]
    if files and source.names:
        columns = named or [i for i in range(len(rows[0])) if i not in files]
        if len(columns) == 1:
            pairs = [(row[files[0]], row[columns[0]]) for row in rows]
            return _by_file_name(pairs, source.names, title)
    is_above_numbers = not all(map(is_number, rows[0])) and all(map(is_number, rows[-1]))
    is_counted = len(rows) == source.count + 1 and rows[0] not in rows[1:]
    if named or (is_counted and is_above_numbers):
        rows = rows[1:]
    if len(named) == 1 or not rows or len(rows[0]) == 1:
        return np.array([row[named[0] if named else 0] for row in rows])
    values = np.array([[rough_value(cell) for cell in row] for row in rows])
    if not are_labels(values, len(values)):
        raise EdgeqError(
            f"{title} has {len(rows[0])} columns. Keep only that of the {role}, or give it the "
            f"heading {role[:-1]!r}."
        )
    return values


def _cells(lines: list[str], title: str) -> list[list[str]]:
    """Spaces divide cells only between numbers or after a file's name, as a name may have them."""
    marks = [mark for mark in "\t;," if all(mark in line for line in lines)]
    if not marks and all(
        is_picture((words := line.split())[0]) or all(map(is_number, words)) for line in lines
    ):
        return [line.split(None, 1 if is_picture(line.split()[0]) else -1) for line in lines]
    try:
        rows = list(csv.reader(lines, delimiter=marks[0] if marks else "\t", strict=True))
    except csv.Error as error:
        raise EdgeqError(f"{title} is not valid CSV ({error}). Look for a stray quote.") from None
    rows = [[cell.strip() for cell in row] for row in rows]
    return rows if any(row[-1] for row in rows) else [row[:-1] or row for row in rows]


def _by_file_name(pairs: list[tuple[str, str]], names: tuple[str, ...], title: str) -> NDArray[Any]:
    listed: dict[str, set[str]] = {}
    for file, label in pairs:
        parts = PurePosixPath(file.replace("\\", "/")).parts
        for first in range(len(parts)):
            listed.setdefault("/".join(parts[first:]), set()).add(label)
    labels: list[str] = []
    for name in names:
        found = listed.get(name) or listed.get(name.rpartition("/")[2], set())
        if len(found) != 1:
            raise EdgeqError(
                f"{title} has {'several lines' if found else 'no line'} for the picture {name!r}. "
                "Give each picture one line."
            )
        labels += found
    return np.array(labels)
