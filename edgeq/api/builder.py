"""`edgeq build`."""

from pathlib import Path
from typing import Unpack

from edgeq.api.model import ModelLike, compiled
from edgeq.compiler.planning import PlanOptions
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.targets import load_target
from edgeq.targets.build_folder import BuildResult, write_build
from edgeq.targets.sources import sources_of
from edgeq.targets.stream_builds import builds_of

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
    outer, inner = builds_of(target, loaded, bitstream, hop)
    return write_build(Path(output), outer, loaded.graph.metadata, sources, inner)
