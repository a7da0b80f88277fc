"""Samples from CSV files: one in each row, or windows cut from a sensor log."""

import csv
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.columns import Roles, roles_in
from edgeq.data.contents import contents_of
from edgeq.data.folders import Listing
from edgeq.data.labels import Labels, in_one_spelling
from edgeq.data.logs import Runs, log_source
from edgeq.data.sheet import Sheet
from edgeq.data.source import Answers, Discovery, Indices, InputSpec, Kind, Source
from edgeq.data.splits import chosen_part
from edgeq.errors import EdgeqError, some, warn
from edgeq.preprocessing import CHANNELS_FIRST, Preprocessing

_FEWEST_PIXELS = 64
"""A row of small whole numbers is taken for 8-bit data by a new model if it is this long."""


@dataclass(frozen=True)
class _Table:
    """The rows of all the files, one after another."""

    values: NDArray[np.float32]
    labels: Labels | None
    groups: Labels | None
    files: Indices
    """The number of each row's file."""
    runs: Runs


class TableReader:
    """Reads one CSV file, or a folder of them with the same columns."""

    def __init__(
        self,
        given: Path | Listing,
        title: str,
        split: str | None,
        read: Callable[[Path, str], Sheet],
        answers: Answers,
    ) -> None:
        self._title, self._split, self._has_targets = title, split, answers == "numbers"
        self._listing = given if isinstance(given, Listing) else None
        if isinstance(given, Listing):
            paths = [given.folder / name for name in given.names]
            self._sheets = [read(path, f"The file {path}") for path in paths]
        else:
            self._sheets = [read(given, title)]
        self._tables: dict[tuple[Roles, ...], _Table] = {}
        self._discovered: tuple[Roles, ...] | None = None

    def discover(self, options: Preprocessing, window: int | None) -> Discovery:
        sheet, roles = self._sheets[0], self._roles(options, Preprocessing(), None)
        table, first, self._discovered = self._table(roles), roles[0], roles
        width, notes = len(first.values), []
        if window is None and self._has_targets:
            window = None if options.window_step else self._window_for_targets(first)
        if window is None:
            is_log = bool(options.window_step) or table.runs.are_a_log(first.has_time, self._title)
            window = table.runs.usual_window() if is_log else 1
            if is_log:
                notes.append("the window's length is a default (--window sets it)")
        if window > 1 and not first.are_stated:
            for column, values in zip(first.values, table.values.T, strict=True):
                if table.runs.are_told_by(values):
                    warn(
                        f"{self._title} has the column {sheet.name_of(column)!r}, which is "
                        "constant in each run. If it is no sensor's, name it with --group-column."
                    )
        options = replace(
            options,
            is_channels_last=window > 1,
            columns=_headings(sheet, first.values) or _numbers(first.values),
            label_column=self._label_column(first),
        )
        return Discovery((window, width) if window > 1 else (width,), options, tuple(notes))

    def _window_for_targets(self, roles: Roles) -> int:
        """Labels that change at every row do not show whether the rows are a log."""
        if roles.has_time or self._listing:
            raise EdgeqError(
                f"{self._title} may be a sensor log, or a table. Give --window 1 if each row is a "
                "sample, or else the number of rows in a window."
            )
        return 1

    def _label_column(self, roles: Roles) -> str | None:
        sheet = self._sheets[0]
        if roles.targets:
            return as_one_cell([sheet.name_of(i) for i in roles.targets])
        return None if roles.label is None else sheet.name_of(roles.label)

    def source(self, spec: InputSpec, options: Preprocessing) -> Source:
        roles = self._discovered or self._roles(options, spec.stored or Preprocessing(), spec)
        table, sheet, first = self._table(roles), self._sheets[0], roles[0]
        values, width = table.values, len(first.values)
        if width == math.prod(spec.shape):
            may_be_bytes = not self._discovered or width >= _FEWEST_PIXELS
            source = Source(
                Kind.TABLE,
                len(values),
                lambda indices: _from_rows(values[indices], spec, options),
                _raw_type(values, may_be_bytes),
            )
            rows = np.arange(len(values))
        else:
            source = log_source(values, table.runs, spec, options.window_step, self._title)
            source = replace(source, raw_type=_raw_type(values, False))
            rows = source.windows.start if source.windows else np.arange(0)
        labels, groups = (x and x.subset(rows) for x in (table.labels, table.groups))
        if first.targets and table.labels and source.windows:
            labels = table.labels.subset(rows + source.windows.length - 1)
        listing, stated = self._listing, _numbers(first.values) if first.are_stated else ()
        return replace(
            source,
            labels=labels,
            groups=groups,
            names=tuple(listing.names[i] for i in table.files[rows]) if listing else None,
            columns=_headings(sheet, first.values) or stated,
            target_columns=tuple(map(sheet.name_of, first.targets)),
            notes=(*source.notes, *self._notes(first)),
        )

    def _notes(self, roles: Roles) -> list[str]:
        sheet = self._sheets[0]

        def listed(columns: list[int]) -> str:
            return some(map(sheet.name_of, columns), 8) if sheet.headings else _spans(columns)

        notes = [f"from {len(self._sheets):,} files"] if self._listing else []
        notes.append(f"columns {listed(list(roles.values))}")
        if not sheet.headings:
            notes[-1] += " (there are no headings)"
        if unused := sorted(set(sheet.columns) - {*roles.values, *roles.textual, *roles.targets}):
            notes.append(f"left out: {listed(unused)}")
        if roles.split is not None and self._split is None:
            notes.append(f"all parts in {listed([roles.split])} (--split picks one)")
        return notes

    def _roles(
        self, options: Preprocessing, stored: Preprocessing, spec: InputSpec | None
    ) -> tuple[Roles, ...]:
        """The roles in each file. The first file decides what the others must have."""
        sheet = self._sheets[0]
        first = roles_in(sheet, options, stored, spec, self._has_targets)
        if not first.values:
            raise EdgeqError(f"{sheet.title} has no columns of values. Name them with --columns.")
        label, names = self._label_column(first), _headings(sheet, first.values)
        options, roles = replace(options, columns=names, label_column=label), [first]
        for other in self._sheets[1:]:
            if (other.headings, other.columns) == (sheet.headings, sheet.columns):
                roles.append(first)
                continue
            own = (
                roles_in(other, options, Preprocessing(), spec, self._has_targets)
                if names
                else None
            )
            if own is None or not other.headings or len(own.textual) != len(first.textual):
                raise EdgeqError(
                    f"{other.title} has other columns than t{sheet.title[1:]}. Give every file the "
                    "same headings, or move that one out of the folder."
                )
            roles.append(own)
        return tuple(roles)

    def _table(self, roles: tuple[Roles, ...]) -> _Table:
        if roles not in self._tables:
            self._tables = {roles: self._read(roles)}
        return self._tables[roles]

    def _read(self, roles: tuple[Roles, ...]) -> _Table:
        sheet, first, listing = self._sheets[0], roles[0], self._listing
        parts = [
            contents_of(x, r.values + r.targets, r.textual)
            for x, r in zip(self._sheets, roles, strict=True)
        ]
        values = np.concatenate([numbers for numbers, _ in parts])
        files = np.repeat(np.arange(len(parts)), [len(numbers) for numbers, _ in parts])
        texts = {
            column: np.concatenate([x[1][r.textual[k]] for x, r in zip(parts, roles, strict=True)])
            for k, column in enumerate(first.textual)
        }
        if first.label is not None:
            texts[first.label] = in_one_spelling(texts[first.label], self._title)
        places = np.arange(len(values))
        if self._split is not None:
            cells = np.array([]) if first.split is None else texts[first.split]
            part = chosen_part(np.unique(cells).tolist(), self._split, self._title)
            places = np.flatnonzero(cells == part)
            values, files = values[places], files[places]
            texts = {column: cells[places] for column, cells in texts.items()}

        def from_column(column: int) -> Labels:
            return Labels(texts[column], f"the column {sheet.name_of(column)!r}")

        labels = None if first.label is None else from_column(first.label)
        if labels is None and listing and listing.labels:
            labels = listing.labels.subset(files)
        groups = from_column(first.groups[0]) if first.groups else None
        if groups is None and len(parts) > 1:
            groups = Labels(files, "the files")
        # A run also ends where rows of another part were taken out.
        keys = [files, places - np.arange(len(places)), *texts.values()]
        runs = Runs.of(keys, labels, is_by_file=len(parts) > 1 and first.label is None)
        values, targets = np.split(values, [len(first.values)], axis=1)
        if first.targets:
            labels = Labels(targets, f"the column(s) {some(map(sheet.name_of, first.targets))}")
        return _Table(values, labels, groups, files, runs)


def _headings(sheet: Sheet, columns: tuple[int, ...]) -> tuple[str, ...]:
    """The names by which a later file's columns are found. There are none if any is not unique."""
    names = sheet.headings or []
    if not names or len({names[i] for i in columns} - {""}) < len(set(columns)):
        return ()
    others = {names[i] for i in set(range(len(names))) - set(columns)}
    return tuple(names[i] for i in columns) if others.isdisjoint(names[i] for i in columns) else ()


def as_one_cell(names: Sequence[str]) -> str:
    """The names with commas between them, as --label-column takes several."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(names)
    return line.getvalue()


def _numbers(columns: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(str(column + 1) for column in columns)


def _spans(columns: list[int]) -> str:
    """Columns by their numbers from 1, as in "2-5, 7"."""
    runs = np.split(np.add(columns, 1), np.flatnonzero(np.diff(columns) != 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _from_rows(rows: NDArray[Any], spec: InputSpec, options: Preprocessing) -> NDArray[Any]:
    if options.layout is None:
        return rows.reshape(-1, *spec.shape)
    return spec.from_first(rows) if options.layout == CHANNELS_FIRST else spec.from_last(rows)


def _raw_type(values: NDArray[np.float32], may_be_bytes: bool) -> str:
    if (values != np.rint(values)).any():
        return "float32"
    low, high = values.min(), values.max()
    types = ["uint8", "int16", "uint16"] if may_be_bytes else ["int16", "uint16"]
    return next((x for x in types if np.iinfo(x).min <= low and high <= np.iinfo(x).max), "int32")
