"""What happens when in a recording: a label track of Audacity, or a CSV file like it."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

from edgeq.data.cells import is_number, rough_value
from edgeq.data.lines import lines_of
from edgeq.errors import EdgeqError

TRACK_SUFFIXES = ".txt", ".csv"
_HEADINGS = (
    r"(start|begin|onset|from|time|seconds)([\W_].*)?",
    r"(end|stop|offset|to)([\W_].*)?",
    r"(event[\W_])?(label|class|word|name|activity|event)",
)


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    """Both are in seconds."""
    label: str


def read_track(path: Path) -> list[Span]:
    """An empty file says that nothing happens."""
    title = f"The label file {path}"
    # Audacity gives a label's frequencies on a line of their own, which starts with a backslash.
    # A spreadsheet's #N/A is no comment.
    lines = {
        n: x
        for n, x in enumerate(lines_of(path, title), 1)
        if re.match(r'[\s,;"]*([^\s,;"\\#]|#[A-Z])', x)
    }
    first = next(iter(lines.values()), "")
    delimiter = next((mark for mark in "\t;," if mark in first), " ")
    columns, spans = None, []
    for number, line in lines.items():
        try:
            cells = [
                x.strip()
                for x in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
            if columns is None and not any(map(is_number, cells)):
                columns = _named_columns(cells)
                continue
            columns = columns or ((0, 0, 1) if len(cells) == 2 else (0, 1, 2))
            start, end, label = (cells[i] for i in columns)
            spans.append(Span(rough_value(start), rough_value(end), label))
            if not (0 <= spans[-1].start <= spans[-1].end < math.inf and label):
                raise ValueError
        except (ValueError, IndexError, csv.Error):
            raise EdgeqError(
                f"{title} has {line[:60]!r} in line {number}. Give a start and an end in seconds "
                "and a class's name in each line, under the headings start, end and label, or none."
            ) from None
    return sorted(spans, key=lambda span: span.start)


def has_times(path: Path) -> bool:
    """Whether the file is more than the one label of a clip."""
    return len(re.findall(r"[^\s,;]+", " ".join(lines_of(path, f"The label file {path}")))) != 1


def _named_columns(cells: list[str]) -> tuple[int, int, int]:
    start, end, label = (
        next((i for i, cell in enumerate(cells) if re.fullmatch(pattern, cell, re.I)), None)
        for pattern in _HEADINGS
    )
    if start is None or label is None:
        raise ValueError
    return start, start if end is None else end, label
