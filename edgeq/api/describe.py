"""`edgeq info`."""

from dataclasses import replace
from typing import Unpack

from edgeq.api.model import ModelLike, compiled
from edgeq.compiler.describe import ModelInfo, describe, describe_engine
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import PlanOptions, plan_for, refuse_for_engine
from edgeq.files import PathLike
from edgeq.fpga.planner import plan_engine
from edgeq.hardware.board import load_any_board
from edgeq.hardware.fpga_board import FpgaBoard

__all__ = ["ModelInfo", "info"]


def _on_engine(model: CompiledModel, board: FpgaBoard) -> ModelInfo:
    """A model that does not fit is shown as the host runs it."""
    refuse_for_engine(model.planning, board)
    plan, problems = plan_engine(model.lowered.network, board.engine)
    if plan is not None:
        return describe_engine(model, plan, board)
    on_host = describe(model, *plan_for(model.lowered.network, None), None)
    return replace(on_host, board=board.name, fits=False, problems=tuple(problems))


def info(
    model: ModelLike = None, *, board: PathLike | None = None, **options: Unpack[PlanOptions]
) -> ModelInfo:
    """Layers, precisions, bytes and buffers; with `board`, also whether the model fits it."""
    target = None if board is None else load_any_board(board)
    loaded = compiled(model, options)
    if isinstance(target, FpgaBoard):
        return _on_engine(loaded, target)
    return describe(loaded, *plan_for(loaded.network, target, loaded.planning), target)
