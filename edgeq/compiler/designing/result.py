"""What `edgeq train` reports."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ModelFigures:
    """A model's score on the held-out samples, by the C runtime, and its cost on the board."""

    metric: str
    """The task's metric. Against a teacher without labels, a classifier has its "agreement", and a
    model of no known task its "output_error": the RMS distance over the teacher's own RMS."""
    value: float | None
    """The metric's value. None for a teacher where there are no labels."""
    accuracy: float | None
    """The same value, if the metric is the accuracy."""
    sampling_error: float | None
    """The standard error of the value."""
    fits: bool
    cycles: int | None
    """The cycles of all that `bench` times. None for a teacher that an FPGA cannot run."""
    milliseconds: float | None
    timing: str | None
    """"modelled" on the emulated core, "planned" on an FPGA, or "estimated" by the planner."""
    flash_bytes: int | None
    ram_bytes: int | None


@dataclass(frozen=True)
class CurvePoint:
    epochs: float
    loss: float
    """The mean training loss since the point before."""
    value: float
    """The metric on held-out samples, in PyTorch."""


@dataclass(frozen=True, kw_only=True)
class TrainResult(ModelFigures):
    output: Path | None
    """None in all processes under torchrun but the first, which alone writes the file."""
    board: str
    task: str
    classes: tuple[str, ...] | None
    network: str
    """The layers, as in "64k4s2, 96k5 P": channels, kernel, stride, and P for a max-pool."""
    augmentation: str
    epochs: float
    training_samples: int
    samples: int
    """The number of held-out samples."""
    held_out: str
    """Says in a few words which samples those are."""
    precision: tuple[float | None, ...] = ()
    recall: tuple[float | None, ...] = ()
    values: tuple[float | None, ...] = ()
    names: tuple[str, ...] | None = None
    threshold: float | None = None
    """These five are as in `EvalResult`."""
    teacher: ModelFigures | None
    curve: tuple[CurvePoint, ...]
    report: Path | None
    """The page that shows the learning curve and the mistakes."""
    notes: tuple[str, ...]
