"""The few operations that every float graph comes down to, and what each computes in NumPy.

Tensors are batch first and otherwise shaped as in the source graph.
"""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgeq.frontend.graph import Node
from edgeq.lower.chain import Chain
from edgeq.lower.values import Index
from edgeq.network import Window
from edgeq.quantizer.grids import Floats, Grid, Scheme
from edgeq.quantizer.precision import FP32, Precision


@dataclass(frozen=True)
class Sweep:
    """A window's way over a map. A 1-D map is one row."""

    window: Window
    size: tuple[int, int]
    """The output's height and width."""

    def pads(self, height: int, width: int) -> tuple[tuple[int, int], tuple[int, int]]:
        """Before and after each side, as far as any window reaches."""
        window = self.window
        below = (self.size[0] - 1) * window.stride_y + window.rows - window.pad_top - height
        right = (self.size[1] - 1) * window.stride_x + window.columns - window.pad_left - width
        return (window.pad_top, max(below, 0)), (window.pad_left, max(right, 0))

    def windows(self, x: Floats, fill: float) -> Floats:
        """A view of (sample, y, x, window row, window column, channel)."""
        window, pixels = self.window, np.moveaxis(x if x.ndim == 4 else x[:, :, None], 1, -1)
        pads = (0, 0), *self.pads(*pixels.shape[1:3]), (0, 0)
        padded = np.pad(np.ascontiguousarray(pixels), pads, constant_values=fill)
        view = np.moveaxis(
            sliding_window_view(padded, (window.rows, window.columns), (1, 2)), 3, -1
        )
        view = view[:, :: window.stride_y, :: window.stride_x][:, : self.size[0], : self.size[1]]
        return view[:, :, :, :: window.dilation_y, :: window.dilation_x]


@dataclass(frozen=True, eq=False)
class Op:
    node: Node
    """The source node, which names it and is written back in its place."""
    inputs: tuple[str, ...]
    output: str
    shape: tuple[int, ...]
    """Of one sample of the output."""

    @property
    def name(self) -> str:
        return self.node.name

    def run(self, *inputs: Floats) -> Floats:
        raise NotImplementedError

    def _from_pixels(self, pixels: Floats) -> Floats:
        """Channels stay last in memory, which is what the next window wants."""
        return np.moveaxis(pixels.reshape(-1, *self.shape[1:], self.shape[0]), -1, 1)


@dataclass(frozen=True, eq=False)
class Linear(Op):
    """A convolution, or without a sweep a dense layer over the last axis."""

    weights: Floats
    """(group, output channel of the group, window row x window column x input channel)"""
    bias: Floats
    sweep: Sweep | None
    precision: Precision = FP32
    reason: str | None = None
    """Why the precision is not the one that was asked for."""
    scale: Floats | None = None
    """Of each output channel, once the weights are whole multiples of it."""

    @property
    def groups(self) -> int:
        return len(self.weights)

    @property
    def fan_in(self) -> int:
        return int(self.weights.shape[2])

    def patches(self, x: Floats) -> Floats:
        """(group, output pixel, what its weights multiply)"""
        if self.sweep is None:
            return x.reshape(1, -1, self.fan_in)
        view = self.sweep.windows(x, 0)
        view = view.reshape(*view.shape[:-1], self.groups, -1)
        return np.moveaxis(view, -2, 0).reshape(self.groups, -1, self.fan_in)

    def rows(self, y: Floats) -> Floats:
        """An output as (pixel, channel)."""
        return (np.moveaxis(y, 1, -1) if self.sweep else y).reshape(-1, len(self.bias))

    def along_channels(self, values: Floats) -> Floats:
        """One value for each channel, shaped to broadcast against an output."""
        return values.reshape(-1, *[1] * (len(self.shape) - 1)) if self.sweep else values

    def run(self, *inputs: Floats) -> Floats:
        sums = self.patches(inputs[0]) @ self.weights.swapaxes(1, 2)
        rows = sums.swapaxes(0, 1).reshape(-1, len(self.bias)) + self.bias
        return self._from_pixels(rows) if self.sweep else rows.reshape(-1, *self.shape)


@dataclass(frozen=True, eq=False)
class Elementwise(Op):
    """Element-wise, with constants that broadcast."""

    chain: Chain

    def run(self, *inputs: Floats) -> Floats:
        return self.chain(inputs[0])


@dataclass(frozen=True, eq=False)
class Sum(Op):
    """Of branches. A Sub takes the second from the first."""

    def run(self, *inputs: Floats) -> Floats:
        total: Floats = functools.reduce(np.subtract if self.node.op == "Sub" else np.add, inputs)
        return total


@dataclass(frozen=True, eq=False)
class Rearrange(Op):
    index: Index | None
    """For each output, its place in the inputs laid end to end, or -1. None only reshapes."""
    fill: float | None
    """What -1 stands for, if there is one."""

    def run(self, *inputs: Floats) -> Floats:
        if self.index is None:
            return inputs[0].reshape(-1, *self.shape)
        fill = np.full((len(inputs[0]), 1), self.fill or 0, np.float32)
        flat = np.concatenate([*(x.reshape(len(x), -1) for x in inputs), fill], axis=1)
        return flat.take(self.index, axis=1)


@dataclass(frozen=True, eq=False)
class Pooling(Op):
    sweep: Sweep
    factors: Floats | None
    """What each pixel's sum is multiplied by for an average. None takes the maximum."""

    def run(self, *inputs: Floats) -> Floats:
        if self.factors is None:
            return self._from_pixels(self.sweep.windows(inputs[0], -np.inf).max(axis=(3, 4)))
        sums = self.sweep.windows(inputs[0], 0).sum(axis=(3, 4))
        return self._from_pixels(sums * self.factors[..., None])


@dataclass(frozen=True, eq=False)
class Reduce(Op):
    kind: Literal["amax", "mean", "sum"]
    """The function's name in NumPy and in PyTorch."""
    axes: tuple[int, ...]

    def run(self, *inputs: Floats) -> Floats:
        return np.reshape(getattr(np, self.kind)(inputs[0], self.axes), (-1, *self.shape))


@dataclass(frozen=True, eq=False)
class FakeQuant(Op):
    scheme: Scheme
    is_input: bool = False
    grid: Grid | None = None
    """Calibration sets it."""

    def run(self, *inputs: Floats) -> Floats:
        return self.grid.nearest(inputs[0]) if self.grid else inputs[0]


def is_average(op: Op) -> bool:
    return (isinstance(op, Pooling) and op.factors is not None) or (
        isinstance(op, Reduce) and op.kind != "amax"
    )


def only_selects(op: Op) -> bool:
    """Whether each output is one of the inputs, or zero. A quantizer may then go either side."""
    if isinstance(op, Rearrange):
        return not op.fill
    return isinstance(op, Pooling | Reduce) and not is_average(op)
