"""The numbers in a CSV file's cells, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from edgeq.errors import EdgeqError

_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.I)
_SPACING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|(?<=^[-+])\s|^'")
"""Spaces between thousands or after a sign, and the mark of a number that is kept as text."""
_MISSING = re.compile(r"n/?a|null|none|missing|err(or)?|[-?.]+|#.+", re.I)
_MARKS = {".": "point", ",": "comma"}
_LARGEST = float(np.finfo(np.float32).max)


def _bare(cell: str) -> str:
    return _SPACING.sub("", cell.replace("\u2212", "-"))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NUMBER.fullmatch(_bare(cell)))


def is_missing(cell: str) -> bool:
    """Whether the cell stands for a value that is not there."""
    return bool(_MISSING.fullmatch(cell))


def rough_value(cell: str) -> float:
    """The cell's number, or NaN. It serves to tell what a column is, and is never a sample's."""
    try:
        return float(_bare(cell).replace(",", "."))
    except ValueError:
        return np.nan


def decimal_mark(cells: Iterable[tuple[int, str]], delimiter: str, title: str) -> str:
    """The mark of the first cell that can be read in only one way, as 1,234 cannot. Each cell
    comes with the number of its line."""
    doubt = None
    for line, cell in cells:
        if ("." not in cell and "," not in cell) or not is_number(cell):
            continue
        text = _bare(cell)
        last = max(".,", key=text.rfind)
        if text.count(last) > 1:
            return ".,".replace(last, "")
        is_doubtful = re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text)
        if not is_doubtful or (last == "." and delimiter != ";"):
            return last
        doubt = doubt or (line, cell)
    if doubt:
        raise EdgeqError(
            f"{title} has {doubt[1]!r} in line {doubt[0]}, which may have decimals or thousands. "
            "Save it with decimal points and no thousands separators."
        )
    return "."


def plain_numbers(cells: list[str], mark: str) -> NDArray[np.float64] | None:
    """The cells' numbers, quickly. None if any of them needs the care of `number_in`."""
    text = "\0".join(cells)
    if re.search(rf"[^-+0-9eE\0{mark}]", text):
        return None
    try:
        values = np.array(text.replace(mark, ".").split("\0"), np.float64)
    except ValueError:
        return None
    return values if (np.abs(values) <= _LARGEST).all() else None


def number_in(cell: str, mark: str) -> float:
    """Raises a ValueError whose text ends a sentence about the cell."""
    text, grouping = _bare(cell), ".,".replace(mark, "")
    whole = rf"(\d*|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)"
    if not is_number(cell):
        raise ValueError("is no number")
    if not re.search(r"\d", text):
        raise ValueError("is NaN or infinite")
    if not re.fullmatch(rf"[-+]?{whole}([{mark}]\d*)?(e[-+]?\d+)?", text, re.I):
        raise ValueError(f"does not have the decimal {_MARKS[mark]} of the other cells")
    if abs(value := float(text.replace(grouping, "").replace(mark, "."))) > _LARGEST:
        raise ValueError("is too large for a float")
    return value
