"""What a CSV column's heading says about it, and whether a row with numbers is the headings."""

import re

import numpy as np

from edgeq.data.cells import is_missing, is_number, rough_value

_UNIT = r"(s|secs?|seconds?|[mnuµμ]s|millis|micros|(milli|micro|nano)seconds|min|h|utc|unix|iso)"
_WITH_UNIT = rf"([\W_]*{_UNIT}\W*)?"
_TIME = r"(date[\W_]?)?time([\W_]?stamp)?|date|elapsed|uptime|epoch|millis|micros|seconds"

LABEL = re.compile(r"labels?|class|target|activity", re.I)
PERSON = re.compile(r"(group|subject|person|speaker|user|participant|patient)([\W_]?id)?", re.I)
RECORDING = re.compile(r"(recording|session|trial)([\W_]?id)?", re.I)
SPLIT = re.compile(r"split|set|subset|partition|usage", re.I)
TIME = re.compile(rf"({_TIME}){_WITH_UNIT}", re.I)
UNNAMED = re.compile(r"(unnamed\W.*)?", re.I)
INDEX = re.compile(r"(index|idx|id)([\W_].*)?", re.I)
MAYBE_TIME = re.compile(rf"(.*[\W_])?({_TIME})([\W_].*)?|(t|ts|ticks?){_WITH_UNIT}|{_UNIT}", re.I)
MAYBE_INDEX = re.compile(r".*[\W_](index|id)|(n|no|nr|row|sample|frame)\.?", re.I)
"""A column with a heading that only may be a time's or an index's is one if its values rise."""


def is_heading(first: list[str], rest: list[list[str]], numeric: list[int]) -> bool | None:
    """Whether the row `first` names the columns, as wavelengths or pandas' 0, 1, 2 do. `rest` are
    the rows below it, with numbers in the columns `numeric`. None where it may be either."""
    cells = {i: first[i] for i in numeric if i < len(first)}
    words = [x for x in cells.values() if x and not is_number(x) and not is_missing(x)]
    if 2 * len(words) > len(numeric) and all(x[0].isalpha() for x in words):
        return True
    columns = [i for i, cell in cells.items() if is_number(cell)]
    rows = [[row[i] for i in columns] for row in rest if len(row) > max(columns, default=0)]
    if not columns or not rows:
        return False
    # The word "label" may also be a label, in which case it comes again below.
    below = {cell for row in rest for cell in row}
    for cell, under in zip(first, rest[0], strict=False):
        is_counter = cell == "#" or TIME.fullmatch(cell) or INDEX.fullmatch(cell)
        if (
            cell
            and cell not in below
            and (LABEL.fullmatch(cell) or (is_counter and under[:1].isdigit()))
        ):
            return True
    return _are_names([cells[i] for i in columns], rows)


def _are_names(cells: list[str], rows: list[list[str]]) -> bool | None:
    """Whether numbers differ from those below them as names would: by their order, and by their
    spelling or their size."""
    top = np.array([rough_value(cell) for cell in cells])
    body = np.array([[rough_value(cell) for cell in row] for row in rows])
    has_decimals = [not all(map(str.isdecimal, (x.lstrip("+-") for x in row))) for row in rows]
    if cells == list(map(str, range(max(len(cells), 2 if any(has_decimals) else 4)))):
        return True
    steps = np.diff(top)
    if len(set(cells)) < len(cells) or np.isnan(body).any():
        return False
    low, high = body.min(axis=0), body.max(axis=0)
    is_outside = ((top < low) | (top > high)).all()
    is_far = np.abs(top).min() > 10 * np.abs(body).max()
    is_spelt_otherwise = all(map(str.isdecimal, cells)) and all(has_decimals)
    if len(top) < 2 or not ((steps > 0).all() or (steps < 0).all()):
        return None if is_spelt_otherwise and is_far and len(rows) > 1 else False
    is_even = len(top) >= 3 and np.allclose(steps, steps[0])
    if is_spelt_otherwise and (is_far or (is_even and is_outside and len(rows) > 1)):
        return True
    is_alone_in_order = not (np.diff(body) * steps[0] > 0).all(axis=1).any()
    is_apart = (np.maximum(low - top, top - high) > 3 * (high - low)).all()
    signs = [
        is_far and len(rows) > 1,
        is_spelt_otherwise and (is_outside or is_even) and len(rows) > 1,
        is_apart and len(rows) > 3,
        is_alone_in_order and len(rows) > 1 and (len(top) >= 8 or (is_even and len(top) >= 4)),
    ]
    return None if any(signs) else False
