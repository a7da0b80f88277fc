"""`edgeq bench`."""

from collections.abc import Sequence

import edgeq
from edgeq.cli.options import BuildArgument, Json, Port
from edgeq.cli.printing import layer_name, say, show, table
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER

_TIMING = {
    "measured": "measured by the board's cycle counter",
    "modelled": "modelled from the core's timing table with zero wait states, not measured",
    "simulated": "simulated: these are the simulator's timer ticks, not a real core's cycles",
}
_VERILOG_TIMING = "simulated, cycle by cycle, from the engine's Verilog"


def command(
    folder: BuildArgument = DEFAULT_FOLDER,
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Time a build on its board, and check its outputs."""
    result = edgeq.bench(folder, port=port)
    show(result, as_json, print_result)
    if not result.verified:
        raise EdgeqError(
            "The board's outputs differ from the reference's. Find the first layer that differs "
            "with `edgeq verify MODEL --on BOARD`."
        )


def print_result(result: "edgeq.BenchResult") -> None:
    def row(name: str, kernel: str, macs: int, cycles: int) -> Sequence[object]:
        per_mac = f"{cycles / macs:.3f}" if macs else ""
        return name, kernel, macs or "", cycles, per_mac, f"{1000 * cycles / result.clock_hz:.2f}"

    rows = [row(layer_name(x.number, x.name), x.kernel, x.macs, x.cycles) for x in result.layers]
    rows.append(row(layer_name(None, "Whole run"), "", result.macs, result.cycles))
    table([" # Layer", "Kernel", "MACs", "Cycles", "Per MAC", "ms"], rows, 2)
    is_slow = result.clock_hz != result.rated_clock_hz
    clock = f", not {result.rated_clock_hz / 1e6:g}: its PLL did not start" if is_slow else ""
    say(f"Board    {result.board}, {result.cpu} at {result.clock_hz / 1e6:.4g} MHz{clock}")
    if result.stack_bytes:
        say(f"Stack    {result.stack_bytes:,} bytes at its peak")
    is_verilog = result.timing == "simulated" and not result.stack_bytes
    say(f"Cycles   {_VERILOG_TIMING if is_verilog else _TIMING[result.timing]}")
    say(f"Outputs  {'equal' if result.verified else 'DIFFER FROM'} the reference's")
