"""The rate of a sensor log, from its column of times."""

import re

import numpy as np

from edgeq.data.cells import rough_value
from edgeq.data.sheet import Sheet
from edgeq.errors import warn

_UNITS = {
    "ms|msecs?|millis|milliseconds": 1e-3,
    "[uµμ]s|micros|microseconds": 1e-6,
    "ns|nanos|nanoseconds": 1e-9,
    "s|secs?|seconds?": 1.0,
    "min": 60.0,
    "h": 3600.0,
}
_GUESSES = (1, "seconds", 1.0), (1000, "milliseconds", 1e-3), (10**6, "microseconds", 1e-6)
"""The unit of a column that names none, for steps below each bound."""
_TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")


def rate_of(sheet: Sheet, column: int) -> float | None:
    """The rows in a second. Gaps, and a clock that starts again, are left out."""
    cells = [row[column] for _, row in sheet.rows([])]
    is_clock = bool(_TIME_OF_DAY.search(cells[0]))
    steps = np.diff([*map(_seconds_of_day if is_clock else rough_value, cells)])
    if not (steps > 0).any():
        return None
    step = float(steps[(steps >= 0) & (steps <= 4 * np.median(steps[steps > 0]))].mean())
    return 1 / (step * (1 if is_clock else _unit(sheet, column, step)))


def _seconds_of_day(cell: str) -> float:
    if not (found := _TIME_OF_DAY.search(cell)):
        return np.nan
    return 3600 * int(found[1] or 0) + 60 * int(found[2]) + rough_value(found[3])


def _unit(sheet: Sheet, column: int, step: float) -> float:
    name = sheet.name_of(column)
    for pattern, seconds in _UNITS.items():
        if re.fullmatch(rf"(.*[\W_]|time|timestamp|t)?({pattern})\W*", name, re.I):
            return seconds
    _, unit, seconds = next((x for x in _GUESSES if step < x[0]), (0, "nanoseconds", 1e-9))
    warn(
        f"{sheet.title} gives no unit for {name!r}. It is taken for {unit}, which makes "
        f"{1 / (step * seconds):.4g} rows a second. If that is wrong, give --rate."
    )
    return seconds
