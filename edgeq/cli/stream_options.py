"""The options that say how a model streams."""

from typing import TYPE_CHECKING, Annotated

import typer

from edgeq.cli.data_options import listed_names

if TYPE_CHECKING:
    from edgeq.streaming import stream

Stream = Annotated[
    bool, typer.Option("--stream", help="Take the input hop by hop, and compute only what is new.")
]
Hop = Annotated[
    int | None,
    typer.Option(metavar="ROWS", help="A stream's rows or samples from one decision to the next."),
]
Rate = Annotated[
    float | None, typer.Option(metavar="HZ", help="The rows in a second, of a log or of features.")
]


class StreamOptions:
    """A group of options: see `with_groups`."""

    def __init__(
        self,
        hop: Hop = None,
        rate: Rate = None,
        smoothing: Annotated[
            float | None,
            typer.Option(metavar="S", help="Seconds over which a stream's scores are averaged."),
        ] = None,
        quiet: Annotated[
            float | None,
            typer.Option(metavar="S", help="Seconds after an event in which no other starts."),
        ] = None,
        background: Annotated[
            str | None, typer.Option(metavar="A,B,...", help="The classes that give no event.")
        ] = None,
    ) -> None:
        self.given: stream.StreamOptions = {
            "hop": hop,
            "rate": rate,
            "smoothing": smoothing,
            "quiet": quiet,
            "background": listed_names(background),
        }
