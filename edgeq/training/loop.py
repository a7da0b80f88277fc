"""The training loop of both `train` and `quantize --epochs`."""

import hashlib
import itertools
import math
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from edgeq.errors import EdgeqError
from edgeq.training.checkpoint import Checkpoint, History
from edgeq.training.losses import Objective
from edgeq.training.module import NetModule, is_finite, on_arrays
from edgeq.training.optimizer import Optimizer
from edgeq.training.processes import ProcessGroup
from edgeq.training.samples import Forward, Indices, TrainingSet
from edgeq.training.settings import Schedule

_WARM_UP = 0.03
_FADE_IN = 0.6
"""The shares of the schedule over which the rate rises, and the weights become quantized."""
_FEWEST_ITERATIONS = 20
"""A schedule has that many however short its time is."""
_SECONDS_BETWEEN_CHECKPOINTS = 30
_CURVE_POINTS = 20
_SAMPLES_BETWEEN_POINTS = 10
"""For each held-out sample that a point of the curve scores, so that scoring takes little time."""


@dataclass(frozen=True)
class Validation:
    """Scores the module on `samples` held-out samples, for the learning curve."""

    score: Callable[[Forward], float]
    samples: int


@dataclass(frozen=True)
class Position:
    """Where a run is after an iteration."""

    epoch: int
    """The epoch's number, from 1."""
    done: int
    total: int
    """The iterations that the epoch has had, and has in all."""
    share: float
    """The part of the whole schedule that is done."""


@dataclass(frozen=True)
class Outcome:
    history: History
    epochs: float
    resumed_after: int
    """The iterations that the checkpoint had done, or 0 if there was none."""

    def notes(self, checkpoint: Path) -> list[str]:
        note = f"Training resumed from {checkpoint}, after iteration {self.resumed_after:,}."
        return [note] if self.resumed_after else []


@dataclass(frozen=True)
class Trainer:
    module: NetModule
    samples: TrainingSet
    objective: Objective
    schedule: Schedule
    group: ProcessGroup
    validation: Validation | None = None
    deadline: float = math.inf
    """If the epochs would run past this time.monotonic(), the schedule is fitted to end then."""
    design: str = ""
    """The text that checkpoints keep for `train`, about the network that it has chosen."""

    @property
    def _batch_size(self) -> int:
        return min(self.schedule.batch_size, len(self.samples.indices) // self.group.size)

    @property
    def _per_epoch(self) -> int:
        return len(self.samples.indices) // (self._batch_size * self.group.size)

    def run(self, path: Path, origin: bytes, progress: Callable[[Position], None]) -> Outcome:
        """Trains the module in place. It resumes from the checkpoint at `path` if that is of the
        same run; `origin` stands for whatever else makes it so, such as the teacher's weights."""
        if self._batch_size < 2:
            raise EdgeqError(
                f"Training needs 2 samples for each process, and has {len(self.samples.indices)} "
                "in all. Give more data."
            )
        module, group, run = self.module, self.group, self._digest(origin)
        if group.from_first(run.encode()) != run.encode():
            raise EdgeqError(
                f"Process {group.rank} has another model, other data or other settings than the "
                "first. Give every machine the same files and the same command."
            )
        module.to(group.device).train()
        dtype = group.fast_dtype() if module.is_narrow else torch.float32
        optimizer = Optimizer(module.parameters(), module.matrices(), dtype)
        checkpoint = Checkpoint(path, run, module, optimizer, self.design)
        history = checkpoint.resume(group)
        resumed_after = history.iterations
        self._iterate(optimizer, dtype, checkpoint, history, progress)
        module.fade_in(1)
        module.cpu().eval()
        return Outcome(history, history.iterations / self._per_epoch, resumed_after)

    def _iterate(
        self,
        optimizer: Optimizer,
        dtype: torch.dtype,
        checkpoint: Checkpoint,
        history: History,
        progress: Callable[[Position], None],
    ) -> None:
        module, group, schedule = self.module, self.group, self.schedule
        student, most = group.together(module), schedule.epochs * self._per_epoch
        share = first_share = max(history.share, history.iterations / most)
        started = saved_at = time.monotonic()
        seconds, batches = max(self.deadline - started, 1e-3), self._batches(history.iterations)
        while share < 1:
            random = np.random.default_rng([schedule.seed, history.iterations, group.rank, 1])
            batch = self.samples.batch(next(batches), random)
            module.fade_in(min((share + 1 / most) / _FADE_IN, 1))
            with torch.autocast(group.device.type, dtype, enabled=dtype != torch.float32):
                outputs = student(torch.tensor(batch.samples, device=group.device))
            loss = self.objective(outputs if isinstance(outputs, tuple) else (outputs,), batch)
            torch.autograd.backward(loss)
            optimizer.update(schedule.learning_rate * _rate(share + 0.5 / most))

            history.iterations += 1
            by_time = first_share + (time.monotonic() - started) / seconds
            by_time = min(by_time, history.iterations / _FEWEST_ITERATIONS, 1)
            share = history.share = max(history.iterations / most, self._agreed(by_time))
            self._extend_curve(history, loss.item())
            if share == 1 or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                if not is_finite(module):
                    raise EdgeqError("Training diverged. Lower --learning-rate.")
                if group.rank == 0:
                    checkpoint.save(history)
                saved_at = time.monotonic()
            epoch, place = divmod(history.iterations - 1, self._per_epoch)
            progress(Position(epoch + 1, place + 1, self._per_epoch, share))

    def _batches(self, first: int) -> Iterator[Indices]:
        """The numbers of this process's samples, for each iteration from `first` on."""
        shape = self._per_epoch, self.group.size, self._batch_size
        first_epoch, skipped = divmod(first, self._per_epoch)
        for epoch in itertools.count(first_epoch):
            order = self.samples.epoch(np.random.default_rng([self.schedule.seed, epoch]))
            yield from order[: math.prod(shape)].reshape(shape)[skipped:, self.group.rank]
            skipped = 0

    def _agreed(self, by_time: float) -> float:
        """The first process's clock counts for all."""
        if self.deadline == math.inf:
            return by_time
        return float(struct.unpack("d", self.group.from_first(struct.pack("d", by_time)))[0])

    def _extend_curve(self, history: History, loss: float) -> None:
        """Takes in an iteration's loss, and adds a point if one is due."""
        if self.validation is None or self.group.rank:
            return
        history.losses.append(loss)
        is_due = history.share * _CURVE_POINTS >= len(history.curve) + 1
        wanted = min(_SAMPLES_BETWEEN_POINTS * self.validation.samples, len(self.samples.indices))
        if history.share == 1 or (is_due and len(history.losses) * self._batch_size >= wanted):
            score = self.validation.score(on_arrays(self.module.eval(), self.group.device))
            self.module.train()
            epochs = history.iterations / self._per_epoch
            history.curve.append((epochs, float(np.mean(history.losses)), score))
            history.losses.clear()

    def _digest(self, origin: bytes) -> str:
        """Identifies the run. The samples count by a spread of 64 of them. The text is fixed, as
        every checkpoint that a release wrote holds its digest."""
        schedule, samples = self.schedule, self.samples
        text = (
            f"({self.module.signature()}, Schedule(epochs={schedule.epochs!r}, learning_rate="
            f"{schedule.learning_rate!r}, batch_size={schedule.batch_size!r}, "
            f"seed={schedule.seed!r}), {self.group.size})"
        )
        digest = hashlib.sha256(text.encode())
        spread = samples.indices[:: math.ceil(len(samples.indices) / 64)]
        for array in samples.indices, samples.labels, samples.floats(spread):
            digest.update(b"" if array is None else array.tobytes())
        digest.update(origin)
        return digest.hexdigest()


def _rate(share: float) -> float:
    """The learning rate over its peak: up in a short line, and down to zero in a long one."""
    return max(min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP)), 0)
