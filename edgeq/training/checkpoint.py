"""The state of an unfinished fine-tuning, as plain arrays in an .npz. Nothing is pickled."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from edgeq.data.array_files import to_npz
from edgeq.errors import EdgeqError
from edgeq.files import read_file, write_files
from edgeq.training.processes import ProcessGroup

_VERSION = 1
_NEXT_STEP = "Delete it to start afresh, or name another with --checkpoint."


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str
    """A digest of the model, the data and the settings."""
    module: nn.Module
    optimizer: torch.optim.Optimizer

    def save(self, step: int) -> None:
        arrays = {"version": np.array(_VERSION), "run": np.array(self.run), "step": np.array(step)}
        tensors = {f"module/{name}": value for name, value in self.module.state_dict().items()}
        for number, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{name}": value for name, value in state.items()}
        arrays |= {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        write_files({self.path: to_npz(arrays)})

    def resume(self, team: ProcessGroup) -> int:
        """Restores what was saved, if anything was, and returns the steps already taken. Only the
        first process needs the file."""
        is_here = team.rank == 0 and self.path.exists()
        data = team.from_first(read_file(self.path, "checkpoint") or b"\0" if is_here else b"")
        if not data:
            return 0
        try:
            return self._restore(dict(np.load(io.BytesIO(data), allow_pickle=False)))
        except (
            *(ValueError, TypeError, KeyError, EOFError, OSError, RuntimeError),
            *(zipfile.BadZipFile, zlib.error),
        ):
            raise EdgeqError(
                f"The checkpoint {self.path} is damaged, or is not one of edgeq's. {_NEXT_STEP}"
            ) from None

    def _restore(self, arrays: dict[str, np.ndarray]) -> int:
        if arrays["version"] != _VERSION:
            raise EdgeqError(f"The checkpoint {self.path} is from a later edgeq. Upgrade edgeq.")
        if str(arrays["run"]) != self.run:
            raise EdgeqError(
                f"The checkpoint {self.path} is of a run with another model, other data or other "
                f"settings. Repeat that run's command to finish it. Otherwise: {_NEXT_STEP}"
            )
        self.module.load_state_dict(
            {name: torch.tensor(arrays[f"module/{name}"]) for name in self.module.state_dict()}
        )
        saved = self.optimizer.state_dict()
        for key, array in arrays.items():
            if key.startswith("optimizer/"):
                _, number, name = key.split("/")
                saved["state"].setdefault(int(number), {})[name] = torch.tensor(array)
        self.optimizer.load_state_dict(saved)
        return int(arrays["step"])
