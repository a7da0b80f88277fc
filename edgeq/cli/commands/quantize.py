"""`edgeq quantize`."""

import shlex
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.data_options import DataOptions
from edgeq.cli.options import FalseAlarms, FrontEndOption, Json, TaskOption
from edgeq.cli.plan_options import parse_shape
from edgeq.cli.printing import layer_name, say, show, table
from edgeq.cli.stages import stages
from edgeq.errors import printable
from edgeq.metrics import metric_text, metric_title


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="An ONNX or TFLite file.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT.onnx", help="The QONNX file to write.")
    ],
    data: Annotated[
        Path | None,
        typer.Option(metavar="D", help="An .npz, .npy, IDX or CSV file, or a folder of pictures."),
    ] = None,
    precision: Annotated[
        str, typer.Option(metavar="P", help="w1a2, int8, fp16, fp32, or any wNaM up to w8a8.")
    ] = "w1a2",
    layer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=P", help="The precision of one layer, by name or number."),
    ] = None,
    max_drop: Annotated[
        float | None,
        typer.Option(metavar="POINTS", help="Widen layers until no more points are lost."),
    ] = None,
    board: Annotated[
        str | None,
        typer.Option(
            metavar="B", help="Give cycles on this board, and let --max-drop seek the fewest."
        ),
    ] = None,
    task: TaskOption = None,
    false_alarms: FalseAlarms = None,
    validation: Annotated[
        Path | None,
        typer.Option(metavar="D", help="Held-out samples. Left out, a part of --data."),
    ] = None,
    samples: Annotated[int, typer.Option(metavar="N", help="Samples to calibrate on.")] = 1024,
    scheme: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The scheme of wide activations: asymmetric-u8, asymmetric-s8, symmetric-s8 or "
            "symmetric-s16.",
        ),
    ] = "asymmetric-u8",
    ranges: Annotated[
        str,
        typer.Option(metavar="METHOD", help="How ranges are chosen: mse, minmax or percentile."),
    ] = "mse",
    percentile: Annotated[
        float, typer.Option(metavar="P", help="The percentile that --ranges percentile keeps.")
    ] = 99.99,
    preserve_type: Annotated[
        bool, typer.Option("--preserve-type", help="Keep the input and outputs float, in C too.")
    ] = False,
    shape: Annotated[
        str | None, typer.Option(metavar="CxHxW", help="A sample's shape, if the model's is open.")
    ] = None,
    front_end: FrontEndOption = None,
    epochs: Annotated[
        int, typer.Option(metavar="N", help="Epochs to fine-tune for, with PyTorch.")
    ] = 0,
    learning_rate: Annotated[
        float, typer.Option(metavar="RATE", help="The peak learning rate.")
    ] = 3e-3,
    batch_size: Annotated[
        int, typer.Option(metavar="N", help="Samples in one process's batch.")
    ] = 64,
    trained_ranges: Annotated[
        str, typer.Option(metavar="HOW", help="How fine-tuning sets ranges: learned or averaged.")
    ] = "learned",
    device: Annotated[
        str, typer.Option(metavar="NAME", help="The PyTorch device to fine-tune on.")
    ] = "cpu",
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The file to resume from. [default: OUT.onnx.checkpoint]"
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed that chooses the samples.")] = 0,
    as_json: Json = False,
    *,
    reading: DataOptions,
) -> None:
    """Quantize a float or int8 model, with or without training."""
    from edgeq.compiler.quantizing.result import ResultWarning

    with stages() as progress, warnings.catch_warnings():
        # These come after the table, where they will be seen.
        warnings.filterwarnings("ignore", category=ResultWarning)
        result = edgeq.quantize(
            model,
            reading.of(data),
            output=output,
            precision=precision,
            overrides=dict(map(_override, layer or [])),
            max_drop=max_drop,
            board=board,
            task=task,
            false_alarms=false_alarms,
            validation=validation,
            samples=samples,
            scheme=scheme,
            ranges=ranges,
            percentile=percentile,
            preserve_type=preserve_type,
            shape=None if shape is None else parse_shape(shape),
            front_end=front_end,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            trained_ranges=trained_ranges,
            device=device,
            checkpoint=checkpoint,
            seed=seed,
            progress=progress,
        )
    if result.output:
        show(result, as_json, partial(print_result, board=board or "stm32"))
        sys.stdout.flush()
        for warning in result.warnings:
            print(f"\nWarning: {printable(warning)}", file=sys.stderr)


def _override(text: str) -> tuple[str, str]:
    name, _, precision = text.rpartition("=")
    if not name:
        raise typer.BadParameter(f"{text!r} is not NAME=P, as in 3=int8.", param_hint="--layer")
    return name, precision


def print_result(result: "edgeq.QuantizeResult", board: str) -> None:
    rows = [
        (
            layer_name(layer.number, layer.name),
            layer.precision,
            layer.kernel,
            layer.weight_bytes,
            "" if layer.error is None else f"{layer.error:.1%}",
            *([layer.cycles or 0] if result.cycles else []),
        )
        for layer in result.layers
    ]
    cycles = ["Planner's cycles"] if result.cycles else []
    table([" # Layer", "Precision", "Kernel", "Bytes", "Error", *cycles], rows, 3)
    reasons: dict[tuple[str, str], list[str]] = {}
    for layer in result.layers:
        if layer.reason:
            reasons.setdefault((layer.precision, layer.reason), []).append(str(layer.number))
    for (precision, reason), numbers in reasons.items():
        which = (
            f"Layer {numbers[0]}" if len(numbers) == 1 else f"Each of layers {', '.join(numbers)}"
        )
        say(f"{which} is {precision}, as {reason}.")
    for note in result.notes:
        say(f"Note: {note}")
    if reasons or result.notes:
        print()
    _print_totals(result)
    name = shlex.quote(str(result.output))
    say(f"Wrote {result.output}. Next: edgeq build {name} --board {shlex.quote(board)}")


def _print_totals(result: "edgeq.QuantizeResult") -> None:
    rows: list[tuple[str, object, object]] = [
        ("Weight bytes", result.float_weight_bytes, result.weight_bytes),
        ("Arena bytes", "", result.arena_bytes),
    ]
    if result.value is not None:
        before, after = (metric_text(result.metric, x) for x in (result.float_value, result.value))
        rows.append((metric_title(result.metric), before, after))
    if result.threshold is not None:
        rows.append(("Threshold", "", f"{result.threshold:.4g}"))
    if result.agreement is not None:
        rows.append((f"Same class as {result.source}", "", f"{result.agreement:.2%}"))
    if result.accuracy is None and result.output_error is not None:
        rows.append(("Output error", "", f"{result.output_error:.1%}"))
    if result.cycles:
        before = f"about {result.source_cycles:,}" if result.source_cycles else ""
        rows.append((f"Cycles on {result.board} ({result.timing})", before, result.cycles))
        rows.append(("Milliseconds", "", f"{result.milliseconds:.2f}"))
    table(["", result.source.capitalize(), "Quantized"], rows, 1)
    if result.samples:
        kind = "held-out" if result.is_held_out else "calibration"
        training = f"; epochs of fine-tuning: {result.epochs}" if result.epochs else ""
        say(f"Calibrated on {result.calibration_samples:,} samples{training}.")
        say(f"Measured by the C runtime on {result.samples:,} {kind} samples.")
