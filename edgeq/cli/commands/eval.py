"""`edgeq eval`."""

from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.data_options import DataOptions
from edgeq.cli.options import Json, ModelArgument, Port, Target, TaskOption, Threshold
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import class_name, progress_bar, say, show, table
from edgeq.cli.scores import SHOWN_CLASSES, print_by_class, share
from edgeq.cli.stream_options import Stream, StreamOptions
from edgeq.files import DEFAULT_FOLDER
from edgeq.metrics import metric_text, metric_title


def command(
    model: ModelArgument = None,
    data: Annotated[
        Path | None,
        typer.Option(
            "--data", metavar="D", help="An .npz, IDX or CSV file, or a folder of pictures."
        ),
    ] = None,
    on: Target = "host",
    port: Port = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder of report.html.")
    ] = DEFAULT_FOLDER,
    task: TaskOption = None,
    threshold: Threshold = None,
    stream: Stream = False,
    as_json: Json = False,
    *,
    streaming: StreamOptions,
    reading: DataOptions,
    planning: PlanOptions,
) -> None:
    """Score a model on labelled data."""
    loaded = planning.load(model)
    with progress_bar() as progress:
        result = edgeq.evaluate(
            loaded,
            reading.of(data),
            on=on,
            port=port,
            output=output,
            task=task,
            threshold=threshold,
            progress=progress,
            stream=stream,
            **streaming.given,
        )
    show(result, as_json, print_result)


def _print_events(result: "edgeq.EvalResult") -> None:
    rows = (
        (
            f"{x.threshold:g}",
            x.found,
            x.misses,
            share(x.miss_rate, 1),
            x.false_events,
            f"{x.false_events_per_hour:,.1f}",
        )
        for x in result.thresholds
    )
    table(
        ["Threshold", "Found", "Missed", "Missed share", "False events", "False an hour"], rows, 1
    )
    say(
        f"At a threshold of {result.threshold:g}, it finds {result.correct:,} of {result.samples:,}"
        f" events, with {result.false_events_per_hour:,.1f} false events an hour, in "
        f"{result.seconds:,.0f} s on {result.target}."
    )


def print_result(result: "edgeq.EvalResult") -> None:
    if result.thresholds:
        return _print_events(result)
    if result.confusion is not None:
        _print_confusion(result, result.confusion.tolist())
    else:
        print_by_class(result)
        _print_alarms(result)
    if result.value is None:
        say(f"These labels give no {metric_title(result.metric)}.")
    else:
        count = f"{result.samples:,} samples"
        count = count if result.correct is None else f"{result.correct:,} of {result.samples:,}"
        text = metric_text(result.metric, result.value)
        say(f"{metric_title(result.metric)} {text} ({count}) on {result.target}.")
    if result.report:
        is_wrong = result.correct is not None and result.correct < result.samples
        say(f"Wrote {result.report}{', which names the mistakes' if is_wrong else ''}.")


def _print_confusion(result: "edgeq.EvalResult", confusion: list[list[int]]) -> None:
    if (count := len(confusion)) > SHOWN_CLASSES:
        say(f"--json gives the confusion matrix of the {count} classes.")
        return
    rows = [
        (class_name(result.classes, i), *map(str, row), share(result.recall[i], 0))
        for i, row in enumerate(confusion)
    ]
    rows.append(("Precision", *(share(x, 0) for x in result.precision), ""))
    table(["True / predicted", *map(str, range(count)), "Recall"], rows, 1)


def _print_alarms(result: "edgeq.EvalResult") -> None:
    for value, kind in (result.false_alarms, "normal samples"), (result.detected, "anomalies"):
        if value is not None:
            say(f"{value:.1%} of the {kind} score above the threshold, {result.threshold:.4g}.")
