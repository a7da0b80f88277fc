"""What training minimises."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgeq.data.marks.masks import IGNORED
from edgeq.ops.grids import TINY, Floats
from edgeq.tasks.losses import (
    CrossEntropy,
    HeatMap,
    Loss,
    OutputError,
    PixelCrossEntropy,
    SquaredError,
)
from edgeq.training.samples import Batch, Indices

_TEMPERATURE = 2.0
_LABEL_SMOOTHING = 0.1
_BOX_WEIGHT = 1.0


@dataclass(frozen=True)
class Objective:
    logits: int | None
    """The number of the output that holds a classifier's logits. It learns from the labels and
    from the teacher in equal parts. Every other output learns to match the teacher's."""
    draws: Indices | None = None
    """How often each class is drawn. The labels' loss makes up for that, so that the network takes
    all classes for equally likely (logit adjustment; Menon et al., 2021)."""
    loss: Loss | None = None
    """The loss of the one output, where it learns from labels that are no classes."""
    stds: Floats | float = 1.0
    """The spread of each of its values, for a SquaredError."""

    def __call__(self, outputs: Sequence[Tensor], batch: Batch) -> Tensor:
        if self.loss and batch.labels is not None:
            return self._of_labels(outputs[0].float(), _like(outputs[0], batch.labels))
        losses = []
        for number, output in enumerate(outputs):
            target = _like(output, batch.targets[number]) if batch.targets else None
            if number == self.logits:
                losses.append(self._of_logits(output.flatten(1).float(), batch.labels, target))
            elif target is not None:
                error = functional.mse_loss(output.float(), target)
                losses.append(error / (target.square().mean() + TINY))
        return torch.stack(losses).sum()

    def _of_labels(self, output: Tensor, labels: Tensor) -> Tensor:
        match self.loss:
            case SquaredError():
                errors = (output - labels.view_as(output)).flatten(1)
                return (errors / _like(output, np.asarray(self.stds))).square().mean()
            case PixelCrossEntropy():
                logits = functional.interpolate(
                    output.movedim(3, 1), labels.shape[1:], mode="bilinear"
                )
                total = functional.cross_entropy(
                    logits, labels.long(), ignore_index=IGNORED, reduction="sum"
                )
                return total / labels.numel()
            case HeatMap(class_count):
                return _of_heat_maps(output, labels, class_count)
            case CrossEntropy() | OutputError() | None:
                raise AssertionError(self.loss)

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


def _of_heat_maps(output: Tensor, target: Tensor, class_count: int) -> Tensor:
    """The focal loss of CornerNet (Law and Deng, 2018), which spares the cells near a peak. Rare
    classes count for more, and the errors of a box count relative to its size."""
    logits, heat = output[..., :class_count], target[..., :class_count]
    scores, is_peak = logits.sigmoid(), heat == 1
    on_peaks = (1 - scores).square() * functional.softplus(-logits)
    elsewhere = (1 - heat) ** 4 * scores.square() * functional.softplus(logits)
    counts = is_peak.sum((0, 1, 2)) + 1.0
    weights = counts.rsqrt() / counts.sqrt().sum()
    loss = (torch.where(is_peak, on_peaks, elsewhere).sum((0, 1, 2)) * weights).sum()
    shapes, wanted = output[..., class_count:], target[..., class_count:-1]
    roots = wanted[..., 2:].clip(min=1)
    errors = (shapes - wanted[..., : shapes.shape[-1]]).abs()
    errors = errors / torch.cat([roots.square(), roots / 2], -1)[..., : shapes.shape[-1]]
    return loss + _BOX_WEIGHT * (errors.sum(-1) * target[..., -1]).sum() / counts.sum()


def _like(tensor: Tensor, values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=tensor.device)
