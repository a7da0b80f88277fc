"""The part that each column of a CSV file plays: a value, the label, a group, or none."""

import csv
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from edgeq.data import headings
from edgeq.data.cells import is_number, rough_value
from edgeq.data.sheet import Sheet
from edgeq.data.source import InputSpec
from edgeq.data.splits import split_in
from edgeq.errors import EdgeqError, some, warn
from edgeq.preprocessing import Preprocessing

_CLOCK = re.compile(r".*\d:\d\d.*|\d{1,4}([-/.])\d\d?\1\d{1,4}")


@dataclass(frozen=True)
class Roles:
    values: tuple[int, ...]
    label: int | None
    groups: tuple[int, ...]
    """No window spans a change in any of them. The first gives each sample's group."""
    split: int | None
    time: int | None
    """The column of times, if there is one that runs forward."""
    are_stated: bool
    """Whether the user or the model names the columns of the values."""
    targets: tuple[int, ...] = ()
    """The columns of the numbers to predict. They take the place of `label`."""

    @property
    def has_time(self) -> bool:
        return self.time is not None

    @property
    def textual(self) -> list[int]:
        return [i for i in (self.label, *self.groups, self.split) if i is not None]


def roles_in(
    sheet: Sheet,
    options: Preprocessing,
    stored: Preprocessing,
    spec: InputSpec | None,
    has_targets: bool = False,
) -> Roles:
    """`spec` is the model's, or None if one is yet to be made for the data."""
    targets = _target_columns(sheet, options, stored) if has_targets else []
    options = replace(options, label_column=None) if has_targets else options
    # A file that is to be predicted for may lack the labels and groups of the one trained on.
    for name in {options.label_column, options.group_column}:
        if name not in (None, stored.label_column, stored.group_column):
            _required(sheet, str(name))
    stated = _stated_values(sheet, options, is_stored=options.columns == stored.columns)
    free = [i for i in sheet.columns if i not in (stated or ()) and i not in targets]
    group = _find(sheet, options.group_column)
    label = _label_column(sheet, options, [] if has_targets else [i for i in free if i != group])
    free = [i for i in free if i not in (label, group)]
    groups = _named(sheet, headings.PERSON, free) + _named(sheet, headings.RECORDING, free)
    split, times = split_column(sheet), _time_columns(sheet, free)
    counters = times + _index_columns(sheet, free)
    if spec is None:  # no model says how many values there are, so an unknown name is no proof
        even = [i for i in (free[:1] if sheet.headings else free) if _counts_evenly(sheet, i)]
        counters += even
        times += [i for i in even if np.median(np.diff(_preview(sheet, i))) != 1]
    numeric = [i for i in free if any(map(is_number, sheet.preview_of(i)))]
    values = stated or [i for i in numeric if i not in counters and i not in groups]
    if spec is not None:
        values = _fitting(sheet, spec, options, values, [] if stated else numeric, counters)
    groups = [i for i in (group, *groups) if i is not None and i not in values]
    time = next((i for i in times if _runs_forward(sheet, i)), None)
    roles = Roles(tuple(values), label, tuple(groups), split, time, bool(stated), tuple(targets))
    if spec is not None or label is not None or has_targets:
        return roles
    return _with_words_as_labels(sheet, roles, [i for i in free if i not in numeric + counters])


def _target_columns(sheet: Sheet, options: Preprocessing, stored: Preprocessing) -> list[int]:
    """`label_column` may list several. A file that is to be predicted for may lack them all."""
    if (text := options.label_column) is None:
        return named if len(named := _named(sheet, headings.LABEL, sheet.columns)) == 1 else []
    names = [text] if _find(sheet, text) is not None else next(csv.reader([text]))
    if text == stored.label_column and all(_find(sheet, name) is None for name in names):
        return []
    return [_required(sheet, name) for name in names]


def split_column(sheet: Sheet) -> int | None:
    """The column that says which part of the data set each row is in."""
    named = _named(sheet, headings.SPLIT, sheet.columns)
    return next((i for i in named if all(map(split_in, sheet.preview_of(i)))), None)


def _named(sheet: Sheet, pattern: re.Pattern[str], among: list[int]) -> list[int]:
    return [i for i in among if sheet.headings and pattern.fullmatch(sheet.headings[i])]


def _find(sheet: Sheet, name: str | None) -> int | None:
    """A column by its name, or else by its number."""
    if name is None:
        return None
    names, wanted = sheet.headings or [], " ".join(name.split())
    found = [i for i, other in enumerate(names) if other == wanted]
    found = found or [i for i, other in enumerate(names) if other.casefold() == wanted.casefold()]
    if len(found) > 1:
        raise EdgeqError(f"{sheet.title} has several columns {name!r}. Rename all but one.")
    if not found and wanted.isdecimal() and len(wanted) < 9 and int(wanted) - 1 in sheet.columns:
        return int(wanted) - 1
    return found[0] if found else None


def _required(sheet: Sheet, name: str, is_stored: bool = False) -> int:
    if (column := _find(sheet, name)) is not None:
        return column
    known = some(map(sheet.name_of, sheet.columns))
    if is_stored:
        raise EdgeqError(
            f"{sheet.title} has no column {name!r}, which the model takes. Its columns are "
            f"{known}: give those that it is to take with --columns, in the model's order."
        )
    raise EdgeqError(
        f"{sheet.title} has no column {name!r}. Its columns are {known}: name one of those, or "
        "give its number."
    )


def _stated_values(sheet: Sheet, options: Preprocessing, is_stored: bool) -> list[int] | None:
    """The columns that the user or the model names. A model's names do not apply to a file
    without headings, which is taken to be in the model's order."""
    names = options.columns
    if is_stored and not sheet.headings and any(_find(sheet, name) is None for name in names):
        are_numbers = all(x.isdecimal() and int(x[:9]) <= sheet.width + 1 for x in names)
        if not are_numbers or sheet.width == len(names):
            return None
    columns: list[int] = []
    for name in names:
        span = re.fullmatch(r"(\d+)-(\d+)", name)
        if span and _find(sheet, name) is None:
            columns += range(_required(sheet, span[1]), _required(sheet, span[2]) + 1)
        else:
            columns.append(_required(sheet, name, is_stored))
    return columns or None


def _label_column(sheet: Sheet, options: Preprocessing, free: list[int]) -> int | None:
    """The one stated, the one that is named like it, or without headings the only one of words."""
    if (stated := _find(sheet, options.label_column)) is not None:
        return stated
    found = _named(sheet, headings.LABEL, free) if sheet.headings else _of_words(sheet, free)
    return found[0] if len(found) == 1 else None


def _of_words(sheet: Sheet, among: list[int]) -> list[int]:
    def is_word(cell: str) -> bool:
        return cell[:1].isalpha() and not is_number(cell)

    return [i for i in among if all(map(is_word, sheet.preview_of(i)))]


def _with_words_as_labels(sheet: Sheet, roles: Roles, textual: list[int]) -> Roles:
    """With no model, the only column of recurring words is the labels, whatever its heading."""
    if len(named := _named(sheet, headings.LABEL, sheet.columns)) > 1:
        raise EdgeqError(
            f"{sheet.title} has the columns {some(map(sheet.name_of, named))}, and any of them may "
            "be the labels. Name one with --label-column, and the values with --columns."
        )
    words = _of_words(sheet, [i for i in textual if i not in roles.textual])
    words = [i for i in words if len(set(cells := sheet.preview_of(i))) < len(cells)]
    return replace(roles, label=words[0]) if len(words) == 1 else roles


def _preview(sheet: Sheet, column: int) -> list[float]:
    return [rough_value(cell) for cell in sheet.preview_of(column)]


def _rises(sheet: Sheet, column: int) -> bool:
    """Whether nearly every value exceeds the one before. A clock may start again now and then."""
    steps = np.diff(_preview(sheet, column))
    return bool((steps > 0).sum() >= 0.7 * len(steps))


def _runs_forward(sheet: Sheet, column: int) -> bool:
    """Whether a column of times is in order, as a log's is and a table's dates need not be."""
    cells, numbers = np.array(sheet.preview_of(column)), np.array(_preview(sheet, column))
    times = cells if np.isnan(numbers).any() else numbers
    return bool(10 * (times[1:] < times[:-1]).sum() <= len(times) and (times != times[0]).any())


def _counts_evenly(sheet: Sheet, column: int) -> bool:
    steps = np.diff(_preview(sheet, column))
    if len(steps) < 15 or not (usual := np.median(steps)) > 0:
        return False
    return bool((np.abs(steps - usual) <= usual / 4).mean() >= 0.9)


def _time_columns(sheet: Sheet, free: list[int]) -> list[int]:
    """A heading such as T may be a temperature's. It is a time's only if no other column is, and
    its values rise as a clock's do."""
    clocks = [i for i in free if all(map(_CLOCK.fullmatch, sheet.preview_of(i)))]
    times = sorted({*clocks, *_named(sheet, headings.TIME, free)})
    for i in _named(sheet, headings.MAYBE_TIME, free):
        if i in times or not _rises(sheet, i):
            continue
        if len(name := sheet.name_of(i)) > 1:
            is_time = not times or _counts_evenly(sheet, i)
        else:
            is_first = not times and not any(_rises(sheet, j) for j in free if j < i)
            is_time = is_first and (name == "t" or (name == "T" and _preview(sheet, i)[0] == 0))
        if is_time:
            times.append(i)
    return times


def _index_columns(sheet: Sheet, free: list[int]) -> list[int]:
    """A heading such as "index" may be a finger's, and "id" a motor current's, so the values
    decide too."""
    found, named = _named(sheet, headings.UNNAMED, free), _named(sheet, headings.INDEX, free)
    for i in named + _named(sheet, headings.MAYBE_INDEX, free):
        values = np.array(_preview(sheet, i))
        if not np.array_equal(values, np.rint(values), equal_nan=True):
            continue
        is_steady = (values[1:] >= values[:-1]).all()
        if _rises(sheet, i) or (i in named and (i == free[0] or is_steady)):
            found.append(i)
    return found


def _fitting(
    sheet: Sheet,
    spec: InputSpec,
    options: Preprocessing,
    values: list[int],
    numeric: list[int],
    counters: list[int],
) -> list[int]:
    """`values` if the model takes that many. Otherwise, the `numeric` columns that only look like
    counters or groups are taken too, if that makes the number right."""
    size = math.prod(spec.shape)
    counts = {size, *log_widths(spec)}
    is_flat_log = len(spec.shape) == 1 and options.window_step and size % max(len(values), 1) == 0
    if len(numeric) != size or len(values) in counts:
        if len(values) in counts or (values and is_flat_log):
            return values
        numeric = [i for i in numeric if i not in counters]
    if len(numeric) in counts:
        names = some(sheet.name_of(i) for i in numeric if i not in values)
        warn(
            f"{sheet.title} has enough columns for the model only with {names}, which may be a "
            "time, an index or a group. If the model does take that, say so with --columns."
        )
        return numeric
    log = "".join(f", or {count} for each row of a sensor log" for count in log_widths(spec)[:1])
    raise EdgeqError(
        f"{sheet.title} has {len(values):,} columns of values "
        f"({some(map(sheet.name_of, values), 8)}), and the model takes {size:,} for each sample"
        f"{log}. Name the labels' column with --label-column, and the values' with --columns."
    )


def log_widths(spec: InputSpec) -> list[int]:
    """The numbers of sensor channels that the model could be for, the likelier first."""
    sides = [size for size in spec.shape if size > 1]
    if len(sides) == 2 and not spec.shows_layout:
        return sorted(sides)
    if len(sides) == 2:
        return [min(sides)] if spec.last_shape[-1] == 1 else [spec.last_shape[-1], min(sides)]
    return [1] if len(sides) == 1 < len(spec.shape) else []
