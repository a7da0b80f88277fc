"""Fake quantizers for activations: they round going forward, and pass the gradient through."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from edgeq.ops import FakeQuant
from edgeq.ops.grids import Grid, Range

_DECAY = 0.999


class _Round(torch.autograd.Function):
    """Rounds to a grid, and gives its scale the gradient of LSQ (Esser et al., 2020)."""

    @staticmethod
    def forward(context: Any, x: Tensor, scale: Tensor, low: int, high: int) -> Tensor:
        scaled = x / scale
        integers = scaled.clamp(low, high).round_()
        context.save_for_backward(scaled, integers)
        context.bounds = low, high
        return integers * scale

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        (gradient,), (scaled, integers) = gradients, context.saved_tensors
        inside = torch.ops.aten.hardtanh_backward(gradient, scaled, *context.bounds)
        if not context.needs_input_grad[1]:
            return inside, None, None, None
        return inside, (gradient * integers).addcmul_(inside, scaled, value=-1).sum(), None, None


class _RoundToCodes(torch.autograd.Function):
    """Rounds to whole numbers from 0 to `high`. The gradient passes wherever the nearest whole
    number is one of those."""

    @staticmethod
    def forward(context: Any, x: Tensor, high: int) -> Tensor:
        context.save_for_backward(x)
        context.bounds = -0.5, high + 0.5
        return x.clamp(0, high).round_()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        (gradient,), (x,) = gradients, context.saved_tensors
        if gradient.stride() != x.stride():  # as behind an average; the norm would be far slower
            gradient = torch.empty_like(x).copy_(gradient)
        return torch.ops.aten.hardtanh_backward(gradient, x, *context.bounds), None


class FixedQuantizer(nn.Module):
    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self._grid = grid

    def grid(self) -> Grid:
        return self._grid

    def forward(self, x: Tensor) -> Tensor:
        grid = self.grid()
        scale = torch.tensor(grid.scale, device=x.device)
        return _rounded(x + grid.shift if grid.shift else x, scale, grid)


class CodeQuantizer(FixedQuantizer):
    """Its grid is the codes themselves, which saves the passes that would scale the tensor."""

    def forward(self, x: Tensor) -> Tensor:
        codes: Tensor = _RoundToCodes.apply(x, self._grid.scheme.high)  # type: ignore[no-untyped-call]
        return codes


class LearnedQuantizer(FixedQuantizer):
    """The scale is learned as its logarithm, so that it stays positive and moves by ratios.
    Checkpoints know it as `log_step`."""

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self.log_step = nn.Parameter(torch.tensor(math.log(grid.scale)))

    def grid(self) -> Grid:
        return replace(self._grid, scale=self.log_step.exp().item())

    def forward(self, x: Tensor) -> Tensor:
        return _rounded(x, self.log_step.exp(), self._grid)


class AveragedQuantizer(FixedQuantizer):
    """The range is a moving average of each batch's least and greatest value, seeded by the first
    batch. Only training moves it."""

    ends: Tensor

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self.register_buffer("ends", torch.full((2,), torch.nan))

    def grid(self) -> Grid:
        low, high = self.ends.tolist()
        return self._grid if math.isnan(low) else self._grid.scheme.grid(low, high)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            seen = torch.stack(x.detach().aminmax())
            self.ends.copy_(self.ends.lerp(seen, 1 - _DECAY).where(~self.ends.isnan(), seen))
        return super().forward(x)


def _rounded(x: Tensor, scale: Tensor, grid: Grid) -> Tensor:
    bounds = grid.scheme.low - grid.zero, grid.scheme.high - grid.zero
    x = x.float() if grid.scheme.bits > 4 else x  # bfloat16 has only 8 significant bits
    result: Tensor = _Round.apply(x, scale, *bounds)  # type: ignore[no-untyped-call]
    return result


def quantizer_for(op: FakeQuant, bounds: Range, is_learned: bool) -> FixedQuantizer:
    """`bounds` are what the producer allows, such as 0..6 after a Relu6. They are the range where
    both are finite, except that a narrow quantizer's few levels are better learned."""
    assert op.grid is not None
    if op.is_input:
        return FixedQuantizer(op.grid)
    if all(map(math.isfinite, bounds)) and not (is_learned and op.scheme.bits < 8):
        return FixedQuantizer(op.scheme.grid(*bounds))
    return LearnedQuantizer(op.grid) if is_learned else AveragedQuantizer(op.grid)
