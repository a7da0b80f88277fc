"""`edgeq flash`."""

from typing import Annotated

import typer

import edgeq
from edgeq.cli.options import BuildArgument, DriveOption, Json, Port
from edgeq.cli.printing import progress_bar, say, show
from edgeq.files import DEFAULT_FOLDER


def command(
    folder: BuildArgument = DEFAULT_FOLDER,
    port: Port = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method",
            metavar="METHOD",
            help="agent, rom, drive, openfpgaloader or iceprog. Left out, any that works.",
        ),
    ] = None,
    drive: DriveOption = None,
    as_json: Json = False,
) -> None:
    """Write a build to its board, and verify it."""
    with progress_bar("Flashing") as progress:
        result = edgeq.flash(folder, port=port, method=method, drive=drive, progress=progress)
    show(result, as_json, print_result)


def print_result(result: "edgeq.FlashResult") -> None:
    routes = {"agent": "its agent", "rom": "its ROM bootloader", "drive": "its USB drive"}
    route = routes.get(result.method, result.method)
    what = "the model" if result.method == "agent" else "the firmware and the model"
    state = f"verified on {result.port}" if result.verified else "written, but NOT verified"
    say(f"Sent {what} to {result.board} by {route}: {state}.")
    for note in result.notes:
        say(f"Note: {note}")
