"""A CSV file as spreadsheets and loggers save it, and where its headings and its data lie."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from edgeq.data.cells import is_missing, is_number
from edgeq.data.headings import is_heading
from edgeq.data.lines import lines_of
from edgeq.errors import EdgeqError

_DELIMITERS = "\t;|, "
_PREVIEW_ROWS = 200
_COMMENT = re.compile(r"#(?!N/?[AV]|[A-Z/0]+[!?]|#{2,}$)")
"""A spreadsheet's errors, such as #DIV/0!, begin as a comment does."""

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _has_numbers(cells: list[str], columns: Sequence[int]) -> bool:
    return all(i < len(cells) and is_number(cells[i]) for i in columns)


@dataclass(frozen=True)
class Sheet:
    """Titles, comments and blank rows are left out, and so are columns that hold nothing."""

    title: str
    lines: list[str]
    delimiter: str
    header: bool | None
    """Whether a first row of numbers is the headings, if the user has said."""
    expected: tuple[str, ...]
    """The columns that the model or the user names."""

    @classmethod
    def read(
        cls, path: Path, title: str, header: bool | None, expected: tuple[str, ...] = ()
    ) -> "Sheet":
        lines = lines_of(path, title)
        if stated := re.fullmatch(r'"?sep=(.)"?\1*', lines[0]):
            sheet = cls(title, ["", *lines[1:]], stated[1], header, expected)
        else:
            sheets = (cls(title, lines, mark, header, expected) for mark in _DELIMITERS)
            sheet = max(sheets, key=cls._plausibility)
        if not sheet._numeric or not sheet._body:
            raise EdgeqError(f"{title} has no rows of numbers. Give at least one sample.")
        return sheet

    def _cells(self, is_strict: bool) -> Iterator[Row]:
        """Raises a csv.Error whose text is the number of a line that is not valid. If `is_strict`,
        that includes one whose quote takes in the rows below."""
        lines = (x.replace('"', "") if x[:1] == "#" and x.count('"') % 2 else x for x in self.lines)
        if self.delimiter != ";":  # some loggers end each line with a semicolon
            lines = (line.rstrip("; ") for line in lines)
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader, number = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True), 1
        try:
            for cells in reader:
                if reader.line_num > number and is_strict and self._holds_a_row(cells):
                    raise csv.Error
                cells = list(map(str.strip, cells))
                if any(cells):
                    yield number, cells
                number = reader.line_num + 1
        except csv.Error:
            raise csv.Error(number) from None

    def _holds_a_row(self, cells: list[str]) -> bool:
        pieces = (cell.split(self.delimiter) for cell in cells)
        return any(len(x) >= max(self.width, 2) and any(map(is_number, x)) for x in pieces)

    @cached_property
    def _preview(self) -> list[Row]:
        rows: list[Row] = []
        with suppress(csv.Error):  # The delimiter may be wrong. If it is chosen, `rows` refuses.
            for row in islice(self._cells(is_strict=False), _PREVIEW_ROWS):
                rows.append(row)
        return rows

    def _plausibility(self) -> float:
        """The share of cells that are numbers, where this delimiter cuts the rows at all. A comma
        also cuts decimals, so the others go first when they do nearly as well."""
        rows = [cells for _, cells in self._preview if re.search(r"\d", "".join(cells))]
        rows = ([cells for cells in rows if not _COMMENT.match(cells[0])] or rows)[-20:]
        if not any(is_number(cell) for row in rows[-3:] for cell in row):  # it cuts only titles
            return 0
        rows = [row for row in rows if any(map(is_number, row))]
        cells = [cell for row in rows for cell in row if cell]
        if len(cells) <= len(rows):
            return 0.02 if self.delimiter == ";" else 0.01
        return sum(map(is_number, cells)) / len(cells) + 0.3 * (self.delimiter in "\t;|")

    @cached_property
    def _numeric(self) -> list[int]:
        """The columns that hold numbers in the usual row."""
        plain, hashed = Counter[tuple[int, ...]](), Counter[tuple[int, ...]]()
        for _, cells in reversed(self._preview):
            if columns := tuple(i for i, cell in enumerate(cells) if is_number(cell)):
                (hashed if _COMMENT.match(cells[0]) else plain)[columns] += len(columns)
        return [i for columns, _ in (plain or hashed).most_common(1) for i in columns]

    @cached_property
    def _usual(self) -> list[Row]:
        """The preview's rows that have all of those numbers."""
        rows = [row for row in self._preview if _has_numbers(row[1], self._numeric)]
        return [row for row in rows if not _COMMENT.match(row[1][0])] or rows

    @cached_property
    def _first_cells(self) -> set[str]:
        return {cells[0] for _, cells in self._usual}

    def _looks_like_data(self, cells: list[str]) -> bool:
        """Whether a row that begins with # has the width and the numbers of the others."""
        width = len(self._usual[-1][1])
        bare = [cells[0].lstrip("# "), *cells[1:]]
        if len(cells) != width or not _has_numbers(bare, [i for i in self._numeric if i]):
            return False
        return 0 not in self._numeric or is_number(bare[0]) or (width > 1 and cells[0] == "#")

    def _is_comment(self, cells: list[str]) -> bool:
        """A row that begins with # is data where that is a name or a label, as "#1" among words."""
        if not cells[0].startswith("#") or not _COMMENT.match(cells[0]):
            return False
        if not self._looks_like_data(cells):
            return True
        others = self._first_cells
        if cells[0] == "#" or cells[0] in others:
            return False
        are_numbers = all(re.match(r"[-+.,]?\d", other) for other in others)
        return are_numbers or cells[0][1].isspace() or cells[0].lstrip("#") in others

    def _is_damaged_data(self, cells: list[str]) -> bool:
        """Whether a row above the usual ones is one of them, with values that are wrong."""
        values = [cells[i] for i in self._numeric if i < len(cells) and cells[i]]
        if any(map(is_number, values)):
            return True
        if set(values) - {"-"}:  # a row of units has dashes
            return all(map(is_missing, values))
        return any(x and x in row[i : i + 1] for _, row in self._usual for i, x in enumerate(cells))

    def _has_gaps(self, cells: list[str]) -> bool:
        """Whether a row is of full width, with a number or nothing wherever numbers are due."""
        last = self._numeric[-1]
        return len(cells) > last and _has_numbers(cells, [i for i in self._numeric if cells[i]])

    @cached_property
    def _body(self) -> list[Row]:
        """The preview's rows of data."""
        rows = [row for row in self._preview if not self._is_comment(row[1])]
        usual = _filled(self._usual[-1][1])
        first = top = next(i for i, row in enumerate(rows) if _has_numbers(row[1], self._numeric))
        while top and self._is_damaged_data(rows[top - 1][1]):
            top -= 1
        if top and _filled(rows[top - 1][1]) >= usual:  # those are the headings
            return rows[top:]
        for _, cells in reversed(rows[top:first]):
            if 3 * _filled(cells) <= 2 * usual and not self._has_gaps(cells):
                break
            first -= 1
        above = [cells for number, cells in self._preview if number < rows[first][0]]
        if any(_filled(cells) == usual and not any(map(is_number, cells)) for cells in above):
            return rows[first:]
        return rows[first + self._starts_with_headings(rows[first:]) :]

    def _starts_with_headings(self, rows: list[Row]) -> bool:
        if self.header is not None:
            return self.header
        first = rows[0][1]
        places = {str(i + 1) for i in range(len(first))}
        if set(self.expected) <= set(first) and not set(self.expected) <= places:
            return True
        rest = [cells for _, cells in rows[1:] if cells != first]
        if (verdict := is_heading(first, rest, self._numeric)) is None:
            raise EdgeqError(
                f"{self.title} has numbers in line {rows[0][0]} that are unlike those below, and "
                "may be the columns' names. Give --header if they are, or else --no-header."
            )
        return verdict

    @cached_property
    def width(self) -> int:
        widths = Counter(len(cells) for _, cells in self._body)
        return max(widths, key=lambda width: (widths[width], width))

    @property
    def first_line(self) -> int:
        """The number of the line in which the data starts."""
        return self._body[0][0]

    @cached_property
    def _above(self) -> list[Row]:
        return [row for row in self._preview if row[0] < self.first_line]

    @cached_property
    def headings(self) -> list[str] | None:
        """The fullest row above the data, if it names most of the columns. Among equals, comments
        come last, and then rows that a blank line parts from the data."""

        def merit(row: Row) -> tuple[int, bool, bool]:
            is_near = all(map(str.strip, self.lines[row[0] : self.first_line - 1]))
            return _filled(row[1]), not _COMMENT.match(row[1][0]), is_near

        fitting = [row for row in self._above if not any(row[1][self.width + 1 :])]
        fitting = [row for row in fitting if not self._is_cut(row[1])]
        _, fullest = max(fitting, key=merit, default=(0, []))
        if 2 * _filled(fullest) <= len(self._in_use):
            return None
        if self.delimiter == " " and fullest[0] == "#":
            fullest = fullest[1:]
        names = [fullest[0].lstrip("# "), *fullest[1:]]
        if _filled(names) == self.width - 1 == len(names) and self._has_row_names():
            names = ["", *names]
        return [" ".join(name.split()) for name in (names + [""] * self.width)[: self.width]]

    def _is_cut(self, cells: list[str]) -> bool:
        """Whether a row above the data is the end of one, as a capture of a serial port starts."""
        known = {cell for _, row in self._body for cell in row}
        is_data = any(map(is_number, cells)) and all(is_number(x) or x in known for x in cells if x)
        return is_data and len(cells) < self.width

    def _has_row_names(self) -> bool:
        """R writes a first column of row numbers, and no heading for it."""
        cells = self.preview_of(0)
        is_numbered = cells == [str(i + 1) for i in range(len(cells))] and len(cells) > 1
        return is_numbered and self.width - 1 in self._in_use

    @cached_property
    def _in_use(self) -> list[int]:
        return [i for i in range(self.width) if any(self.preview_of(i))]

    @cached_property
    def columns(self) -> list[int]:
        named = {i for i, name in enumerate(self.headings or []) if name}
        return sorted(named.union(self._in_use))

    def name_of(self, column: int) -> str:
        return (self.headings[column] if self.headings else "") or str(column + 1)

    def preview_of(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self._body if column < len(cells)]

    def rows(self, left_out: list[int]) -> Iterator[Row]:
        """The rows of data. A heading that comes again, as in joined files, is passed over.
        `left_out` gets the lines that are passed over although they look like data."""
        first, needed, width = self.first_line, self._in_use[-1] + 1, self.width
        above = [cells for _, cells in self._above]
        try:
            for number, cells in self._cells(is_strict=True):
                if self._is_comment(cells):
                    if self._looks_like_data(cells) and (number > first or len(above) > 1):
                        left_out.append(number)
                elif number < first:
                    if self._is_cut(cells):
                        left_out.append(number)
                elif cells not in above:
                    if len(cells) < needed or any(cells[width:]):
                        raise EdgeqError(
                            f"{self.title} has {len(cells)} cells in line {number}, and {width} in "
                            "most others. Complete or remove that line."
                        )
                    yield number, cells + [""] * (width - len(cells))
        except csv.Error as error:
            raise EdgeqError(
                f"{self.title} is not valid CSV at line {error}. Look for a quote that is never "
                "closed."
            ) from None
