"""`edgeq export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.data_options import listed_names, listed_numbers
from edgeq.cli.options import Json, ModelArgument, Threshold, board_names
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import say, show
from edgeq.cli.stream_options import StreamOptions
from edgeq.files import DEFAULT_FOLDER

_NEXT_STEPS = {
    "c": "add its .c files to your firmware, and include {name}.h. `cc -O2 {folder}/*.c` builds "
    "its example.",
    "cmake": "add_subdirectory() it, link edgeq::{name}, and include {name}.h.",
    "arduino": "put it in your sketchbook's libraries folder, and open {name}_example under "
    "File > Examples.",
    "platformio": "put it in your project's lib folder, and include {name}.h.",
    "zephyr": "add it to EXTRA_ZEPHYR_MODULES, set CONFIG_EDGEQ_{NAME}=y, and include {name}.h.",
    "esp-idf": "put it in your project's components folder, and include {name}.h.",
    "verilog": "instantiate {name}_top. Its README.md describes the ports and the test bench.",
}


def command(
    format: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"{', '.join(_NEXT_STEPS)}.",
            autocompletion=lambda: list(_NEXT_STEPS),
        ),
    ],
    model: ModelArgument = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="N", help="Starts the C names. Left out, the model file's name."
        ),
    ] = None,
    core: Annotated[
        str | None,
        typer.Option(
            "--core",
            metavar="CORE",
            help="The core to choose kernels for: cortex-m4 (the default), cortex-m0plus, rv32imc "
            "and others.",
        ),
    ] = None,
    board: Annotated[
        str | None,
        typer.Option(
            "--board",
            metavar="BOARD",
            help="Choose kernels as `build` does for this board. For Verilog, the FPGA board.",
            autocompletion=board_names,
        ),
    ] = None,
    all_kernels: Annotated[
        bool, typer.Option("--all-kernels", help="Include every kernel, for later updates.")
    ] = False,
    agent: Annotated[
        bool,
        typer.Option("--agent", help="Add the serial agent, for bench, run, eval and verify."),
    ] = False,
    mean: Annotated[
        str | None,
        typer.Option(metavar="M,...", help="Take raw data, and scale it to (raw - mean) / std."),
    ] = None,
    std: Annotated[
        str | None, typer.Option(metavar="S,...", help="One std, or one for each channel.")
    ] = None,
    raw_type: Annotated[
        str | None,
        typer.Option(metavar="TYPE", help="The raw data's type. Left out, uint8."),
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Class names, in the scores' order.")
    ] = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")
    ] = DEFAULT_FOLDER,
    threshold: Threshold = None,
    as_json: Json = False,
    *,
    streaming: StreamOptions,
    planning: PlanOptions,
) -> None:
    """Write sources for your own firmware."""
    result = edgeq.export(
        planning.load(model),
        format=format,
        name=name,
        core=core,
        board=board,
        all_kernels=all_kernels,
        agent=agent,
        mean=listed_numbers("--mean", mean),
        std=listed_numbers("--std", std),
        raw_type=raw_type,
        classes=listed_names(classes),
        output=output,
        threshold=threshold,
        **streaming.given,
    )
    show(result, as_json, print_result)


def print_result(result: "edgeq.ExportResult") -> None:
    say(f"Exported {result.name} to {result.folder}, in {len(result.files)} files.")
    if result.core:
        say(f"Kernels, chosen for {result.board or result.core}: {', '.join(result.kernels)}.")
        say(
            f"Bytes: {result.image_bytes:,} of model, {result.arena_bytes:,} of arena, "
            f"{result.input_bytes:,} of input and {result.output_bytes:,} of output."
        )
    else:
        say(f"The engine is set up for {result.board}.")
    if result.stream_bytes:
        say(f"{result.name}_stream.h listens hop by hop, in {result.stream_bytes:,} bytes of RAM.")
    for title, names in [
        ("Also in the folder", [name for name in result.models if name != result.name]),
        ("Removed, as no model needs them now", result.removed),
        ("Left as you edited them", result.kept),
    ]:
        if names:
            say(f"{title}: {', '.join(names)}.")
    folder = shlex.quote(str(result.folder))
    step = _NEXT_STEPS[result.format]
    say("Next: " + step.format(name=result.name, NAME=result.name.upper(), folder=folder))
    if result.agent:
        say(
            f"To time it, upload the example {result.name}_agent, or call {result.name}_agent.h "
            f"yourself, and run `edgeq bench {folder}`."
        )
