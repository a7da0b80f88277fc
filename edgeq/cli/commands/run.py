"""`edgeq run`."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import edgeq
from edgeq.cli.data_options import DataOptions
from edgeq.cli.options import Inputs, Json, ModelArgument, Port, Target, TaskOption, Threshold
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import class_name, progress_bar, say, show, table
from edgeq.cli.stream_options import Stream, StreamOptions
from edgeq.errors import printable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SHOWN_SAMPLES, _SHOWN_NUMBERS = 20, 10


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
    task: TaskOption = None,
    threshold: Threshold = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each picture with its boxes or mask.")
    ] = None,
    stream: Stream = False,
    as_json: Json = False,
    *,
    streaming: StreamOptions,
    reading: DataOptions,
    planning: PlanOptions,
) -> None:
    """Predict for some samples, or find the events in a recording."""
    loaded = planning.load(model)
    with progress_bar() as progress:
        result = edgeq.run(
            loaded,
            reading.of(inputs),
            on=on,
            port=port,
            output=output,
            task=task,
            threshold=threshold,
            draw=draw,
            progress=progress,
            stream=stream,
            **streaming.given,
        )
    show(result, as_json, print_result)
    for written in filter(None, (output, draw)):
        print(f"Wrote {printable(str(written))}.", file=sys.stderr)


def _counted(labels: Iterable[str]) -> str:
    return ", ".join(f"{count} {label}" for label, count in Counter(labels).most_common()) or "none"


def _covered(mask: "NDArray[np.uint8]", classes: Sequence[str] | None) -> str:
    counts = Counter(mask.ravel().tolist()).most_common(_SHOWN_NUMBERS)
    names = dict(enumerate(classes or ()))
    return ", ".join(f"{count / mask.size:.0%} {names.get(x, x)}" for x, count in counts)


def _print_events(result: "edgeq.RunResult") -> None:
    assert result.stream is not None and result.events is not None
    if result.events:
        rows = ((x.label, f"{x.seconds:,.2f}", f"{x.score:.2f}") for x in result.events)
        table(["Event", "Seconds", "Score"], rows, 1)
    say(
        f"{len(result.events):,} event(s) in {result.stream.seconds:,.1f} s, at a threshold of "
        f"{result.threshold:g}, on {result.target}. -o FILE saves each decision's outputs."
    )


def print_result(result: "edgeq.RunResult") -> None:
    if result.events is not None:
        return _print_events(result)
    outputs = result.outputs if isinstance(result.outputs, dict) else {"Output": result.outputs}
    count = len(next(iter(outputs.values())))
    shown = range(min(count, _SHOWN_SAMPLES))
    columns = [
        (
            "Hop" if result.stream else "Sample",
            [result.files[i] if result.files else str(i) for i in shown],
        )
    ]
    if result.predictions is not None:
        columns.append(
            ("Class", [class_name(result.classes, result.predictions[i]) for i in shown])
        )
    if result.boxes is not None:
        columns.append(("Objects", [_counted(x.label for x in result.boxes[i]) for i in shown]))
    if result.masks is not None:
        columns.append(("Pixels", [_covered(result.masks[i], result.classes) for i in shown]))
    text_columns = len(columns)
    if result.confidences is not None:
        columns.append(("Confidence", [f"{result.confidences[i]:.1%}" for i in shown]))
    if result.scores is not None:
        columns.append(("Score", [f"{result.scores[i]:.4g}" for i in shown]))
    if result.alarms is not None:
        heading = f"Above {result.threshold:.4g}"
        columns.append((heading, ["ALARM" if result.alarms[i] else "" for i in shown]))
    # Without class names, the outputs' shape alone suggests a classifier, so the values show too.
    is_plain = result.task == "classify" and (result.classes is None or len(outputs) > 1)
    if result.task == "regress" and sum(x[0].size for x in outputs.values()) <= _SHOWN_NUMBERS:
        rows = [[value for x in outputs.values() for value in x[i].flat] for i in shown]
        for number, values in enumerate(zip(*rows, strict=True)):
            columns.append((class_name(result.names, number), [f"{x:.5g}" for x in values]))
    elif is_plain or len(columns) == 1:
        for name, x in outputs.items():
            columns.append((name, [f"{x[i].min():.6g} to {x[i].max():.6g}" for i in shown]))
    headings, cells = zip(*columns, strict=True)
    table(headings, zip(*cells, strict=True), text_columns)
    if result.boxes and count == 1:
        boxes = ((x.label, f"{x.score:.2f}", *map(round, astuple(x)[3:])) for x in result.boxes[0])
        table(["Object", "Score", "Left", "Top", "Right", "Bottom"], boxes, 1)
    if count > len(shown):
        say(f"These are the first {len(shown)} of {count:,} samples.")
    shapes = ", ".join(str(x.shape) for x in outputs.values())
    say(f"Outputs of shape {shapes}, on {result.target}. --json or -o FILE gives all their values.")
