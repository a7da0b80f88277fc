"""`edgeq bench`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.options import Json, Port
from edgeq.cli.printing import announced, layer_name, say, show, table
from edgeq.cli.stream_options import Rate, Stream
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER
from edgeq.hardware.cores import CORES

_TIMING = {
    "measured": "measured by the board's own timer",
    "modelled": "modelled from the core's timing table with zero wait states, not measured",
    "simulated": "simulated: these are the simulator's timer ticks, not a real core's cycles",
}
_VERILOG_TIMING = "simulated, cycle by cycle, from the engine's Verilog"


def command(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="[DIR]",
            help="What `edgeq build` or `export --agent` wrote. With --on host, a model's file.",
        ),
    ] = DEFAULT_FOLDER,
    port: Port = None,
    on: Annotated[
        str | None, typer.Option("--on", metavar="host", help="Time this computer.")
    ] = None,
    stream: Stream = False,
    rate: Rate = None,
    as_json: Json = False,
) -> None:
    """Time a build on its board, or a model on this computer, and check its outputs."""
    has_no_model = on == "host" and folder == DEFAULT_FOLDER and not folder.exists()
    result = edgeq.bench(
        announced(None) if has_no_model else folder, port=port, on=on, stream=stream, rate=rate
    )
    show(result, as_json, print_result)
    if not result.verified:
        raise EdgeqError(
            "The board's outputs differ from the reference's. Find the first layer that differs "
            "with `edgeq verify MODEL --on BOARD`."
        )


def _print_layers(result: "edgeq.BenchResult") -> None:
    def row(name: str, kernel: str, macs: int, cycles: int) -> Sequence[object]:
        per_mac = f"{cycles / macs:.3f}" if macs else ""
        cells = name, kernel, macs or "", cycles, per_mac
        return (*cells, f"{1000 * cycles / result.clock_hz:.2f}") if has_times else cells

    has_times = result.unit != "instructions"
    rows = [row(layer_name(x.number, x.name), x.kernel, x.macs, x.cycles) for x in result.layers]
    rows.append(
        row(
            layer_name(None, "One hop" if result.hop else "Whole run"),
            "",
            result.macs,
            result.cycles,
        )
    )
    headings = [" # Layer", "Kernel", "MACs", result.unit.capitalize(), "Per MAC"]
    table([*headings, "ms"] if has_times else headings, rows, 2)


def _method(result: "edgeq.BenchResult") -> str:
    if result.unit == "instructions":
        return f"Counts   simulated instructions, as edgeq has no cycle model of a {result.cpu}"
    if result.board == "host":
        return "Times    measured by the system's clock on one core: the median of several runs"
    if result.unit == "nanoseconds":
        return f"Times    {result.timing}, by the platform's clock. The core's rate is unknown"
    is_verilog = result.timing == "simulated" and result.cpu not in CORES
    return f"Cycles   {_VERILOG_TIMING if is_verilog else _TIMING[result.timing]}"


def _print_stream(result: "edgeq.BenchResult") -> None:
    if result.cycles_per_second is None or result.rate is None:
        say(f"Stream   a hop is {result.hop:,} row(s). With --rate, the load is shown too")
    else:
        load = result.cycles_per_second / result.clock_hz
        share = "" if result.unit == "instructions" else f": {load:.1%} of the processor"
        say(
            f"Stream   a hop every {1000 * (result.hop or 0) / result.rate:.4g} ms, and "
            f"{result.cycles_per_second:,.0f} {result.unit} a second{share}"
        )
    if result.ram_bytes:
        say(f"RAM      {result.ram_bytes:,} bytes, with the state, the stack and the agent")


def print_result(result: "edgeq.BenchResult") -> None:
    _print_layers(result)
    clock = "" if result.unit == "nanoseconds" else f" at {result.clock_hz / 1e6:.4g} MHz"
    if result.clock_hz != result.rated_clock_hz:
        clock += f", not {result.rated_clock_hz / 1e6:g}: its PLL did not start"
    say(f"Board    {result.board}, {result.cpu}{clock}")
    if result.stack_bytes:
        say(f"Stack    {result.stack_bytes:,} bytes at its peak")
    say(_method(result))
    if result.estimated_cycles and result.estimated_seconds:
        say(
            f"Estimate {1000 * result.estimated_seconds:.2f} ms on a real board: "
            f"{result.estimated_cycles:,} cycles, modelled with flash wait states and caches"
        )
    if result.hop:
        _print_stream(result)
    say(f"Outputs  {'equal' if result.verified else 'DIFFER FROM'} the reference's")
