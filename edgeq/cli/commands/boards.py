"""`edgeq boards`."""

import edgeq
from edgeq.cli.options import Json
from edgeq.cli.printing import say, show, table


def command(as_json: Json = False) -> None:
    """List the boards that edgeq knows."""
    show(edgeq.boards(), as_json, print_result)


def print_result(result: "edgeq.BoardsResult") -> None:
    rows = [
        (
            b.description,
            b.name,
            b.cpu,
            ", ".join(b.methods) or "its own tools",
            b.clock_mhz,
            b.flash_kib,
            b.ram_kib,
        )
        for b in result.boards
    ]
    table(["Board", "Name", "Core", "Flashed by", "MHz", "Flash KiB", "RAM KiB"], rows, 4)
    say("A board that its own tools flash takes `edgeq export --agent`.")
    say("--board also takes your own .toml file. `edgeq doctor` shows what is connected.")
