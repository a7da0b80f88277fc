"""`edgeq selftest`."""

import typer

import edgeq
from edgeq.cli.commands.doctor import print_result
from edgeq.cli.options import BoardOption, DriveOption, Json, Port
from edgeq.cli.printing import show


def command(
    board: BoardOption, port: Port = None, drive: DriveOption = None, as_json: Json = False
) -> None:
    """Flash the bundled example over a board's firmware, check it all, and print a short report."""
    result = edgeq.selftest(board=board, port=port, drive=drive)
    show(result, as_json, print_result)
    if not result.ok:
        raise typer.Exit(1)
