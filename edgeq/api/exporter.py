"""`edgeq export`."""

from pathlib import Path
from typing import Unpack

from edgeq.api.model import ModelLike, compiled
from edgeq.compiler.exporting import ExportResult, export_model
from edgeq.compiler.planning import PlanOptions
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
    output: PathLike = DEFAULT_FOLDER,
    **options: Unpack[PlanOptions],
) -> ExportResult:
    """Writes sources for the user's own firmware into `output`, beside any other models there.

    `name` starts the C names, and defaults to the model file's. Kernels are chosen for `core`, or
    as `build` chooses them for `board`, or else for a Cortex-M4. `all_kernels` is for firmware
    that will load other images. `agent` adds the serial agent, through which `bench`, `run`,
    `evaluate` and `verify` reach that firmware. The options are those of `load`.
    """
    return export_model(
        compiled(model, options),
        Path(output),
        format=format,
        name=name,
        core=core,
        board=board,
        all_kernels=all_kernels,
        agent=agent,
    )
