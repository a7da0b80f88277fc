"""Cuts an operation down to some rows of its output.

A *row* is a place along the axis that is walked: a row of a map, or a pixel of a 1-D signal.
"""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edgeq.network import (
    Affine,
    Convolution,
    FloatMap,
    Gather,
    Layer,
    Lookup,
    Pairwise,
    Pool,
    SumPool,
    Tensor,
    Threshold,
    Window,
)
from edgeq.plan.fusion import Input, Operation

L = TypeVar("L", bound=Layer)
_WINDOWED = (Convolution, Pool, SumPool)
_ELEMENTWISE = (Input, Affine, Threshold, Lookup, Pairwise, FloatMap)


@dataclass(frozen=True)
class Reach:
    """Output row y reads `rows` rows of an input, from (y x stride - pad) // repeat on."""

    rows: int = 1
    stride: int = 1
    pad: int = 0
    repeat: int = 1

    def under(self, rows: range) -> range:
        """The input rows under some output rows. Those outside the map are padding."""
        first, last = ((y * self.stride - self.pad) // self.repeat for y in (rows[0], rows[-1]))
        return range(first, last + self.rows)


@dataclass(frozen=True)
class Cut:
    """Some rows of an operation. Equal cuts take the same parameters, wherever they lie."""

    rows: int
    input_rows: tuple[int, ...]
    pad: int = 0
    """The rows of padding before the first input's."""
    phase: tuple[int, ...] = ()
    """An average's factors for the rows, or a Gather's first row within its period."""


def row_bits(tensor: Tensor, axis: int) -> int:
    return tensor.size // tensor.shape[axis] * tensor.bits


def with_rows(tensor: Tensor, rows: int, axis: int) -> Tensor:
    _, width, channels = tensor.shape
    return replace(tensor, shape=(1, rows, channels) if axis else (rows, width, channels))


def inside(rows: range, tensor: Tensor, axis: int) -> range:
    return range(max(rows.start, 0), min(rows.stop, tensor.shape[axis]))


def reaches(operation: Operation, axis: int) -> tuple[Reach, ...] | None:
    """The reach into each input, or None if the operation cannot run on a part of its map.

    A kernel's operand must start on a word, so rows must be whole words.
    """
    layer, tensors = operation.layer, (*operation.inputs, operation.output)
    if any(row_bits(x, axis) % 32 or (axis and x.shape[0] > 1) for x in tensors):
        return None
    if isinstance(layer, _WINDOWED):
        pooled = side_of(operation.pool.window, axis).rows if operation.pool else 1
        own = side_of(layer.window, axis)
        reach = Reach((pooled - 1) * own.stride + own.rows, pooled * own.stride, own.pad)
        last = operation.output.shape[axis] - 1
        ends = (reach.under(range(y, y + 1)) for y in (0, last))
        touches = all(inside(rows, layer.inputs[0], axis) for rows in ends)
        return (reach, *[Reach()] * (len(operation.inputs) - 1)) if touches else None
    if isinstance(layer, Gather) and axis == 0:
        return _gather_reaches(layer)
    repeats_a_row = any(x.shape[axis] != operation.output.shape[axis] for x in operation.inputs)
    is_elementwise = isinstance(layer, _ELEMENTWISE) and not repeats_a_row
    return (Reach(),) * len(operation.inputs) if is_elementwise else None


def side_of(window: Window, axis: int) -> Reach:
    if axis:
        return Reach(window.columns, window.stride_x, window.pad_left)
    return Reach(window.rows, window.stride_y, window.pad_top)


def _gather_reaches(layer: Gather) -> tuple[Reach, ...] | None:
    """A join or an upsampling: each input's row serves some rows, and all are treated alike."""
    height = layer.output.shape[0]
    if any(height % tensor.shape[0] for tensor in layer.inputs):
        return None
    found = tuple(Reach(repeat=height // tensor.shape[0]) for tensor in layer.inputs)
    period = _period(found)
    index = _index_within(layer, range(height), found, [1] * len(found))
    if index is None or not np.array_equal(index[period:], index[:-period]):
        return None
    return found


def _period(found: tuple[Reach, ...]) -> int:
    return math.lcm(*(reach.repeat for reach in found))


def _index_within(
    layer: Gather, rows: range, found: tuple[Reach, ...], heights: list[int]
) -> NDArray[np.intp] | None:
    """The index of some output rows, for inputs cut to `heights` rows. An input of one row stands
    for whichever is read. Returns None if a row reads another than its reach says."""
    old = layer.index[rows.start : rows.stop]
    index, ys = np.full_like(old, -1), np.array(rows)[:, None, None]
    start = new_start = 0
    for tensor, reach, height in zip(layer.inputs, found, heights, strict=True):
        length = tensor.size // tensor.shape[0]
        is_own = (start <= old) & (old < start + tensor.size)
        row, place = np.divmod(old - start, length)
        if (is_own & (row != ys // reach.repeat)).any():
            return None
        moved = new_start + (row - rows.start // reach.repeat) % height * length + place
        index = np.where(is_own, moved, index)
        start, new_start = start + tensor.size, new_start + height * length
    return index


def cut_of(operation: Operation, found: tuple[Reach, ...], rows: range, axis: int) -> Cut:
    layer, under = operation.layer, [reach.under(rows) for reach in found]
    heights = (len(inside(x, t, axis)) for x, t in zip(under, operation.inputs, strict=True))
    phase: tuple[int, ...] = ()
    if isinstance(layer, SumPool):
        factors = layer.column_factors if axis else layer.row_factors
        phase = tuple(factors[rows.start : rows.stop].tolist())
    elif isinstance(layer, Gather):
        phase = (rows.start % _period(found),)
    return Cut(len(rows), tuple(heights), max(-under[0].start, 0) if under else 0, phase)


def cut_down(operation: Operation, found: tuple[Reach, ...], cut: Cut, axis: int) -> Operation:
    """The operation on tensors that hold only the rows of `cut`."""

    def behind(layer: L, inputs: list[Tensor], rows: int) -> L:
        return replace(layer, inputs=tuple(inputs), output=with_rows(layer.output, rows, axis))

    inputs = [with_rows(*pair, axis) for pair in zip(operation.inputs, cut.input_rows, strict=True)]
    own = len(operation.layer.inputs)
    rows = cut.rows * (side_of(operation.pool.window, axis).rows if operation.pool else 1)
    layer = behind(operation.layer, inputs[:own], rows)
    if isinstance(layer, _WINDOWED):
        pad = {"pad_left" if axis else "pad_top": cut.pad}
        layer = replace(layer, window=replace(layer.window, **pad))
    if isinstance(layer, SumPool):
        factors = np.array(cut.phase)
        layer = (
            replace(layer, column_factors=factors) if axis else replace(layer, row_factors=factors)
        )
    if isinstance(layer, Gather) and isinstance(operation.layer, Gather):
        some = range(cut.phase[0], cut.phase[0] + rows)
        index = _index_within(operation.layer, some, found, list(cut.input_rows))
        assert index is not None
        layer = replace(layer, index=index)
    finish = operation.finish and behind(operation.finish, [layer.output], rows)
    pool = operation.pool and behind(operation.pool, [(finish or layer).output], cut.rows)
    added = operation.added and behind(
        operation.added, [(finish or layer).output, inputs[-1]], rows
    )
    return Operation(layer, finish, pool, added)
