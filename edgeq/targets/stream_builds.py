"""Builds a model together with its stream."""

from dataclasses import replace

from edgeq.compiler.model import CompiledModel
from edgeq.compiler.streams import beside_the_window, hop_model, model_stream
from edgeq.streaming.stream import Stream
from edgeq.targets.builds import Build
from edgeq.targets.target import Target


def builds_of(
    target: Target, model: CompiledModel, with_bitstream: bool, hop: int | None
) -> tuple[Build, Build | None]:
    """The model's build, and that of its stream if it has one. A model with state is its stream."""

    def of_stream(stream: Stream) -> Build:
        built = target.build(hop_model(model, stream), with_bitstream)
        timing = {"hop": stream.hops.hop, "rate": stream.rate}
        return replace(built, report={**built.report, "stream": timing})

    if model.network.has_state:
        return of_stream(model_stream(model, {"hop": hop})), None
    window = target.build(model, with_bitstream)
    if not target.builds_streams and hop is None:
        return window, None
    return window, beside_the_window(model, {"hop": hop}, of_stream, hop is not None)
