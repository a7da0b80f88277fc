"""`edgeq train`."""

from collections.abc import Sequence
from pathlib import Path

from edgeq.api.model import Model, compiled
from edgeq.compiler.designing.job import Settings, train_network
from edgeq.compiler.designing.result import TrainResult
from edgeq.compiler.designing.sizing import Budget
from edgeq.compiler.designing.splits import DataSettings
from edgeq.data import DataLike
from edgeq.files import PathLike
from edgeq.hardware.board import load_any_board
from edgeq.quantizer.calibration import Progress, no_progress
from edgeq.targets import target_of
from edgeq.training.settings import RunSettings

__all__ = ["TrainResult", "train"]


def train(
    data: DataLike,
    *,
    output: PathLike,
    board: PathLike = "stm32",
    max_ms: float | None = None,
    max_cycles: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    teacher: Model | PathLike | None = None,
    task: str | None = None,
    points: bool = False,
    false_alarms: float | None = None,
    validation: DataLike | None = None,
    split: str | None = None,
    window: int | None = None,
    shape: Sequence[int] | None = None,
    family: str | None = None,
    augment: str | None = None,
    noise: PathLike | None = None,
    front_end: str | None = None,
    balance: bool = True,
    learning_rate: float = 0.01,
    batch_size: int | None = None,
    device: str = "cpu",
    checkpoint: PathLike | None = None,
    seed: int = 0,
    report: PathLike | None = None,
    progress: Progress | None = None,
) -> TrainResult:
    """Designs a W1A2 network for `data` that keeps the budget on `board`, trains it, and writes it
    to `output` as QONNX.

    The options are those of the command, which docs/training.md explains. `report` names a folder
    for report.html. `progress` is told the stage, how much of it is done, and how much there is.
    """
    run = RunSettings(learning_rate, device, Path(checkpoint or f"{Path(output)}.checkpoint"), seed)
    folder = None if report is None else Path(report)
    settings = Settings(
        Path(output),
        folder,
        minutes,
        epochs,
        augment,
        balance,
        batch_size,
        run,
        false_alarms,
        None if noise is None else Path(noise),
    )
    hardware = load_any_board(board)
    budget = Budget(target_of(hardware), hardware.clock_hz, max_ms, max_cycles)
    source = None if teacher is None else compiled(teacher)
    if source and front_end and not source.front_end:
        source, front_end = source.with_options({"front_end": front_end}), None
    reading = DataSettings(
        data, split, validation, task, window, shape, family, seed, points, front_end
    )
    return train_network(settings, budget, reading, source, progress or no_progress)
