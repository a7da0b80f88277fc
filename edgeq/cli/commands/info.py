"""`edgeq info`."""

from typing import Annotated

import typer

import edgeq
from edgeq.cli.options import Json, ModelArgument
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import layer_name, say, show, sides, table

_USUAL_CLOCK_HZ = 100_000_000


def command(
    model: ModelArgument = None,
    board: Annotated[
        str | None, typer.Option("--board", metavar="BOARD", help="Also say whether it fits.")
    ] = None,
    as_json: Json = False,
    *,
    planning: PlanOptions,
) -> None:
    """Show a model's layers, precisions, bytes and buffers, and estimate its time."""
    show(edgeq.info(planning.load(model), board=board), as_json, print_result)


def print_result(result: "edgeq.ModelInfo") -> None:
    outputs = ", ".join(sides(output.shape) or "1" for output in result.outputs)
    say(f"{result.model}: {sides(result.input_shape)} in, {outputs} out")
    print()
    rows = [
        (
            layer_name(layer.number, layer.name),
            layer.kernel,
            (f"W{layer.weight_bits}" if layer.weight_bits else "") + f"A{layer.input_bits}",
            sides(layer.output_shape),
            layer.macs or "",
            layer.weight_bytes or "",
            layer.scratch_bytes or "",
        )
        for layer in result.layers
    ]
    table([" # Layer", "Kernel", "Bits", "Output", "MACs", "Weights", "Scratch"], rows, 3)
    most = result.buffers
    say(f"MACs     {result.macs:,}")
    say(f"Weights  {result.weight_bytes:,} bytes, in an image of {result.image_bytes:,}")
    say(f"Arena    {result.arena_bytes:,} bytes")
    say(
        f"Largest  input {most.input_qwords:,}, output {most.output_qwords:,}, kernel "
        f"{most.kernel_qwords:,} qwords; kn2row {most.kn2row_bytes:,} bytes"
    )
    limits = [
        ("Flash", result.flash_bytes, result.flash_limit),
        ("RAM", result.ram_bytes, result.ram_limit),
    ]
    for name, used, limit in limits:
        if used and limit:
            say(f"{name:8} {used:,} of {limit:,} bytes on {result.board} ({used / limit:.0%})")
    if result.cycles:
        say(f"Cycles   {_cycles(result.cycles, result)}")
    if len(result.ram_choices) > 1:
        _print_choices(result)
    for note in result.notes:
        say(f"Note: {note}")
    if result.board:
        verdict = "fits" if result.fits else "does not fit"
        say(" ".join([f"The model {verdict} {result.board}.", *result.problems]))


def _print_choices(result: "edgeq.ModelInfo") -> None:
    rows = [
        (
            f"--ram {x.ram if x.ram % 1024 else f'{x.ram // 1024}K'}",
            x.arena_bytes,
            f"{x.cycles / (result.cycles or x.cycles) - 1:+.1%}",
            "in cascades" if x.has_cascades else "",
        )
        for x in result.ram_choices
    ]
    print()
    table(["With", "Arena", "Cycles", ""], rows, 1)


def _cycles(cycles: int, result: "edgeq.ModelInfo") -> str:
    clock_hz = result.clock_hz or _USUAL_CLOCK_HZ
    milliseconds, clock = 1000 * cycles / clock_hz, f"at {clock_hz / 1e6:.4g} MHz"
    if result.timing == "planned":
        return f"{cycles:,} as planned, which is {milliseconds:.3f} ms {clock}"
    core = "" if result.board else " on a Cortex-M4"
    return f"about {_rounded(cycles)}{core}, or {_rounded(milliseconds)} ms {clock} (an estimate)"


def _rounded(value: float) -> str:
    """Two significant digits, as an estimate has no more."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"
