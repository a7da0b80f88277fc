"""Output for a person at a terminal, or as JSON. Users' names are always printed as plain text."""

import dataclasses
import json
import logging
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from edgeq.errors import printable
from edgeq.files import DEFAULT_FOLDER

Result = TypeVar("Result")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for line in record.getMessage().split("\n"):
            print(printable(line), file=sys.stderr)


NOTES = _Notes()
"""Prints what `inform` logs on stderr, which leaves stdout to the result."""


def show(result: Result, as_json: bool, printer: Callable[[Result], None]) -> None:
    if as_json:
        print(json.dumps(result, default=_as_json))
    else:
        printer(result)


def _as_json(value: Any) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist() if hasattr(value, "tolist") else str(value)


def say(text: str) -> None:
    print(printable(text))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int) -> None:
    """The first `text_columns` are aligned left. Only the first column is ever folded."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for i, heading in enumerate(headings):
        grid.add_column(
            Text(printable(heading)),
            justify="left" if i < text_columns else "right",
            overflow="fold",
            no_wrap=i > 0,
        )
    for row in rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row)
        grid.add_row(*(Text(printable(cell)) for cell in cells))
    Console(width=None if sys.stdout.isatty() else 250).print(grid)
    print()


def folder_argument(folder: Path | None) -> str:
    """The folder in a suggested command: nothing for the default one, and any other quoted."""
    return "" if folder in (None, DEFAULT_FOLDER) else f" {shlex.quote(str(folder))}"


def layer_name(number: int | None, name: str) -> str:
    """A table's first cell. Only layers with weights have a number."""
    return f"{number or '':>2} {name}"


def sides(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes))


def class_name(classes: Sequence[str] | None, number: int) -> str:
    return f"{number} {classes[number]}" if classes else str(number)


def announced(model: Path | None) -> Path | None:
    if model is None:
        print("No MODEL given: using the bundled Fashion-MNIST example.", file=sys.stderr)
    return model


@contextmanager
def progress_bar(title: str = "Running") -> Iterator[Callable[[int, int], None]]:
    """Shows a bar, on a terminal only."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
