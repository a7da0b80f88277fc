"""How each layer slides along time, and the same layer on only a few rows.

A *row* is all of a tensor's elements at one time. Time runs along a tensor's axis 0 or 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeq.network import (
    Affine,
    Convolution,
    FloatMap,
    FloatSoftmax,
    Gather,
    Layer,
    Lookup,
    Pairwise,
    Pool,
    Spectrogram,
    SumPool,
    Tensor,
    Threshold,
)
from edgeq.plan.rows import Reach, side_of

_WINDOWED = (Convolution, Pool, SumPool, Spectrogram)
_ELEMENTWISE = (Affine, Threshold, Lookup, Pairwise, FloatMap, FloatSoftmax)
Index = NDArray[np.intp]


@dataclass(frozen=True)
class Slide:
    """Every row of a layer's output comes from its inputs in the same way, a stride further on."""

    axis: int
    """The output's axis of time."""
    reaches: tuple[Reach, ...]
    inner_row: int = 0
    """An output row that reads no padding."""


def with_length(tensor: Tensor, axis: int, rows: int) -> Tensor:
    height, width, channels = tensor.shape
    return replace(tensor, shape=(height, rows, channels) if axis else (rows, width, channels))


def slide_of(layer: Layer, axes: Sequence[int]) -> Slide | None:
    """`axes` are the inputs' axes of time. None if the layer needs its inputs whole."""
    if isinstance(layer, Gather):
        return _gather_slide(layer, axes, 0) or _gather_slide(layer, axes, 1)
    if len(set(axes)) != 1:
        return None
    axis, length = axes[0], layer.output.shape[axes[0]]
    if isinstance(layer, _WINDOWED):
        reach = side_of(layer.window, axis)
        inner = -(-reach.pad // reach.stride)
        is_inside = reach.under(range(inner, inner + 1)).stop <= layer.inputs[0].shape[axis]
        return Slide(axis, (reach,), inner) if is_inside and inner < length else None
    if isinstance(layer, _ELEMENTWISE) and all(x.shape[axis] == length for x in layer.inputs):
        return Slide(axis, (Reach(),) * len(axes))
    return None


def _sources(layer: Gather, axis: int) -> list[tuple[NDArray[np.bool_], Index]]:
    """For each input, the outputs that read it and the place that they read, both time first."""
    index, start, found = np.moveaxis(layer.index, axis, 0), 0, []
    for tensor in layer.inputs:
        found.append(((start <= index) & (index < start + tensor.size), index - start))
        start += tensor.size
    return found


def _row_step(tensor: Tensor, axis: int) -> int:
    """The distance between two rows, in elements."""
    return tensor.channels * (1 if axis else tensor.shape[1])


def _gather_slide(layer: Gather, axes: Sequence[int], axis: int) -> Slide | None:
    """Rows that would read beyond an input's ends are its padding, whatever they read instead."""
    is_filled = np.moveaxis(layer.index < 0, axis, 0)
    if len(is_filled) < 2:
        return None
    fills = is_filled.sum(axis=(1, 2))
    rows = np.arange(len(fills))
    inner = int(np.lexsort((np.abs(rows[:-1] - rows[-1] // 2), fills[:-1] + fills[1:]))[0])
    if not is_filled[:, is_filled[inner]].all():
        return None
    reaches = []
    for tensor, own, (reads, places) in zip(layer.inputs, axes, _sources(layer, axis), strict=True):
        step, length = _row_step(tensor, own), tensor.shape[own]
        reads, places = reads[:, reads[inner]], places[:, reads[inner]]
        times = places // step % length
        if not times.size or (stride := int(times[inner + 1, 0] - times[inner, 0])) < 1:
            return None
        moved = (rows[:, None] - inner) * stride
        is_padding = (times[inner] + moved < 0) | (times[inner] + moved >= length)
        if not (is_padding | reads & (places == places[inner] + moved * step)).all():
            return None
        first, last = int(times[inner].min()), int(times[inner].max())
        reaches.append(Reach(last - first + 1, stride, inner * stride - first))
    return Slide(axis, tuple(reaches), inner)


def on_rows(
    layer: Layer, slide: Slide, inputs: Sequence[Tensor], axes: Sequence[int], rows: int
) -> Layer:
    """The layer for so many rows of output. `inputs` hold just the rows under those."""
    part = replace(layer, inputs=tuple(inputs), output=with_length(layer.output, slide.axis, rows))
    if isinstance(part, _WINDOWED):
        unpadded = {"pad_left" if slide.axis else "pad_top": 0}
        part = replace(part, window=replace(part.window, **unpadded))
    if isinstance(part, SumPool):
        factors = [part.row_factors, part.column_factors]
        factors[slide.axis] = np.full(rows, factors[slide.axis][slide.inner_row])
        part = replace(part, row_factors=factors[0], column_factors=factors[1])
    if isinstance(part, Gather) and isinstance(layer, Gather):
        part = replace(part, index=_index_on_rows(layer, slide, part, axes))
    return part


def _index_on_rows(whole: Gather, slide: Slide, part: Gather, axes: Sequence[int]) -> Index:
    index = np.full(part.output.shape, -1, np.intp)
    by_time, start, inner = np.moveaxis(index, slide.axis, 0), 0, slide.inner_row
    for number, (reads, places) in enumerate(_sources(whole, slide.axis)):
        reach, axis, tensor = slide.reaches[number], axes[number], part.inputs[number]
        at = [*np.unravel_index(places[inner][reads[inner]], whole.inputs[number].shape)]
        at[axis] = at[axis] - at[axis].min() + np.arange(len(by_time))[:, None] * reach.stride
        by_time[:, reads[inner]] = start + np.ravel_multi_index(tuple(at), tensor.shape)
        start += tensor.size
    return index
