"""`edgeq quantize`, and the Calibrator."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgeq.api.model import Model, compiled
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.quantizing.calibration import Calibration
from edgeq.compiler.quantizing.fine_tuning import FineTuning
from edgeq.compiler.quantizing.job import Job
from edgeq.compiler.quantizing.modules import from_module, is_module
from edgeq.compiler.quantizing.quantize import quantize_job
from edgeq.compiler.quantizing.result import QuantizeResult
from edgeq.data import DataLike
from edgeq.files import PathLike
from edgeq.hardware.board import load_any_board
from edgeq.ops.grids import DEFAULT_SCHEME
from edgeq.quantizer.calibration import Progress
from edgeq.quantizer.choice import Overrides
from edgeq.targets import target_of

if TYPE_CHECKING:
    import torch

__all__ = ["Calibrator", "QuantizeResult", "quantize"]


def _float_model(
    model: "Model | PathLike | torch.nn.Module",
    shape: Sequence[int] | None,
    data: DataLike | None,
    front_end: str | None = None,
) -> tuple[CompiledModel, DataLike | None]:
    if is_module(model):
        source, data = from_module(model, shape, data)
    else:
        source = compiled(model, None if shape is None else {"shapes": [shape]})
    return source.with_options({"front_end": front_end}) if front_end else source, data


def quantize(
    model: "Model | PathLike | torch.nn.Module",
    data: DataLike | None = None,
    *,
    output: PathLike,
    precision: str = "w1a2",
    overrides: Overrides | None = None,
    max_drop: float | None = None,
    board: PathLike | None = None,
    task: str | None = None,
    false_alarms: float | None = None,
    validation: DataLike | None = None,
    samples: int = 1024,
    scheme: str = DEFAULT_SCHEME,
    ranges: str = "mse",
    percentile: float = 99.99,
    preserve_type: bool = False,
    shape: Sequence[int] | None = None,
    front_end: str | None = None,
    epochs: int = 0,
    learning_rate: float = 3e-3,
    batch_size: int = 64,
    trained_ranges: str = "learned",
    device: str = "cpu",
    checkpoint: PathLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> QuantizeResult:
    """Quantizes a float or int8 model, from ONNX, TFLite or PyTorch, into the QONNX `output`.

    The options are those of the command, which docs/quantizing.md explains. `overrides` gives a
    precision to single layers, by name or by number from 1. `progress` is told the stage, how
    much of it is done, and how much there is in all.
    """
    source, data = _float_model(model, shape, data, front_end)
    target = None if board is None else target_of(load_any_board(board))
    job = Job(
        source.with_task(task),
        precision,
        overrides,
        scheme,
        ranges,
        percentile,
        preserve_type,
        target,
        false_alarms,
    )
    saved = Path(checkpoint or f"{Path(output)}.checkpoint")
    tuning = FineTuning(epochs, learning_rate, batch_size, trained_ranges, device, saved, seed)
    return quantize_job(
        job,
        data,
        output,
        max_drop=max_drop,
        validation=validation,
        samples=samples,
        tuning=tuning,
        progress=progress,
    )


class Calibrator(Calibration):
    """Calibrates on batches as they come. The options are those of `quantize`, and a PyTorch
    module needs its `shape`.

    It keeps an even random choice of `samples` of all that it is shown, so its memory is fixed.
    With ranges="minmax", every sample widens the ranges, kept or not.
    """

    def __init__(
        self,
        model: "Model | PathLike | torch.nn.Module",
        *,
        precision: str = "w1a2",
        overrides: Overrides | None = None,
        scheme: str = DEFAULT_SCHEME,
        ranges: str = "mse",
        percentile: float = 99.99,
        preserve_type: bool = False,
        shape: Sequence[int] | None = None,
        samples: int = 1024,
        seed: int = 0,
    ) -> None:
        source, _ = _float_model(model, shape, None)
        job = Job(source, precision, overrides, scheme, ranges, percentile, preserve_type)
        super().__init__(job, samples, seed)
