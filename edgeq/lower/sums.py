"""Turns weights, a window and an input into layers: integer ones wherever that is exact."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.forms import added, in_floats
from edgeq.lower.movement import channel_slice
from edgeq.lower.requantize import INT32_MAX, affine_layer, real_range
from edgeq.lower.values import Activation, channels_first, whole
from edgeq.network import Conv, FloatConv, Rounding, Tensor, Values, Window, sums_tensor
from edgeq.ops.chain import Chain, Line
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Index
from edgeq.ops.problems import UnsupportedError

_MOST_SCALES = 32
"""An input with more scales than this has one for each channel, and is not worth splitting."""
_WIDEST = 2**24


@dataclass(frozen=True)
class Filter:
    """weights x scale, as (output channel, window row, window column, input channel of a group)."""

    weights: Values
    """The weights are int16 if they are quantized, and otherwise float32."""
    scale: Floats
    window: Window
    size: tuple[int, int]
    """The output's height and width."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return *self.size, len(self.weights)

    def reaches_padding(self, source: Tensor) -> bool:
        window, (height, width, _) = self.window, source.shape
        bottom = (self.size[0] - 1) * window.stride_y + window.rows
        right = (self.size[1] - 1) * window.stride_x + window.columns
        return bool(window.pad_top or window.pad_left) or bottom > height or right > width


@dataclass(frozen=True)
class Scaling:
    """A tensor whose real value is (clamp(integer, low, high) - zero) x scale, for each channel."""

    scale: Floats
    zero: Floats
    low: Floats
    high: Floats


def scaling_of(value: Activation) -> Scaling | None:
    tensor = value.terms[0][0]
    if (
        len(value.terms) > 1
        or value.is_float
        or value.chain.is_curved
        or tensor.high - tensor.low >= _WIDEST
    ):
        return None
    line = value.chain.line(tensor.channels)
    if not line.gain.all():
        return None
    zero = whole(-line.offset / line.gain)
    ends = np.sort([line.low / line.gain + zero, line.high / line.gain + zero], axis=0)
    low, high = whole(np.clip(ends, tensor.low, tensor.high))
    is_inside = (ends[0] <= tensor.high).all() and (ends[1] >= tensor.low).all()
    return (
        Scaling(line.gain, zero, low, high)
        if is_inside and not (low % 1 + high % 1).any()
        else None
    )


def digits_of(
    state: Lowering, name: str, tensor: Tensor, scaling: Scaling, base: int, span: int
) -> list[Tensor]:
    """The clamped integers less `base`, as codes in base 256, the lowest digit first."""
    ones, index = np.ones(tensor.channels), channels_first(tensor.shape, 3)

    def affine(terms: list[tuple[Tensor, float]], high: int, line: Line) -> Tensor:
        value = Activation(index, Chain(), tuple((source, gain * ones) for source, gain in terms))
        output = Tensor(tensor.shape, 0, high, is_codes=high <= 255)
        return state.emit(affine_layer(name, value, line, output, Rounding.FLOOR))

    is_clamped = (scaling.low > tensor.low).any() or (scaling.high < tensor.high).any()
    rest = tensor
    if is_clamped or base or (span <= 255 and not (tensor.is_codes and span == tensor.high)):
        rest = affine(
            [(tensor, 1)], span, Line(ones, -base * ones, scaling.low - base, scaling.high - base)
        )
    digits, plain = [], Line(ones, 0 * ones, -np.inf * ones, np.inf * ones)
    while span > 255:
        span //= 256
        upper = affine([(rest, 1 / 256)], span, plain)
        digits.append(affine([(rest, 1), (upper, -256)], 255, plain))
        rest = upper
    return [*digits, rest]


def _integer_sums(
    state: Lowering, name: str, value: Activation, scaling: Scaling, kernel: Filter
) -> Activation:
    """The sums of an input with one scale in each group and, if it is padded, one zero."""
    tensor, weights = value.terms[0][0], kernel.weights
    is_padded = kernel.reaches_padding(tensor)
    padding = int(scaling.zero[0]) if is_padded else tensor.low
    base = min(tensor.low, padding)
    span = max(tensor.high, padding) - base
    digits = digits_of(state, name, tensor, scaling, base, span)

    groups = tensor.channels // weights.shape[3]
    group_of = np.arange(len(weights)) // (len(weights) // groups)
    zeros = scaling.zero.reshape(groups, -1)[group_of] - base
    at_zero = (weights.sum(axis=(1, 2), dtype=np.int64) * zeros).sum(axis=1)
    scale = scaling.scale.reshape(groups, -1)[group_of, 0] * kernel.scale
    terms = []
    for place, codes in enumerate(digits):
        output = sums_tensor(*kernel.size, weights, codes.high)
        if output.high - output.low >= INT32_MAX:
            raise UnsupportedError("its sums could pass 32 bits. Use fewer inputs or fewer bits.")
        pad_code = (padding - base) // 256**place % 256
        state.emit(Conv(name, (codes,), output, weights, kernel.window, pad_code))
        terms.append((output, np.full(len(weights), 256.0**place)))
    chain = Chain().then("add", -at_zero).then("mul", scale)
    sums = Activation(channels_first(kernel.shape, 3), Chain(), tuple(terms))
    total = sums_tensor(*kernel.size, weights, span)
    # One exact sum has one multiplier to round, so a target may also compute it in one go.
    if len(terms) > 1 and kernel.size == (1, 1) and total.high - total.low < INT32_MAX:
        state.emit(affine_layer(name, sums, Chain().line(len(weights)), total, Rounding.FLOOR))
        return Activation.of(total, chain, sums.index)
    return replace(sums, chain=chain)


def _parts(scaling: Scaling, kernel: Filter, source: Tensor) -> list[Index] | None:
    """Sets of input channels that can each be summed in integers, if there is such a division."""
    is_padded = kernel.reaches_padding(source)
    if is_padded and ((scaling.zero % 1).any() or np.abs(scaling.zero).max() >= _WIDEST):
        return None
    mantissa, exponent = np.frexp(scaling.scale)
    zeros = scaling.zero if is_padded else np.zeros(source.channels)
    keys = np.column_stack([mantissa.round(12), exponent, zeros])
    kinds = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    if kernel.weights.shape[3] < source.channels:
        groups = kinds.reshape(-1, kernel.weights.shape[3])
        is_even = (groups == groups[:, :1]).all() and (keys[:, 2] == keys[0, 2]).all()
        return [np.arange(source.channels)] if is_even else None
    parts = [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]
    return parts if len(parts) <= _MOST_SCALES else None


def _as_one_integer(state: Lowering, name: str, value: Activation) -> Activation:
    """Adds branches up where that is exact: where their scales are whole multiples of one."""
    if len(value.terms) == 1 or value.is_float:
        return value
    unit = np.abs([gain for _, gain in value.terms]).min(axis=0)
    if not unit.all():
        return value
    terms = tuple((tensor, whole(gain / unit)) for tensor, gain in value.terms)
    plain = Activation(value.index, Chain(), terms)
    low, high = (
        int(end(ends)) for end, ends in zip((np.min, np.max), real_range(plain), strict=True)
    )
    if high - low >= _WIDEST or any((gain % 1).any() for _, gain in terms):
        return value
    output = Tensor(value.shape, 0, high - low, is_codes=high - low <= 255)
    line = Chain().then("add", -low).line(value.shape[2])
    state.emit(affine_layer(name, plain, line, output, Rounding.FLOOR))
    return Activation.of(
        output, Chain().then("add", low).then("mul", unit) + value.chain, value.index
    )


def weighted_sums(state: Lowering, name: str, value: Activation, kernel: Filter) -> Activation:
    """The sums over the value's tensor, as a 2-D map.

    Input channels of different scales, as after a Concat, and the bytes of wide integers are summed
    apart, and the affine op adds them. Where the weights or the input are not quantized, the layer
    runs in float, and the report says so.
    """
    scaling = None
    if kernel.weights.dtype == np.int16:
        value = _as_one_integer(state, name, value)
        scaling = scaling_of(value)
    parts = _parts(scaling, kernel, value.terms[0][0]) if scaling else None
    if scaling is None or parts is None:
        ((source, _),) = in_floats(state, name, value).terms
        weights = kernel.weights.astype(np.float32)
        layer = FloatConv(name, (source,), Tensor.floats(kernel.shape), weights, kernel.window)
        chain = Chain().then("mul", kernel.scale)
        return Activation.of(state.emit(layer), chain, channels_first(kernel.shape, 3))
    if len(parts) == 1:
        return _integer_sums(state, name, value, scaling, kernel)
    sums = [
        weighted_sums(
            state,
            name,
            channel_slice(state, name, value, part),
            replace(kernel, weights=kernel.weights[..., part]),
        )
        for part in parts
    ]
    return functools.reduce(functools.partial(added, state, name), sums)
