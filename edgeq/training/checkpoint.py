"""The state of an unfinished training run, as plain arrays in an .npz. Nothing is pickled."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from edgeq.data.array_files import to_npz
from edgeq.errors import EdgeqError
from edgeq.files import read_file, write_files
from edgeq.training.optimizer import Optimizer
from edgeq.training.processes import ProcessGroup

_VERSION = 2
"""Version 1 has no `share`, `curve`, `losses` or `design`, and has Adam's state throughout."""
_NEXT_STEP = "Delete it to start afresh, or name another with --checkpoint."


@dataclass
class History:
    """How far a run has come."""

    iterations: int = 0
    share: float = 0
    """The part of the schedule that is done, from 0 to 1."""
    curve: list[tuple[float, float, float]] = field(default_factory=list)
    """The learning curve: epochs done, the training loss, and the score on held-out samples."""
    losses: list[float] = field(default_factory=list)
    """The loss of each iteration since the curve's last point."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str
    """A digest of the model, the data and the settings."""
    module: nn.Module
    optimizer: Optimizer
    design: str
    """What `train` needs to build the same network again. `saved_design` reads it."""

    def save(self, history: History) -> None:
        facts = {"version": _VERSION, "run": self.run, "step": history.iterations}
        facts |= {"share": history.share, "curve": history.curve, "losses": history.losses}
        facts |= {"design": self.design}
        tensors = {f"module/{name}": value for name, value in self.module.state_dict().items()}
        for number, state in self.optimizer.state().items():
            tensors |= {f"optimizer/{number}/{name}": value for name, value in state.items()}
        arrays = {name: np.array(value) for name, value in facts.items()}
        arrays |= {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        write_files({self.path: to_npz(arrays)})

    def resume(self, group: ProcessGroup) -> History:
        """Restores what was saved, if anything was."""
        with _opened(self.path, group) as arrays:
            return self._restore(arrays) if arrays else History()

    def _restore(self, arrays: dict[str, np.ndarray]) -> History:
        if str(arrays["run"]) != self.run:
            raise EdgeqError(
                f"The checkpoint {self.path} is of a run with another model, other data or other "
                f"settings. Repeat that run's command to finish it. Otherwise: {_NEXT_STEP}"
            )
        self.module.load_state_dict(
            {name: torch.tensor(arrays[f"module/{name}"]) for name in self.module.state_dict()}
        )
        state: dict[int, dict[str, Tensor]] = {}
        for key, array in arrays.items():
            if key.startswith("optimizer/"):
                _, number, name = key.split("/")
                state.setdefault(int(number), {})[name] = torch.tensor(array)
        self.optimizer.restore(state)
        if arrays["version"] == 1:
            return History(int(arrays["step"]))
        curve = [(epochs, loss, score) for epochs, loss, score in arrays["curve"].tolist()]
        return History(
            int(arrays["step"]), float(arrays["share"]), curve, arrays["losses"].tolist()
        )


def saved_design(path: Path, group: ProcessGroup) -> str:
    """The `design` of the checkpoint at `path`, or no text if there is none."""
    with _opened(path, group) as arrays:
        return str(arrays.get("design", ""))


@contextmanager
def _opened(path: Path, group: ProcessGroup) -> Iterator[dict[str, np.ndarray]]:
    """Gives the checkpoint's arrays, or none. Only the first process needs the file."""
    is_here = group.rank == 0 and path.exists()
    data = group.from_first(read_file(path, "checkpoint") or b"\0" if is_here else b"")
    try:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False)) if data else {}
        if data and arrays["version"] > _VERSION:
            raise EdgeqError(f"The checkpoint {path} is from a later edgeq. Upgrade edgeq.")
        yield arrays
    except (
        *(ValueError, TypeError, KeyError, EOFError, OSError, RuntimeError),
        *(zipfile.BadZipFile, zlib.error),
    ):
        raise EdgeqError(
            f"The checkpoint {path} is damaged, or is not one of edgeq's. {_NEXT_STEP}"
        ) from None
