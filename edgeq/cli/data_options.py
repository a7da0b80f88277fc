"""The options that say how to read data, for every command that takes some."""

import csv
from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.errors import EdgeqError


def listed_names(text: str | None) -> list[str] | None:
    """Names with commas between them. One that has a comma itself stands in double quotes."""
    if text is None:
        return None
    rows = csv.reader([text.replace("\r", " ").replace("\n", " ")], skipinitialspace=True)
    return [name.strip() for name in next(rows) or [""]]


def listed_numbers(option: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is not a number, or numbers with commas between them.", param_hint=option
        ) from None


class DataOptions:
    """A group of options: see `with_groups`."""

    def __init__(
        self,
        labels: Annotated[
            Path | None, typer.Option(metavar="FILE", help="Labels, as a NumPy, IDX or text file.")
        ] = None,
        split: Annotated[
            str | None, typer.Option(metavar="NAME", help="A part of the data, such as test.")
        ] = None,
        classes: Annotated[
            str | None, typer.Option(metavar="A,B,...", help="Class names, in the scores' order.")
        ] = None,
        mean: Annotated[
            str | None,
            typer.Option(metavar="M,...", help="The model takes (raw - mean) / std. [default: 0]"),
        ] = None,
        std: Annotated[
            str | None,
            typer.Option(metavar="S,...", help="One std, or one for each channel, as in 255."),
        ] = None,
        raw_type: Annotated[
            str | None,
            typer.Option(
                metavar="TYPE", help="What a board takes: uint8, int8, uint16, int16 or float32."
            ),
        ] = None,
        layout: Annotated[
            str | None,
            typer.Option(
                metavar="ORDER", help="Raw data's order: channels-first or channels-last."
            ),
        ] = None,
        resize: Annotated[
            str | None,
            typer.Option(metavar="HOW", help="How pictures are fitted: stretch or crop."),
        ] = None,
        color: Annotated[
            str | None, typer.Option(metavar="ORDER", help="The model's channels: rgb or bgr.")
        ] = None,
        columns: Annotated[
            str | None, typer.Option(metavar="A,B,...", help="CSV columns, by name or number.")
        ] = None,
        header: Annotated[
            bool | None,
            typer.Option(
                "--header/--no-header", help="Whether a first CSV row of numbers names the columns."
            ),
        ] = None,
        label_column: Annotated[
            str | None, typer.Option(metavar="NAME", help="The CSV column of the labels.")
        ] = None,
        group_column: Annotated[
            str | None,
            typer.Option(metavar="NAME", help="The CSV column of the person or recording."),
        ] = None,
        window_step: Annotated[
            int | None,
            typer.Option(metavar="ROWS", help="Rows from one window of a log to the next."),
        ] = None,
        sample_rate: Annotated[
            int | None, typer.Option(metavar="HZ", help="The rate that the model takes sound at.")
        ] = None,
    ) -> None:
        self._stated = {
            "labels": labels,
            "split": split,
            "classes": listed_names(classes),
            "mean": listed_numbers("--mean", mean),
            "std": listed_numbers("--std", std),
            "raw_type": raw_type,
            "layout": layout,
            "resize": resize,
            "color": color,
            "columns": listed_names(columns),
            "header": header,
            "label_column": label_column,
            "group_column": group_column,
            "window_step": window_step,
            "sample_rate": sample_rate,
        }

    def of(self, source: Path | None) -> "edgeq.Data | None":
        given = {name: value for name, value in self._stated.items() if value is not None}
        if source is None and given:
            option = next(iter(given)).replace("_", "-")
            raise EdgeqError(f"--{option} says how to read data, and there is none. Give some.")
        return None if source is None else edgeq.Data(source, **given)  # type: ignore[arg-type]
