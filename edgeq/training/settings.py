"""The settings that `train` and `quantize --epochs` share. They are checked without PyTorch."""

import importlib.util
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edgeq.errors import EdgeqError

if TYPE_CHECKING:
    from edgeq.training.processes import ProcessGroup


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    batch_size: int
    """Samples in one process's batch."""
    seed: int


@dataclass(frozen=True)
class RunSettings:
    learning_rate: float
    device: str
    checkpoint: Path
    seed: int

    def __post_init__(self) -> None:
        if not 0 < self.learning_rate < math.inf:
            raise EdgeqError(f"The learning rate is {self.learning_rate}. Give one such as 0.003.")

    @contextmanager
    def processes(self) -> Iterator["ProcessGroup"]:
        """This process on its device, with any others that torchrun has started."""
        require_torch()
        from edgeq.training.processes import checked_device, joined

        with joined(checked_device(self.device)) as group:
            yield group


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise EdgeqError(
            "Training needs PyTorch, which is not installed. Install edgeq's `train` extra, or run "
            "`pip install torch`. Quantizing without --epochs needs neither."
        )
