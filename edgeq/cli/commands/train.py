"""`edgeq train`."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import edgeq
from edgeq.cli.data_options import DataOptions
from edgeq.cli.options import BoardOption, FalseAlarms, FrontEndOption, Json, TaskOption
from edgeq.cli.plan_options import parse_shape
from edgeq.cli.printing import say, show, table
from edgeq.cli.scores import print_by_class
from edgeq.cli.stages import stages
from edgeq.files import DEFAULT_FOLDER
from edgeq.metrics import metric_text, metric_title

if TYPE_CHECKING:
    from edgeq.compiler.designing.result import ModelFigures


def command(
    data: Annotated[
        Path,
        typer.Option(
            metavar="D", help="An .npz, IDX or CSV file, or a folder of pictures or sound."
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT.onnx", help="The QONNX file to write.")
    ],
    board: BoardOption = "stm32",
    max_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="The time that one run may take.")
    ] = None,
    max_cycles: Annotated[
        int | None, typer.Option(metavar="N", help="The same budget, in cycles.")
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(metavar="M", help="The wall time of the whole command. [default: 5]"),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(metavar="N", help="Passes over the data, in place of --minutes.")
    ] = None,
    teacher: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="A model to learn from, and to take the place of."),
    ] = None,
    task: TaskOption = None,
    points: Annotated[
        bool, typer.Option("--points", help="Detect only where objects or keypoints are.")
    ] = False,
    false_alarms: FalseAlarms = None,
    validation: Annotated[
        Path | None,
        typer.Option(metavar="D", help="Samples to score on. Left out, a part of --data."),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(metavar="ROWS", help="A CSV file's rows in a sample, or a clip's samples."),
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="HxWxC", help="The size to give pictures.")
    ] = None,
    family: Annotated[
        str | None, typer.Option(metavar="KIND", help="The kind of network: 2d, 1d or flat.")
    ] = None,
    augment: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Changes the augmentation, as in flip,shift=0.1 or none."
        ),
    ] = None,
    noise: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Recordings of noise, to mix into sound.")
    ] = None,
    front_end: FrontEndOption = None,
    balance: Annotated[
        bool, typer.Option(help="Whether rare classes count as much as common ones.")
    ] = True,
    learning_rate: Annotated[float, typer.Option(metavar="RATE", help="The peak rate.")] = 0.01,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", help="Samples in one process's batch: up to 128.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="The PyTorch device.")] = "cpu",
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The file to resume from. [default: OUT.onnx.checkpoint]"
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of all random choices.")] = 0,
    report: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of report.html.")
    ] = DEFAULT_FOLDER,
    as_json: Json = False,
    *,
    reading: DataOptions,
) -> None:
    """Design and train a network for your data, within a board's budget."""
    with stages() as progress:
        result = edgeq.train(
            reading.of(data) or data,
            output=output,
            board=board,
            max_ms=max_ms,
            max_cycles=max_cycles,
            minutes=minutes,
            epochs=epochs,
            teacher=teacher,
            task=task,
            points=points,
            false_alarms=false_alarms,
            validation=validation,
            window=window,
            shape=None if shape is None else parse_shape(shape),
            family=family,
            augment=augment,
            noise=noise,
            front_end=front_end,
            balance=balance,
            learning_rate=learning_rate,
            batch_size=batch_size,
            device=device,
            checkpoint=checkpoint,
            seed=seed,
            report=report,
            progress=progress,
        )
    if result.output:
        show(result, as_json, partial(print_result, board=board))


def _score(figures: "ModelFigures") -> str:
    value, error = (metric_text(figures.metric, x) for x in (figures.value, figures.sampling_error))
    return f"{value} +/- {error.removesuffix('%')}" if error else value


def _cycles(figures: "ModelFigures") -> str:
    return "" if figures.cycles is None else f"{figures.cycles:,} {figures.timing}"


def print_result(result: "edgeq.TrainResult", board: str) -> None:
    print_by_class(result)
    lines: dict[str, Callable[[ModelFigures], object]] = {
        metric_title(result.metric): _score,
        "Cycles": _cycles,
        "Milliseconds": lambda x: "" if x.milliseconds is None else f"{x.milliseconds:,.2f}",
        "Flash bytes": lambda x: x.flash_bytes or "",
        "RAM bytes": lambda x: x.ram_bytes or "",
        f"Fits {result.board}": lambda x: "yes" if x.fits else "no",
    }
    models: dict[str, ModelFigures] = {"Trained": result}
    if result.teacher:
        models["Teacher"] = result.teacher
    table(["", *models], [(name, *map(cell, models.values())) for name, cell in lines.items()], 1)
    say(
        f"Trained for {result.epochs:.3g} epochs of {result.training_samples:,} samples. Scored by "
        f"the C runtime on {result.samples:,} held-out samples: {result.held_out}."
    )
    if result.task == "anomaly":
        say(f"A score above {result.threshold:.4g} is an alarm. The model stores that threshold.")
    for note in result.notes:
        say(f"Note: {note}")
    if result.report:
        say(f"{result.report} shows the learning curve and the mistakes.")
    name = shlex.quote(str(result.output))
    say(f"Wrote {result.output}. Next: edgeq build {name} --board {shlex.quote(board)}")
