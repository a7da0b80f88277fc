"""`edgeq run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.data_options import DataOptions
from edgeq.cli.options import Inputs, Json, ModelArgument, Port, Target
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import class_name, progress_bar, say, show, table
from edgeq.errors import printable

_SHOWN_SAMPLES = 20


def command(
    model: ModelArgument = None,
    inputs: Inputs = None,
    on: Target = "host",
    port: Port = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="OUT.npy",
            help="Save the outputs: in an .npz if there are several.",
        ),
    ] = None,
    as_json: Json = False,
    *,
    reading: DataOptions,
    planning: PlanOptions,
) -> None:
    """Predict for some samples."""
    loaded = planning.load(model)
    with progress_bar() as progress:
        result = edgeq.run(
            loaded, reading.of(inputs), on=on, port=port, output=output, progress=progress
        )
    show(result, as_json, print_result)
    if output is not None:
        print(f"Wrote {printable(str(output))}.", file=sys.stderr)


def print_result(result: "edgeq.RunResult") -> None:
    outputs = result.outputs if isinstance(result.outputs, dict) else {"Output": result.outputs}
    count = len(next(iter(outputs.values())))
    shown = range(min(count, _SHOWN_SAMPLES))
    columns = [("Sample", [result.files[i] if result.files else str(i) for i in shown])]
    if result.predictions is not None:
        columns.append(
            ("Class", [class_name(result.classes, result.predictions[i]) for i in shown])
        )
    text_columns = len(columns)
    if result.confidences is not None:
        columns.append(("Confidence", [f"{result.confidences[i]:.1%}" for i in shown]))
    # Without class names, the outputs' shape alone suggests a classifier, so the values show too.
    if result.predictions is None or result.classes is None or len(outputs) > 1:
        for name, x in outputs.items():
            columns.append((name, [f"{x[i].min():.6g} to {x[i].max():.6g}" for i in shown]))
    headings, cells = zip(*columns, strict=True)
    table(headings, zip(*cells, strict=True), text_columns)
    if count > len(shown):
        say(f"These are the first {len(shown)} of {count:,} samples.")
    shapes = ", ".join(str(x.shape) for x in outputs.values())
    say(f"Outputs of shape {shapes}, on {result.target}. --json or -o FILE gives all their values.")
