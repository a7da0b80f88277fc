"""A Net's ops in PyTorch, with nothing to train."""

import functools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeq.lower.chain import Kind
from edgeq.quantizer.ops import Elementwise, Linear, Op, Pooling, Rearrange, Reduce, Sum, Sweep

_STEPS: dict[Kind, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "mul": torch.mul,
    "div": torch.div,
    "max": torch.maximum,
    "min": torch.minimum,
    "leaky": lambda x, slope: torch.where(x < 0, x * slope, x),
    "sigmoid": lambda x, _: x.sigmoid(),
    "tanh": lambda x, _: x.tanh(),
}


def _padded(x: Tensor, sweep: Sweep, fill: float, may_defer: bool) -> tuple[Tensor, list[int]]:
    """The 2-D map, and the even padding that is left for PyTorch's own operator to add."""
    x = (x if x.ndim == 4 else x[:, :, None]).contiguous(memory_format=torch.channels_last)
    (top, bottom), (left, right) = sweep.pads(*x.shape[2:])
    if bottom <= top and right <= left and (may_defer or top == left == 0):
        return x, [top, left]
    return functional.pad(x, (left, right, top, bottom), value=fill), [0, 0]


def _cropped(y: Tensor, op: Op, sweep: Sweep) -> Tensor:
    if y.shape[2:] != sweep.size:
        y = y[:, :, : sweep.size[0], : sweep.size[1]]
    return y if len(op.shape) == 3 else y[:, :, 0]


def layer_sums(layer: Linear, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """`weights` has a row for each output channel."""
    if layer.sweep is None:
        return functional.linear(x, weights, bias)
    window = layer.sweep.window
    x, pads = _padded(x, layer.sweep, 0, may_defer=True)
    kernel = weights.view(len(weights), window.height, window.width, -1).permute(0, 3, 1, 2)
    strides, steps = (window.stride_y, window.stride_x), (window.dilation_y, window.dilation_x)
    sums = functional.conv2d(x, kernel, bias, strides, pads, steps, layer.groups)
    return _cropped(sums, layer, layer.sweep)


class PlainOp(nn.Module):
    def __init__(self, op: Op) -> None:
        super().__init__()
        self._op = op
        arrays = []
        if isinstance(op, Linear):
            arrays = [op.weights.reshape(len(op.bias), -1), op.bias]
        elif isinstance(op, Elementwise):
            arrays = [operand.astype(np.float32) for _, operand in op.chain.steps]
        elif isinstance(op, Pooling) and op.factors is not None:
            arrays = [op.factors]
        if isinstance(op, Rearrange) and op.index is not None:
            self.register_buffer("index", torch.tensor(op.index.ravel() + 1), persistent=False)
        for number, array in enumerate(arrays):
            self.register_buffer(f"constant{number}", torch.tensor(array), persistent=False)

    def forward(self, *inputs: Tensor) -> Tensor:
        op, x, constants = self._op, inputs[0], list(self.buffers())
        if isinstance(op, Linear):
            return layer_sums(op, x, *constants)
        if isinstance(op, Elementwise):
            for (kind, operand), constant in zip(op.chain.steps, constants, strict=True):
                x = x.relu() if kind == "max" and not operand.any() else _STEPS[kind](x, constant)
            return x
        if isinstance(op, Sum):
            return functools.reduce(torch.sub if op.node.op == "Sub" else torch.add, inputs)
        if isinstance(op, Pooling):
            return _pooled(op, x, *constants)
        if isinstance(op, Reduce):
            x = getattr(torch, op.kind)(x, op.axes)
        elif isinstance(op, Rearrange) and op.index is not None:
            fill = x.new_full((len(x), 1), op.fill or 0)
            flat = torch.cat([fill, *(part.reshape(len(x), -1) for part in inputs)], dim=1)
            x = flat.index_select(1, *constants)
        return x.reshape(-1, *op.shape)


def _pooled(op: Pooling, x: Tensor, factors: Tensor | None = None) -> Tensor:
    window = op.sweep.window
    kernel, strides = (window.height, window.width), (window.stride_y, window.stride_x)
    x, _ = _padded(x, op.sweep, -torch.inf if factors is None else 0, may_defer=False)
    if factors is None:
        return _cropped(functional.max_pool2d(x, kernel, strides), op, op.sweep)
    sums = _cropped(functional.avg_pool2d(x, kernel, strides, divisor_override=1), op, op.sweep)
    return sums * factors.view(op.shape[1:])
