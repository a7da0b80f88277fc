"""The numbers and the texts in a CSV file's columns."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.cells import decimal_mark, number_in, plain_numbers
from edgeq.data.sheet import Row, Sheet
from edgeq.errors import EdgeqError, warn

_CELLS_AT_ONCE = 2**16
_FEWEST_SUMMED = 2
_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average|avg):?", re.I)


def contents_of(
    sheet: Sheet, numeric: Sequence[int], textual: Sequence[int]
) -> tuple[NDArray[np.float32], dict[int, NDArray[Any]]]:
    """The numbers of some columns as (row, column), and the text of each of some others."""
    left_out: list[int] = []
    rows, mark, last, count = sheet.rows(left_out), None, (0, list[str]()), 0
    values, texts = bytearray(), {i: list[NDArray[Any]]() for i in textual}
    while part := list(islice(rows, _CELLS_AT_ONCE // sheet.width + 1)):
        cells = [row[i] for _, row in part for i in numeric]
        if mark is None and re.search("[.,]", "".join(cells)):
            every = ((line, row[i]) for line, row in sheet.rows([]) for i in numeric)
            mark = decimal_mark(every, sheet.delimiter, sheet.title)
        numbers = plain_numbers(cells, mark or ".")
        if numbers is None:
            numbers = np.array([_number(sheet, x, i, mark or ".") for x in part for i in numeric])
        values += numbers.astype(np.float32).tobytes()
        for i, parts in texts.items():
            parts.append(np.array([row[i] for _, row in part]))
        last, count = part[-1], count + len(part)
    if count > _FEWEST_SUMMED:
        _refuse_summary(sheet, last)
    if left_out:
        warn(
            f"{sheet.title} has {len(left_out):,} line(s) of numbers that are commented out or "
            f"lie above the data, the first in line {left_out[0]}. They are left out."
        )
    table = np.frombuffer(values, np.float32).reshape(count, len(numeric))
    return table, {i: np.concatenate(parts) for i, parts in texts.items()}


def _number(sheet: Sheet, row: Row, column: int, mark: str) -> float:
    line, cell = row[0], row[1][column]
    try:
        return number_in(cell, mark)
    except ValueError as problem:
        raise EdgeqError(
            f"{sheet.title} has {repr(cell[:40]) if cell else 'an empty cell'} in line {line}, "
            f"column {sheet.name_of(column)!r}, which {problem}. Correct or remove that line."
        ) from None


def _refuse_summary(sheet: Sheet, last: Row) -> None:
    for word in filter(_SUMMARY.fullmatch, last[1]):
        if not any(word in line for line in sheet.lines[sheet.first_line - 1 : last[0] - 1]):
            raise EdgeqError(
                f"{sheet.title} ends with {word!r} in line {last[0]}, which looks like a "
                "summary and not like a sample. Remove that line."
            )
