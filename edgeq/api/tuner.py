"""`edgeq tune`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from edgeq.api.model import ModelLike, Progress, compiled
from edgeq.compiler.output_files import is_our_tuning
from edgeq.compiler.planning import PlanOptions
from edgeq.compiler.tuner import TuneResult, tune_model
from edgeq.files import DEFAULT_TUNING, PathLike, check_replaceable
from edgeq.hardware.board import load_board

__all__ = ["TuneResult", "tune"]


def tune(
    model: ModelLike = None,
    *,
    board: PathLike,
    port: str | None = None,
    output: PathLike = DEFAULT_TUNING,
    merge: Sequence[PathLike] = (),
    reset: bool = False,
    everything: bool = False,
    progress: Progress | None = None,
    **options: Unpack[PlanOptions],
) -> TuneResult:
    """Times the variants of each layer's kernel on a board, and adds the best to the file `output`.

    The file keeps its entries unless `reset`, and takes in those of the files in `merge`. A layer
    that has an entry is not measured again, unless a real board can replace the emulator's.
    `everything` measures also the variants that the cost model expects to be slow.
    """
    target, loaded, path = load_board(board), compiled(model, options), Path(output)
    check_replaceable(path, [*loaded.paths, Path(board)], is_our_tuning)
    return tune_model(
        loaded,
        target,
        port,
        path,
        merge=merge,
        reset=reset,
        everything=everything,
        progress=progress,
    )
