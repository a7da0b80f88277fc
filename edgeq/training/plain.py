"""A Net's ops in PyTorch, with nothing to train."""

import functools
from typing import assert_never

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeq.features import FULL_SCALE, FrontEnd
from edgeq.ops import (
    Blend,
    Combine,
    Elementwise,
    FakeQuant,
    Features,
    InnerSoftmax,
    Linear,
    Op,
    Pooling,
    Rearrange,
    Reduce,
    Stepped,
    Sum,
    Sweep,
)
from edgeq.ops.chain import Function
from edgeq.ops.moves import Array

_COMBINATIONS = {"product": torch.mul, "max": torch.maximum, "min": torch.minimum}


def _padded(x: Tensor, sweep: Sweep, fill: float, may_defer: bool) -> tuple[Tensor, list[int]]:
    """The 2-D map, and the even padding that is left for PyTorch's own operator to add."""
    x = (x if x.ndim == 4 else x[:, :, None]).contiguous(memory_format=torch.channels_last)
    (top, bottom), (left, right) = sweep.pads()
    if bottom <= top and right <= left and (may_defer or top == left == 0):
        return x, [top, left]
    return functional.pad(x, (left, right, top, bottom), value=fill), [0, 0]


def _cropped(y: Tensor, sweep: Sweep) -> Tensor:
    if y.shape[2:] != sweep.size:
        y = y[:, :, : sweep.size[0], : sweep.size[1]]
    return y if sweep.sides == 2 else y[:, :, 0]


def layer_sums(layer: Linear, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """`weights` has a row for each output channel."""
    if layer.sweep is None:
        return functional.linear(x, weights, bias)
    window = layer.sweep.window
    x, pads = _padded(x, layer.sweep, 0, may_defer=True)
    kernel = weights.view(len(weights), window.height, window.width, -1).permute(0, 3, 1, 2)
    strides, dilations = (window.stride_y, window.stride_x), (window.dilation_y, window.dilation_x)
    sums = functional.conv2d(x, kernel, bias, strides, pads, dilations, layer.groups)
    return _cropped(sums, layer.sweep)


class PlainOp(nn.Module):
    def __init__(self, op: Op) -> None:
        super().__init__()
        self._op = op
        for number, array in enumerate(_constants(op)):
            self.register_buffer(f"constant{number}", torch.tensor(array), persistent=False)

    def forward(self, *inputs: Tensor) -> Tensor:
        op, x, constants = self._op, inputs[0], list(self.buffers())
        match op:
            case Features():
                return _features(op.front_end, x, *constants)
            case Linear():
                return layer_sums(op, x, *constants)
            case Elementwise():
                for function, operand in zip(op.chain.functions, constants, strict=True):
                    x = _applied(function, x, operand)
                return x
            case Sum():
                return functools.reduce(torch.sub if op.subtracts else torch.add, inputs)
            case InnerSoftmax():
                return (x - x.logsumexp(op.axes, keepdim=True)).exp()
            case Stepped():
                return _stepped(op, x)
            case Combine():
                return _COMBINATIONS[op.kind](*inputs)
            case Blend():
                for axis, places, weights in zip(
                    op.axes, constants[::2], constants[1::2], strict=True
                ):
                    x = (x.movedim(axis, -1)[..., places] * weights).sum(-1).movedim(-1, axis)
                return x
            case Pooling():
                return _pooled(op, x, constants)
            case Reduce():
                reduced: Tensor = getattr(torch, op.kind)(x, op.axes) if op.axes else x
                return reduced.reshape(-1, *op.shape)
            case Rearrange():
                if op.index is not None:
                    fill = x.new_full((len(x), 1), op.fill or 0)
                    flat = torch.cat([fill, *(part.reshape(len(x), -1) for part in inputs)], dim=1)
                    x = flat.index_select(1, *constants)
                return x.reshape(-1, *op.shape)
            case FakeQuant():
                raise TypeError(f"{op.name} is a quantizer, which has a module of its own")
            case _:
                assert_never(op)


def _constants(op: Op) -> list[Array]:
    """The arrays that the op's module keeps on its device."""
    match op:
        case Features():
            tables = op.front_end.taper_values, op.front_end.filters, op.front_end.basis
            return [table.astype(np.float32) for table in tables]
        case Linear():
            return [op.weights.reshape(len(op.bias), -1), op.bias]
        case Elementwise():
            return [operand.astype(np.float32) for _, operand in op.chain.functions]
        case Pooling():
            return [op.factors]
        case Rearrange():
            return [] if op.index is None else [op.index.ravel() + 1]
        case Blend():
            return [x for taps in op.taps for x in (taps.places, taps.weights.astype(np.float32))]
        case Sum() | Combine() | Reduce() | InnerSoftmax() | Stepped() | FakeQuant():
            return []
        case _:
            assert_never(op)


def _features(front: FrontEnd, x: Tensor, taper: Tensor, filters: Tensor, basis: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        if front.normalize != "none":
            peaks = (x.abs() if front.normalize == "peak" else x).amax(1, keepdim=True)
            x = x / peaks.clamp(min=1 / FULL_SCALE)
        bins = torch.fft.rfft(x.unfold(1, front.window, front.hop) * taper, front.fft)
        powers: Tensor = bins.real.square() + bins.imag.square()
        bands = (powers if front.exponent == 2 else powers.sqrt()) @ filters
        return (bands + front.floor).log() @ basis


def _applied(function: Function, x: Tensor, operand: Tensor) -> Tensor:
    match function.kind:
        case "add":
            return x + operand
        case "mul":
            return x * operand
        case "div":
            return x / operand
        case "max":
            return torch.maximum(x, operand) if function.operand.any() else x.relu()
        case "min":
            return torch.minimum(x, operand)
        case "leaky":
            return torch.where(x < 0, x * operand, x)
        case "sigmoid":
            return x.sigmoid()
        case "tanh":
            return x.tanh()
        case "hard_swish":
            return functional.hardswish(x)
        case "gelu_tanh":
            return functional.gelu(x, approximate="tanh")
        case "silu" | "gelu" | "mish" | "elu" | "softplus":
            curved: Tensor = getattr(functional, function.kind)(x)
            return curved
        case "erf":
            return x.erf()
        case "exp":
            return x.exp()
        case "square":
            return x.square()
        case _:
            assert_never(function.kind)


def _stepped(op: Stepped, x: Tensor) -> Tensor:
    """The gradient passes straight through: as in Larq, a sign's only from -1 to 1."""
    match op.kind:
        case "bipolar":
            steps = torch.where(x < 0, -1.0, 1.0)
        case "step":
            steps = x.sign()
        case "ternary":
            steps = x.sign() + 1
        case "round":
            steps = x.round()
        case _:
            assert_never(op.kind)
    smooth = x if op.kind == "round" else x.clamp(-1, 1)
    return steps.detach().to(x.dtype) + (smooth - smooth.detach())


def _pooled(op: Pooling, x: Tensor, constants: list[Tensor]) -> Tensor:
    window = op.sweep.window
    kernel, strides = (window.height, window.width), (window.stride_y, window.stride_x)
    match op.kind:
        case "max":
            x, _ = _padded(x, op.sweep, -torch.inf, may_defer=False)
            return _cropped(functional.max_pool2d(x, kernel, strides), op.sweep)
        case "mean":
            x, _ = _padded(x, op.sweep, 0, may_defer=False)
            sums = functional.avg_pool2d(x, kernel, strides, divisor_override=1)
            return _cropped(sums, op.sweep) * constants[0].view(op.shape[1:])
        case _:
            assert_never(op.kind)
