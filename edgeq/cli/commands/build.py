"""`edgeq build`."""

from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.commands.info import print_result as print_info
from edgeq.cli.options import BoardOption, Json, ModelArgument
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import folder_argument, say, show
from edgeq.cli.stream_options import Hop
from edgeq.files import DEFAULT_FOLDER


def command(
    board: BoardOption,
    model: ModelArgument = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")
    ] = DEFAULT_FOLDER,
    no_bitstream: Annotated[
        bool, typer.Option("--no-bitstream", help="For an FPGA, stop at Verilog and memory images.")
    ] = False,
    hop: Hop = None,
    as_json: Json = False,
    *,
    planning: PlanOptions,
) -> None:
    """Build benchmark firmware that holds the model, or an FPGA's bitstream."""
    loaded = planning.load(model)
    result = edgeq.build(loaded, board=board, output=output, bitstream=not no_bitstream, hop=hop)
    show(result, as_json, print_result)


def print_result(result: "edgeq.BuildResult") -> None:
    print_info(result)
    if result.logic and result.memories and result.fmax_hz:
        usage = (result.logic | result.memories).items()
        say("Uses     " + ", ".join(f"{x.used:,} of {x.available:,} {name}" for name, x in usage))
        say(f"Fmax     {result.fmax_hz / 1e6:.1f} MHz, by nextpnr's timing analysis")
    entries = dict.fromkeys("".join(name.partition("/")[:2]) for name in result.files)
    say(f"Wrote {', '.join(entries)} to {result.folder}.")
    where = folder_argument(result.folder)
    say(f"Next: `edgeq flash{where}` and `edgeq bench{where}`. Without a board, add --port emu.")
    if "stream/" in entries:
        inner = folder_argument(result.folder / "stream")
        say(f"For its stream: `edgeq flash{inner}` and `edgeq bench{where} --stream`.")
