"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer


def board_names() -> list[str]:
    """The names that the shell completes."""
    from edgeq.hardware import board

    return board.all_board_names()


BoardOption = Annotated[
    str,
    typer.Option(
        "--board",
        metavar="BOARD",
        help="One of `edgeq boards`, or a .toml file.",
        autocompletion=board_names,
    ),
]
ModelArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[MODEL]", help="An ONNX, QONNX or TFLite file. Left out, the bundled example."
    ),
]
BuildArgument = Annotated[Path, typer.Argument(metavar="[DIR]", help="What `edgeq build` wrote.")]
Target = Annotated[
    str,
    typer.Option(
        "--on",
        metavar="TARGET",
        help="host (the C runtime), reference, or a board.",
        autocompletion=lambda: ["host", "reference", *board_names()],
    ),
]
Port = Annotated[
    str | None,
    typer.Option(
        "--port",
        metavar="PORT",
        help="A serial device, a pyserial URL, or emu for the emulated board. Left out, the "
        "connected board.",
    ),
]
DriveOption = Annotated[
    Path | None, typer.Option("--drive", metavar="PATH", help="Flash by this USB drive.")
]
Inputs = Annotated[
    Path | None,
    typer.Option("--input", metavar="X", help="Samples: .npy, .npz, IDX, CSV, pictures or sound."),
]
TaskOption = Annotated[
    str | None,
    typer.Option("--task", metavar="T", help="classify, regress, anomaly, detect or segment."),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--threshold", metavar="SCORE", help="The least score of an object, an alarm or an event."
    ),
]
FalseAlarms = Annotated[
    float | None,
    typer.Option(
        "--false-alarms", metavar="SHARE", help="Sets an anomaly's threshold. [default: 0.01]"
    ),
]
FrontEndOption = Annotated[
    str | None,
    typer.Option(
        "--front-end",
        metavar="SETTINGS",
        help="How sound becomes features, as in rate=16000,window=480,hop=320,bands=40,...",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
