"""`edgeq export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from edgeq.api.model import ModelLike, compiled
from edgeq.compiler.exporting import ExportResult, export_model
from edgeq.compiler.planning import PlanOptions
from edgeq.data import Data
from edgeq.files import DEFAULT_FOLDER, PathLike

__all__ = ["ExportResult", "export"]


def export(
    model: ModelLike = None,
    *,
    format: str,
    name: str | None = None,
    core: str | None = None,
    board: PathLike | None = None,
    all_kernels: bool = False,
    agent: bool = False,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    raw_type: str | None = None,
    classes: Sequence[str] | None = None,
    output: PathLike = DEFAULT_FOLDER,
    threshold: float | None = None,
    hop: int | None = None,
    rate: float | None = None,
    smoothing: float | None = None,
    quiet: float | None = None,
    background: Sequence[str] | None = None,
    **options: Unpack[PlanOptions],
) -> ExportResult:
    """Writes sources for the user's own firmware into `output`, beside any other models there.

    `name` starts the C names, and defaults to the model file's. Kernels are chosen for `core`, or
    as `build` chooses them for `board`, or else for a Cortex-M4. `all_kernels` is for firmware
    that will load other images. `agent` adds the serial agent, through which `bench`, `run`,
    `evaluate` and `verify` reach that firmware.

    `mean`, `std`, `raw_type` and `classes` are as in `Data`, for a model that stores none, such as
    a TFLite one. Its sources then take raw data, by default uint8. The options are those of `load`.

    A model over time also gets functions that stream. The arguments from `threshold` on are as in
    `run`, and any of those after it asks for a stream of a model over a map.
    """
    told = Data((), mean=mean, std=std, raw_type=raw_type, classes=classes)
    return export_model(
        compiled(model, options).told(told),
        Path(output),
        format=format,
        name=name,
        core=core,
        board=board,
        all_kernels=all_kernels,
        agent=agent,
        threshold=threshold,
        streaming={
            "hop": hop,
            "rate": rate,
            "smoothing": smoothing,
            "quiet": quiet,
            "background": background,
        },
    )
