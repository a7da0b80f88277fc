"""The fine-tuning loop: Adam over one cycle, distilling from the float model."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from edgeq.errors import EdgeqError
from edgeq.ops import FakeQuant
from edgeq.ops.grids import TINY, Floats
from edgeq.quantizer.calibration import Progress
from edgeq.quantizer.net import Net
from edgeq.training.checkpoint import Checkpoint
from edgeq.training.module import NetModule, float_module, is_finite
from edgeq.training.processes import ProcessGroup

_TEMPERATURE = 2.0
_WARM_UP = 0.1
_SECONDS_BETWEEN_CHECKPOINTS = 30


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    batch_size: int
    """Of each process."""
    seed: int


@dataclass(frozen=True)
class TrainingSet:
    """What to learn from."""

    floats: Callable[[NDArray[np.int64]], Floats]
    indices: NDArray[np.int64]
    """Of the samples that training may see."""
    labels: NDArray[np.int64] | None
    logits: int | None
    """The number of the output that holds a classifier's logits, if one does."""


def fine_tune(
    module: NetModule,
    source: Net,
    lessons: TrainingSet,
    schedule: Schedule,
    team: ProcessGroup,
    checkpoint_path: Path,
    progress: Progress,
) -> int:
    """Trains `module` in place. Returns the step that it resumed from, or 0."""
    size = min(schedule.batch_size, len(lessons.indices) // team.size)
    if size < 2:
        raise EdgeqError(
            f"Fine-tuning needs 2 samples for each process, and has {len(lessons.indices)} in all. "
            "Give more data."
        )
    run = _digest(module, source, lessons, schedule, team.size)
    if team.from_first(run.encode()) != run.encode():
        raise EdgeqError(
            f"Process {team.rank} has another model, other data or other settings than the first. "
            "Give every machine the same files and the same command."
        )
    module.to(team.device).train()
    optimizer = torch.optim.Adam(module.parameters(), foreach=True)
    checkpoint = Checkpoint(checkpoint_path, run, module, optimizer)
    first, saved_at = checkpoint.resume(team), time.monotonic()
    student, teacher = team.together(module), _Teacher(source, lessons, team.device)
    steps = len(lessons.indices) // (size * team.size)
    for epoch in range(first // steps, schedule.epochs):
        order = np.random.default_rng([schedule.seed, epoch]).permutation(lessons.indices)
        batches = order[: steps * team.size * size].reshape(steps, team.size, size)[:, team.rank]
        for place in range(max(first - epoch * steps, 0), steps):
            step = epoch * steps + place
            rate = schedule.learning_rate * _cycle((step + 0.5) / (steps * schedule.epochs))
            optimizer.param_groups[0]["lr"] = rate
            samples = torch.tensor(lessons.floats(batches[place]), device=team.device)
            optimizer.zero_grad()
            torch.autograd.backward(teacher.loss(_all(student(samples)), samples, batches[place]))
            optimizer.step()
            if place + 1 == steps or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                if not is_finite(module):
                    raise EdgeqError("Fine-tuning diverged. Lower --learning-rate.")
                if team.rank == 0:
                    checkpoint.save(step + 1)
                saved_at = time.monotonic()
            progress(f"Epoch {epoch + 1} of {schedule.epochs}", place + 1, steps)
    module.cpu().eval()
    return first


def _cycle(share: float) -> float:
    """Up in a line, and down to zero in half a cosine."""
    if share < _WARM_UP:
        return share / _WARM_UP
    return (1 + math.cos(math.pi * (share - _WARM_UP) / (1 - _WARM_UP))) / 2


def _all(outputs: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


class _Teacher:
    """The float model. A plain classifier's logits are kept, so later epochs need not run it."""

    def __init__(self, source: Net, lessons: TrainingSet, device: torch.device) -> None:
        self._module, self._lessons = float_module(source).to(device), lessons
        self._kept = None
        if lessons.logits is not None and len(source.outputs) == 1:
            shape = int(lessons.indices.max()) + 1, *source.shapes[source.outputs[0]]
            self._kept = torch.full(shape, torch.nan, device=device)

    def _outputs(self, samples: Tensor, indices: Tensor) -> tuple[Tensor, ...]:
        if self._kept is None:
            return _all(self._module(samples))
        if self._kept[indices].isnan().any():
            self._kept[indices] = self._module(samples)
        return (self._kept[indices],)

    def loss(
        self, outputs: tuple[Tensor, ...], samples: Tensor, batch: NDArray[np.int64]
    ) -> Tensor:
        """Logits learn half from the labels, where there are any. Other outputs learn to match."""
        labels, losses = self._lessons.labels, []
        targets = self._outputs(samples, torch.tensor(batch, device=samples.device))
        for number, (output, target) in enumerate(zip(outputs, targets, strict=True)):
            if number != self._lessons.logits:
                losses.append(functional.mse_loss(output, target) / (target.square().mean() + TINY))
                continue
            logits, soft = output.flatten(1), (target.flatten(1) / _TEMPERATURE).softmax(1)
            loss = functional.cross_entropy(logits / _TEMPERATURE, soft) * _TEMPERATURE**2
            if labels is not None:
                truth = torch.tensor(labels[batch], device=logits.device)
                loss = (loss + functional.cross_entropy(logits, truth)) / 2
            losses.append(loss)
        return torch.stack(losses).sum()


def _digest(
    module: NetModule, source: Net, lessons: TrainingSet, schedule: Schedule, processes: int
) -> str:
    """Of what makes a run the same run. The samples count by a spread of 64 of them."""
    settings = [
        (type(trained).__name__, getattr(op, "precision", None), getattr(op, "scheme", None))
        for op, trained in zip(module._net.ops, module.ops, strict=True)
    ]
    zeros = [op.grid.zero for op in module._net.ops if isinstance(op, FakeQuant) and op.grid]
    digest = hashlib.sha256(repr((settings, zeros, schedule, processes)).encode())
    spread = lessons.indices[:: math.ceil(len(lessons.indices) / 64)]
    for array in lessons.indices, lessons.labels, lessons.floats(spread):
        digest.update(b"" if array is None else array.tobytes())
    for layer in source.layers:
        digest.update(layer.weights.tobytes())
    return digest.hexdigest()
