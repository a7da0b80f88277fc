"""The options that say how a model is planned, for every command that plans one."""

import re
from pathlib import Path
from typing import Annotated

import typer

import edgeq
from edgeq.cli.options import FrontEndOption
from edgeq.cli.printing import announced


def parse_shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,9}(\s*[x,]\s*[0-9]{1,9})*", text.strip(), re.I):
        raise typer.BadParameter(f"{text!r} is not a shape such as 3x32x32.", param_hint="--shape")
    return tuple(map(int, re.findall("[0-9]+", text)))


def _bytes(text: str) -> int:
    if not (found := re.fullmatch(r"([0-9]{1,12})\s*(?:([km])i?)?b?", text.strip(), re.I)):
        raise typer.BadParameter(
            f"{text!r} is not a size such as 16384 or 16K.", param_hint="--ram"
        )
    return int(found[1]) << {"": 0, "k": 10, "m": 20}[(found[2] or "").lower()]


class PlanOptions:
    """A group of options: see `with_groups`."""

    def __init__(
        self,
        ram: Annotated[
            str | None, typer.Option(metavar="BYTES", help="The most that the arena may take.")
        ] = None,
        tuning: Annotated[
            Path | None, typer.Option(metavar="FILE", help="What `edgeq tune` measured.")
        ] = None,
        shape: Annotated[
            list[str] | None,
            typer.Option(metavar="CxHxW", help="An input shape. It may be given several times."),
        ] = None,
        profile: Annotated[
            str | None,
            typer.Option(
                metavar="KIND",
                help="For the shapes: optimal, range, range+optimal or implicit-batch.",
                autocompletion=lambda: ["optimal", "range", "range+optimal", "implicit-batch"],
            ),
        ] = None,
        front_end: FrontEndOption = None,
    ) -> None:
        self._front_end = front_end
        self._ram = None if ram is None else _bytes(ram)
        self._tuning, self._profile = tuning, profile
        self._shapes = list(map(parse_shape, shape or []))

    def load(self, model: Path | None) -> "edgeq.Model":
        return edgeq.load(
            announced(model),
            ram=self._ram,
            tuning=self._tuning,
            shapes=self._shapes,
            profile=self._profile,
            front_end=self._front_end,
        )
