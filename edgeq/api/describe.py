"""`edgeq info`."""

from typing import Unpack

from edgeq.api.model import ModelLike, compiled
from edgeq.compiler.describe import ModelInfo
from edgeq.compiler.planning import PlanOptions
from edgeq.files import PathLike
from edgeq.targets import HOST, load_target

__all__ = ["ModelInfo", "info"]


def info(
    model: ModelLike = None, *, board: PathLike | None = None, **options: Unpack[PlanOptions]
) -> ModelInfo:
    """Layers, precisions, bytes, buffers and an estimate of the time; with `board`, also whether
    the model fits it."""
    return load_target(HOST if board is None else board).describe(compiled(model, options))
