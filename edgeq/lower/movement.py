"""Moves elements at run time: everything that is more than a new index on the same tensor."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from edgeq.csource import FORMAT
from edgeq.lower.context import Lowering
from edgeq.lower.forms import in_floats, one_term, with_common_scale
from edgeq.lower.values import Activation, channels_first, whole
from edgeq.network import Gather, Recall, Tensor
from edgeq.ops.budget import check_size, map_shape
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Array, Index

Placement = Callable[[list[Index]], Index]
"""Builds the result's index from the inputs' indices, with -1 for the fill."""


def _channels_of(values: Sequence[Activation], index: Index) -> Index:
    """For each element, its channel among those of all the values; -1 for the fill."""
    firsts = np.cumsum([0, *(value.shape[2] for value in values)])
    tables = [
        first + np.arange(v.index.size) % v.shape[2]
        for first, v in zip(firsts, values, strict=False)
    ]
    return np.asarray(np.concatenate([*tables, [-1]])[index])


def _is_unmixed(kinds: Index) -> bool:
    """Whether the elements of each channel, the first axis, are all of one kind or are fill."""
    rows = kinds.reshape(len(kinds), -1)
    return bool(((rows < 0) | (rows == rows.max(axis=1, keepdims=True))).all())


def _fill_integers(chain: Chain, channels: int, fill: float) -> Floats | None:
    """The integer of each channel that stands for `fill`, if they all have one."""
    if chain.is_curved:
        return None
    line = chain.line(channels)
    found = whole((fill - line.offset) / np.where(line.gain == 0, np.nan, line.gain))
    is_right = (found % 1 == 0) & (np.abs(found) < 2**30) & (line.low <= fill) & (fill <= line.high)
    return found if is_right.all() else None


def _origin(state: Lowering, tensor: Tensor, index: Index) -> Tensor | None:
    """The tensor that `index` picks whole: this one, or one of those that it was joined from."""
    layer, sources = state.made.get(tensor), [tensor]
    if isinstance(layer, Gather) and index.size < tensor.size:
        index, sources = layer.index.ravel()[index], list(layer.inputs)
    start = 0
    for source in sources:
        if index.shape == source.shape and (index.ravel() == start + np.arange(source.size)).all():
            return source
        start += source.size
    return None


def _gather(
    state: Lowering, name: str, values: Sequence[Activation], index: Index, fill: float
) -> Activation | None:
    """A gather whose channels are `index`'s first axis, or None if the chains cannot follow."""
    tensors = tuple(value.terms[0][0] for value in values)
    sizes = [tensor.channels for tensor in tensors]
    joined, sources = (
        Chain.side_by_side([v.chain for v in values], sizes),
        _channels_of(values, index),
    )
    operands = np.hstack([joined.operands(sum(sizes)), np.zeros((sum(sizes), 1))])
    kinds = np.unique(operands, axis=0, return_inverse=True)[1].ravel()
    if not _is_unmixed(np.append(kinds, -1)[sources]) or len({t.is_float for t in tensors}) > 1:
        return None
    shape = map_shape(index.shape)
    check_size(shape)
    chain = joined.select(np.maximum(sources.reshape(shape[2], -1).max(axis=1), 0))
    fills: Floats | None = np.zeros(shape[2])
    low, high = min(t.low for t in tensors), max(t.high for t in tensors)
    if (index < 0).any() and tensors[0].is_float:
        fills = None if chain.functions else np.full(shape[2], fill, np.float32)
    elif (index < 0).any() and (fills := _fill_integers(chain, shape[2], fill)) is not None:
        low, high = min(low, int(fills.min())), max(high, int(fills.max()))
    if fills is None:
        return None

    stored = np.moveaxis(index, 0, -1).reshape(shape)
    is_codes = all(t.is_codes for t in tensors) and low == 0 and high <= 255
    output = Tensor(shape, low, high, is_codes, tensors[0].is_float)
    is_plain = len(tensors) == 1 and (index >= 0).all()
    tensor = _origin(state, tensors[0], stored) if is_plain else None
    tensor = tensor or state.emit(
        Gather(
            name, tensors, output, stored, fills.astype(np.float32 if output.is_float else np.int32)
        )
    )
    return Activation.of(
        tensor, chain, np.moveaxis(np.arange(tensor.size).reshape(*index.shape[1:], -1), -1, 0)
    )


def _keeping_their_ranges(values: list[Activation]) -> list[Activation]:
    """A joined tensor has the widest range of its parts. A far narrower part gets a clamp to its
    own, which changes nothing, so that a later fixed-point scale is sized for what can be."""
    tensors = [value.terms[0][0] for value in values]
    widest = max(tensor.high - tensor.low for tensor in tensors)
    return [
        replace(value, chain=Chain().then("max", tensor.low).then("min", tensor.high) + value.chain)
        if not tensor.is_float and (tensor.high - tensor.low) << 8 < widest
        else value
        for value, tensor in zip(values, tensors, strict=True)
    ]


def moved(
    state: Lowering,
    name: str,
    values: Sequence[Activation],
    move: Placement,
    fill: float = 0,
    is_channels_first: bool = False,
) -> Activation:
    """The result of `move`. Its tensor keeps the inputs' channels as channels, whether those are
    its first axis or its last, unless `is_channels_first` demands the first."""
    assert len(values) <= FORMAT["MAX_INPUTS"]
    values = _keeping_their_ranges([one_term(state, name, value) for value in values])
    starts = np.cumsum([0, *(value.index.size for value in values)])
    index = move([value.index + start for value, start in zip(values, starts, strict=False)])
    sources = _channels_of(values, index)
    if any(isinstance(state.made.get(value.terms[0][0]), Recall) for value in values):
        sources = sources % values[0].shape[2]  # a variable's channels go on in the new rows
    is_last = (
        not is_channels_first
        and not _is_unmixed(sources)
        and _is_unmixed(np.moveaxis(sources, -1, 0))
    )
    index = np.moveaxis(index, -1, 0) if is_last else index

    result = _gather(state, name, values, index, fill)
    if result is None:
        values = with_common_scale(state, name, values)
        result = _gather(state, name, values, index, fill)
    if result is None:
        result = _gather(state, name, [in_floats(state, name, v) for v in values], index, fill)
    assert result is not None
    return replace(result, index=np.moveaxis(result.index, 0, -1)) if is_last else result


def channels_first_of(state: Lowering, name: str, value: Activation) -> Activation:
    """The value, with axes that are those of its tensor: the channels, and then the sides."""
    shape = map_shape(value.index.shape)
    if shape == value.shape and (value.index.ravel() == channels_first(shape, 3).ravel()).all():
        return value
    state.offer_layout(value)
    return moved(state, name, [value], lambda x: x[0], is_channels_first=True)


def channel_slice(state: Lowering, name: str, value: Activation, channels: Index) -> Activation:
    """Some of the channels of a tensor, whatever the value's index."""
    whole_map = replace(value, index=channels_first(value.shape, 3))
    return moved(state, name, [whole_map], lambda x: x[0][channels], is_channels_first=True)


def without_repeats(stored: Array) -> Array:
    """The array with a size of one along each axis where it does not vary."""
    for axis in range(stored.ndim):
        first = stored.take([0], axis)
        stored = first if (stored == first).all() else stored
    return stored


def aligned(
    state: Lowering, name: str, value: Activation, like: Activation, repeats: bool = True
) -> Activation:
    """The value, broadcast to the shape of `like` and in its layout. Without `repeats`, its tensor
    keeps a size of one where it is broadcast, and so only that tensor is of use."""
    if value.shape == like.shape and np.array_equal(value.index, like.index):
        return value
    order = np.argsort(like.index.ravel())

    def move(indices: list[Index]) -> Index:
        stored = np.broadcast_to(indices[0], like.index.shape).ravel()[order].reshape(like.shape)
        return (stored if repeats else without_repeats(stored)).transpose(2, 0, 1)

    return replace(moved(state, name, [value], move, is_channels_first=True), index=like.index)
