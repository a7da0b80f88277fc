"""What training minimises."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgeq.ops.grids import TINY, Floats
from edgeq.training.samples import Batch, Indices

_TEMPERATURE = 2.0
_LABEL_SMOOTHING = 0.1


@dataclass(frozen=True)
class Objective:
    logits: int | None
    """The number of the output that holds a classifier's logits. It learns from the labels and
    from the teacher in equal parts. Every other output learns to match the teacher's."""
    draws: Indices | None = None
    """How often each class is drawn. The labels' loss makes up for that, so that the network takes
    all classes for equally likely (logit adjustment; Menon et al., 2021)."""

    def __call__(self, outputs: Sequence[Tensor], batch: Batch) -> Tensor:
        losses = []
        for number, output in enumerate(outputs):
            target = _like(output, batch.targets[number]) if batch.targets else None
            if number == self.logits:
                losses.append(self._of_logits(output.flatten(1).float(), batch.labels, target))
            elif target is not None:
                error = functional.mse_loss(output.float(), target)
                losses.append(error / (target.square().mean() + TINY))
        return torch.stack(losses).sum()

    def _of_logits(self, logits: Tensor, labels: Floats | None, target: Tensor | None) -> Tensor:
        losses = []
        if target is not None:
            soft = (target.flatten(1) / _TEMPERATURE).softmax(1)
            losses.append(functional.cross_entropy(logits / _TEMPERATURE, soft) * _TEMPERATURE**2)
        if labels is not None:
            draws = np.ones(logits.shape[1]) if self.draws is None else self.draws.clip(min=1.0)
            prior = _like(logits, draws / draws.sum())
            # A teacher's soft scores already do what smoothing does.
            smoothing = _LABEL_SMOOTHING if target is None else 0
            shares = _like(logits, labels).lerp(prior, smoothing)
            losses.append(functional.cross_entropy(logits + prior.log(), shares))
        return torch.stack(losses).mean()


def _like(tensor: Tensor, values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=tensor.device)
