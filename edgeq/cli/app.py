"""Puts the commands together."""

import importlib
import logging
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import edgeq
from edgeq.cli.groups import with_groups
from edgeq.cli.printing import NOTES
from edgeq.cli.project import project_defaults

_COMMANDS = (
    *("train", "quantize", "build", "flash", "bench", "run", "eval", "verify", "info"),
    *("tune", "export", "emulate", "boards", "doctor", "selftest"),
)


class _Program(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name and not ctx.resilient_parsing and not {"-h", "--help"} & set(rest):
            ctx.default_map = {name: project_defaults(self.commands, name, rest)}
        return name, command, rest


app = typer.Typer(
    help="Neural networks with 1-bit weights and 2-bit activations on microcontrollers.",
    no_args_is_help=True,
    cls=_Program,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"edgeq {edgeq.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""
    logger = logging.getLogger("edgeq")
    logger.setLevel(logging.INFO)
    logger.addHandler(NOTES)


for _name in _COMMANDS:
    app.command(_name)(with_groups(importlib.import_module(f"edgeq.cli.commands.{_name}").command))
