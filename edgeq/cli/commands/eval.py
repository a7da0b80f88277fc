"""`edgeq eval`."""

from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.data_options import DataOptions
from edgeq.cli.options import Json, ModelArgument, Port, Target
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import class_name, progress_bar, say, show, table
from edgeq.files import DEFAULT_FOLDER

_SHOWN_CLASSES = 20


def command(
    model: ModelArgument = None,
    data: Annotated[
        Path | None,
        typer.Option(
            "--data", metavar="D", help="An .npz, IDX or CSV file, or a folder of classes."
        ),
    ] = None,
    on: Target = "host",
    port: Port = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder of report.html.")
    ] = DEFAULT_FOLDER,
    as_json: Json = False,
    *,
    reading: DataOptions,
    planning: PlanOptions,
) -> None:
    """Score a classifier: accuracy and the confusion matrix."""
    loaded = planning.load(model)
    with progress_bar() as progress:
        result = edgeq.evaluate(
            loaded, reading.of(data), on=on, port=port, output=output, progress=progress
        )
    show(result, as_json, print_result)


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def print_result(result: "edgeq.EvalResult") -> None:
    count = len(result.confusion)
    if count <= _SHOWN_CLASSES:
        rows = [
            (class_name(result.classes, i), *map(str, row), _share(result.recall[i]))
            for i, row in enumerate(result.confusion)
        ]
        rows.append(("Precision", *map(_share, result.precision), ""))
        table(["True / predicted", *map(str, range(count)), "Recall"], rows, 1)
    else:
        say(f"--json gives the confusion matrix of the {count} classes.")
    say(
        f"Accuracy {result.accuracy:.2%} ({result.correct:,} of {result.samples:,}) on "
        f"{result.target}."
    )
    if result.report:
        mistakes = ", which names the mistakes" if result.correct < result.samples else ""
        say(f"Wrote {result.report}{mistakes}.")
