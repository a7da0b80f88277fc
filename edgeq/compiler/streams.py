"""A compiled model's stream, as a model of its own that can be planned, built and verified."""

from collections.abc import Callable
from typing import TypeVar

from edgeq.compiler.model import CompiledModel
from edgeq.errors import EdgeqError, inform, warn
from edgeq.streaming.signal import is_signal
from edgeq.streaming.stream import Stream, StreamOptions, check_option_names, stream_of

T = TypeVar("T")


def model_stream(model: CompiledModel, options: StreamOptions) -> Stream:
    if not model.profile.is_plain:
        raise EdgeqError("A stream has one length of window. Give one --shape, and no --profile.")
    return stream_of(model.lowered, model.task, model.facts, options)


def hop_model(model: CompiledModel, stream: Stream) -> CompiledModel:
    return (
        model
        if stream.has_own_state and stream.hops.network is model.network
        else model.with_network(stream.lowered)
    )


def beside_the_window(
    model: CompiledModel, options: StreamOptions, make: Callable[[Stream], T], is_asked: bool
) -> T | None:
    """What `make` gives for the stream that goes with a build or an export. A model over time gets
    one unasked, and then a stream that cannot be made is no error."""
    if is_asked:
        return make(model_stream(model, options))
    if not (is_signal(model.lowered) and model.profile.is_plain):
        return None
    try:
        return make(model_stream(model, options))
    except EdgeqError as problem:
        inform(f"There is no stream. {problem}")
        return None


def is_given(options: StreamOptions) -> bool:
    return any(value is not None for value in options.values())


def warn_if_unused(options: StreamOptions) -> None:
    """A stream's option is no error here, since a project file gives it to every command."""
    check_option_names(options)
    if given := [name for name, value in options.items() if value is not None]:
        warn(f"--{given[0]} has no use without --stream.")


def described(stream: Stream) -> str:
    hops, rate = stream.hops, stream.rate

    def length(rows: int) -> str:
        return f"{1000 * rows / rate:,.0f} ms" if rate else f"{rows:,} row{'s' * (rows > 1)}"

    text = f"A decision every {length(hops.hop)}"
    if stream.has_own_state:
        return f"{text}, from the model's own state."
    text += f", over a window of {length(hops.window)}."
    if hops.is_exact:
        return text
    wait = length(max(hops.first_rows - hops.window, 0))
    return (
        f"{text} The model's layers are padded, and a stream has real input there: its scores "
        f"differ from a window's, and come {wait} later."
    )
