"""`edgeq tune`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import edgeq
from edgeq.cli.options import BoardOption, Json, ModelArgument, Port
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import layer_name, progress_bar, say, show, table
from edgeq.files import DEFAULT_TUNING


def command(
    board: BoardOption,
    model: ModelArgument = None,
    port: Port = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="The file to add to.")
    ] = DEFAULT_TUNING,
    merge: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Take in another tuning file.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Drop the file's entries.")] = False,
    everything: Annotated[
        bool, typer.Option("--everything", help="Also measure variants that look slow.")
    ] = False,
    as_json: Json = False,
    *,
    planning: PlanOptions,
) -> None:
    """Measure the variants of each layer's kernel, for `build --tuning`."""
    loaded = planning.load(model)
    with progress_bar("Tuning") as progress:
        result = edgeq.tune(
            loaded,
            board=board,
            port=port,
            output=output,
            merge=merge or (),
            reset=reset,
            everything=everything,
            progress=progress,
        )
    show(result, as_json, print_result)


def _variant(choice: Any) -> str:
    return " ".join([choice.kernel, *(f"{name}={x}" for name, x in choice.settings.items())])


def print_result(result: "edgeq.TuneResult") -> None:
    rows = [
        (
            layer_name(layer.number, layer.name),
            _variant(layer.fastest),
            layer.variants or "known",
            layer.default_cycles or "",
            layer.fastest.cycles,
            layer.fastest.scratch_bytes,
            layer.least_scratch.cycles,
            layer.least_scratch.scratch_bytes,
        )
        for layer in result.layers
    ]
    headings = [
        " # Layer",
        "Fastest",
        "Tried",
        "Untuned",
        "Cycles",
        "Scratch",
        "Lean cycles",
        "Scratch",
    ]
    table(headings, rows, 2)
    if result.timing:
        say(f"The cycles on {result.board} are {result.timing}.")
    say(f"Wrote {result.entries} entries. Use them with --tuning {shlex.quote(str(result.file))}.")
