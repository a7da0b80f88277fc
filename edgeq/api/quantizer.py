"""`edgeq quantize`, and the Calibrator."""

from collections.abc import Sequence
from pathlib import Path

from edgeq.api.model import Model, compiled
from edgeq.compiler.quantizing.calibration import Calibration
from edgeq.compiler.quantizing.fine_tuning import FineTuning
from edgeq.compiler.quantizing.job import Job
from edgeq.compiler.quantizing.quantize import quantize_job
from edgeq.compiler.quantizing.result import QuantizeResult
from edgeq.data import DataLike
from edgeq.files import PathLike
from edgeq.quantizer.calibration import Progress
from edgeq.quantizer.choice import Overrides
from edgeq.ops.grids import DEFAULT_SCHEME

__all__ = ["Calibrator", "QuantizeResult", "quantize"]


def quantize(
    model: Model | PathLike,
    data: DataLike | None = None,
    *,
    output: PathLike,
    precision: str = "w1a2",
    overrides: Overrides | None = None,
    max_drop: float | None = None,
    validation: DataLike | None = None,
    samples: int = 1024,
    scheme: str = DEFAULT_SCHEME,
    ranges: str = "mse",
    percentile: float = 99.99,
    preserve_type: bool = False,
    shape: Sequence[int] | None = None,
    epochs: int = 0,
    learning_rate: float = 3e-3,
    batch_size: int = 64,
    trained_ranges: str = "learned",
    device: str = "cpu",
    checkpoint: PathLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> QuantizeResult:
    """Quantizes a float ONNX or TFLite model, and writes it to `output` as QONNX.

    The options are those of the command, which docs/quantizing.md explains. `overrides` gives a
    precision to single layers, by name or by number from 1. `progress` is told the stage, how
    much of it is done, and how much there is in all.
    """
    source = compiled(model, None if shape is None else {"shapes": [shape]})
    job = Job(source, precision, overrides, scheme, ranges, percentile, preserve_type)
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
    """The options are those of `quantize`.

    It keeps an even random choice of `samples` of all that it is shown, so its memory is fixed.
    With ranges="minmax", every sample widens the ranges, kept or not.
    """

    def __init__(
        self,
        model: Model | PathLike,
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
        source = compiled(model, None if shape is None else {"shapes": [shape]})
        job = Job(source, precision, overrides, scheme, ranges, percentile, preserve_type)
        super().__init__(job, samples, seed)
