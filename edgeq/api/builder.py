"""`edgeq build`."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from edgeq.api.model import ModelLike, compiled
from edgeq.compiler.planning import PlanOptions
from edgeq.compiler.streams import beside_the_window, hop_model, model_stream
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.streaming.stream import Stream
from edgeq.targets import load_target
from edgeq.targets.build_folder import BuildResult, write_build
from edgeq.targets.builds import Build
from edgeq.targets.mcu import McuTarget
from edgeq.targets.sources import sources_of

__all__ = ["BuildResult", "build"]


def build(
    model: ModelLike = None,
    *,
    board: PathLike,
    output: PathLike = DEFAULT_FOLDER,
    bitstream: bool = True,
    hop: int | None = None,
    **options: Unpack[PlanOptions],
) -> BuildResult:
    """Writes benchmark firmware for `board`, the model image and a report into `output`.

    For an FPGA it writes the Verilog, and its `bitstream`. The options are those of `load`.
    A model over time also gets firmware for its stream, in the folder `stream` there. For a model
    over a map, `hop` asks for that.
    """
    target, loaded = load_target(board), compiled(model, options)
    sources = sources_of(loaded, board)

    def stream_build(stream: Stream) -> Build:
        built = target.build(hop_model(loaded, stream), bitstream)
        return replace(
            built, report={**built.report, "stream": {"hop": stream.hops.hop, "rate": stream.rate}}
        )

    if loaded.network.has_state:
        window, inner = stream_build(model_stream(loaded, {"hop": hop})), None
    else:
        window, inner = target.build(loaded, bitstream), None
        if isinstance(target, McuTarget) or hop is not None:
            inner = beside_the_window(loaded, {"hop": hop}, stream_build, hop is not None)
    return write_build(Path(output), window, loaded.graph.metadata, sources, inner)
