"""Requantizes the results of int8 TFLite operators with the integers of LiteRT's reference kernels.

LiteRT turns a gain into a mantissa of 31 bits and a shift, and rounds twice: half up after the
mantissa, and half away from zero after the shift. An Affine's guard is the first rounding. Its
dense layers multiply in float64 instead, and round once.
"""

from dataclasses import replace
from typing import assert_never

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.requantize import Wholes, quantizer_layer
from edgeq.lower.values import Activation
from edgeq.network import Affine, Lookup, Pairwise, Rounding, Tensor
from edgeq.ops.chain import Line
from edgeq.ops.grids import Floats
from edgeq.ops.quantizers import Quantizer

_HEADROOM = 20
"""The bits that ADD and SUB shift each input left by."""
_CODES = np.arange(256)[:, None]
_NUDGES = np.array(sorted(range(-64, 65), key=abs))
"""What is tried on each multiplier of a sum."""
_NEAR = 2**16
"""Twice as far as the nudges can move a sum."""


def as_litert(state: Lowering, name: str, value: Activation, quantizer: Quantizer) -> Tensor | None:
    """The quantizer's codes, or None unless `value` is what an 8-bit kernel of LiteRT's sums."""
    kernel = quantizer.litert
    if not kernel or quantizer.high - quantizer.low != 255:
        return None
    if value.is_float or value.chain.is_curved:
        return None
    line = value.chain.line(value.shape[2])
    if kernel.kind in ("add", "sub"):
        return _added(state, name, value, line, quantizer)
    if len(value.terms) > 1 or (line.gain <= 0).any():
        return None
    bias, gain = np.rint(line.offset / line.gain), line.gain / quantizer.scale
    if np.abs(bias).max() >= 2**31 or gain.max() >= 2**20:
        return None
    match kernel.kind:
        case "conv" | "dense":
            mantissa, shift = _mantissa_and_shift(gain)
        case "uint8":
            mantissa, shift = _mantissa_and_shift(line.gain.astype("f4") / quantizer.scale)
        case "mul":
            mantissa, shift = _mantissa_and_shift(
                line.gain.astype("f4") / quantizer.scale.astype("f4")
            )
        case "mean" if not state.any_size:
            count = round(kernel.scales[0] / line.gain[0])
            mantissa, shift = _mantissa_and_shift(kernel.scales[0] / quantizer.scale)
            more = np.minimum(count.bit_length() - 1, 62 - shift)
            mantissa, shift = (mantissa << more) // count, shift + more
        case "mean" | "average" | "other":
            return None
        case _:
            assert_never(kernel.kind)
    sources = (value.terms[0][0],)
    layer = _scaling(name, sources, mantissa, shift, bias.astype(np.int64), line, quantizer)
    if kernel.kind == "dense":
        return state.emit(_rounding_once(layer, bias, gain))
    return state.emit(_as_one_table(state, layer) or layer)


def _as_one_table(state: Lowering, layer: Affine) -> Lookup | None:
    """The layer with the product before it, if that is of bytes and a table of the same bytes. The
    converter spells SiLU so, with a quantizer behind its sigmoid."""
    product = state.made.get(layer.inputs[0])
    if not (isinstance(product, Pairwise) and product.kind == "product"):
        return None
    for order in 1, -1:
        (source, gate), zeros = product.inputs[::order], product.zeros[::order]
        if isinstance(table := state.made.get(gate), Lookup) and table.inputs == (source,):
            products = (_CODES - zeros[0]) * (table.tables.T.astype(np.int64) - zeros[1])
            totals = products * layer.multipliers[:, 0] + layer.bias + (1 << layer.guard >> 1)
            codes = _divided(totals >> layer.guard, layer.shift - layer.guard)
            tables = (codes.clip(layer.low, layer.high) + layer.offset).T
            return Lookup(
                layer.name, (source,), layer.output, np.ascontiguousarray(tables, np.uint8)
            )
    return None


def _mantissa_and_shift(gain: Floats) -> tuple[Wholes, Wholes]:
    """A gain as mantissa / 2^shift. One that no sum of 32 bits could show is zero."""
    fraction, exponent = np.frexp(np.asarray(gain, np.float64))
    mantissa = np.floor(np.ldexp(fraction, 31) + 0.5).astype(np.int64)
    carry = mantissa >> 31
    shift = 31 - exponent - carry
    return np.where(shift > 62, 0, mantissa >> carry), np.where(shift > 62, 31, shift)


def _divided(totals: Wholes, shift: Wholes) -> Wholes:
    return np.asarray(np.sign(totals) * ((np.abs(totals) + (1 << shift >> 1)) >> shift))


def _scaled(values: Wholes, gain: Floats) -> Wholes:
    """Values times a gain below one, with both roundings."""
    mantissa, shift = _mantissa_and_shift(gain)
    return _divided((values * mantissa + 2**30) >> 31, shift - 31)


def _bounds(line: Line, quantizer: Quantizer) -> Wholes:
    """The least and the greatest result before the zero point, as a fused activation leaves it."""
    ends = quantizer.integers(np.array([line.low, line.high], np.float32)) - quantizer.zero
    return ends.astype(np.int64)


def _scaling(
    name: str,
    sources: tuple[Tensor, ...],
    mantissa: Wholes,
    shift: Wholes,
    bias: Wholes,
    line: Line,
    quantizer: Quantizer,
) -> Affine:
    """The layer that takes a sum plus `bias` to codes."""
    output = Tensor(sources[0].shape, 0, 255, is_codes=True)
    low, high = _bounds(line, quantizer)
    return Affine(
        name,
        sources,
        output,
        mantissa[:, None].repeat(len(sources), axis=1),
        mantissa * bias,
        shift,
        np.minimum(shift, 31),
        low,
        high,
        rounding=Rounding.HALF_UP,
        offset=int(quantizer.zero.flat[0]) - quantizer.low,
        input_shifts=(0,) * len(sources),
    )


def _rounding_once(layer: Affine, bias: Floats, gain: Floats) -> Affine:
    """Gives each channel the mantissa, near its gain, whose codes change at the same sums as the
    product in float64. Only a sum within 1e-9 of a boundary tells the candidates apart."""
    boundaries = np.arange(layer.low.min(), layer.high.max())[:, None] + 0.5
    sums = np.rint(boundaries / gain).clip(-(2**31), 2**31)
    products = sums * gain
    wanted = np.sign(products) * np.floor(np.abs(products) + 0.5)
    choices = np.minimum(layer.multipliers[:, 0] + np.array([0, -1, 1])[:, None], 2**31 - 1)
    misses = [
        (_divided(sums.astype(np.int64) * choice, layer.shift) != wanted).sum(axis=0)
        for choice in choices
    ]
    mantissa = np.choose(np.argmin(misses, axis=0), choices)
    return replace(
        layer,
        multipliers=mantissa[:, None],
        bias=mantissa * bias.astype(np.int64),
        guard=np.zeros_like(layer.guard),
    )


def _added(
    state: Lowering, name: str, value: Activation, line: Line, quantizer: Quantizer
) -> Tensor | None:
    """LiteRT first rounds each input to a unit that is far finer than either's scale."""
    kernel = quantizer.litert
    assert kernel is not None
    tensors = [tensor for tensor, _ in value.terms]
    gains = np.array([gain * line.gain for _, gain in value.terms])
    signed = np.array(kernel.scales) * [1, -1 if kernel.kind == "sub" else 1]
    unit = max(kernel.scales) * 2.0 ** (1 - _HEADROOM)
    if any(tensor.bits != 8 for tensor in tensors) or unit >= quantizer.scale.min():
        return None
    if len(tensors) == 1 and kernel.constant is not None:
        return _added_to_a_constant(state, name, value, line, quantizer, signed, unit)
    is_in_order = len(tensors) == 2 and (gains == signed[:, None]).all()
    if not is_in_order and (len(tensors) != 2 or (gains[::-1] != signed[:, None]).any()):
        return None
    if not np.allclose(line.offset, -signed @ kernel.zeros, rtol=1e-12, atol=1e-12):
        return None
    inputs = tuple(tensors if is_in_order else tensors[::-1])
    offsets = [_CODES - kernel.zeros[0], _CODES.T - kernel.zeros[1]]
    wanted, bounds = (
        _sums(offsets, signed / unit, unit / quantizer.scale[0]),
        _bounds(line, quantizer),
    )
    mantissa, shift = _mantissa_and_shift(unit / quantizer.scale)
    if fit := _fitted(offsets, signed / quantizer.scale[0], wanted, bounds.min(), bounds.max()):
        multipliers, nudge, bits = fit
        each = np.ones_like(shift)
        layer = _scaling(name, inputs, each, bits * each, each, line, quantizer)
        bias = (nudge - multipliers @ kernel.zeros) * each
        return state.emit(
            replace(layer, multipliers=np.outer(each, multipliers), bias=bias, guard=0 * each)
        )
    scaled = zip(inputs, np.abs(signed) / unit, kernel.zeros, strict=True)
    parts = tuple(state.emit(_in_units(name, *each)) for each in scaled)
    layer = _scaling(name, parts, mantissa, shift, np.zeros_like(shift), line, quantizer)
    return state.emit(replace(layer, multipliers=layer.multipliers * np.sign(signed).astype(int)))


def _sums(offsets: list[Wholes], gains: Floats, last_gain: Floats) -> Wholes:
    """What ADD and SUB give for two inputs less their zero points, before any clamp."""
    left, right = (
        int(np.sign(gain)) * _scaled(x << _HEADROOM, abs(gain) / 2**_HEADROOM)
        for x, gain in zip(offsets, gains, strict=True)
    )
    return _scaled(left + right, last_gain)


def _fitted(
    offsets: list[Wholes], gains: Floats, wanted: Wholes, low: int, high: int
) -> tuple[Wholes, int, int] | None:
    """Two multipliers, a bias and a shift that give the `wanted` result of all 65,536 pairs with
    one rounding, so that no 32-bit tensor is needed. They lie close to the true gains, and only
    the few pairs beside a rounding boundary constrain them."""
    shift = 31 - int(np.frexp(np.abs(gains).max())[1])
    if not 20 <= shift <= 50:
        return None
    pairs, wanted = np.stack(np.broadcast_arrays(*offsets), -1).reshape(-1, 2), wanted.ravel()
    first, half = np.rint(np.ldexp(gains, shift)).astype(np.int64), 1 << (shift - 1)
    wanted, far = wanted.clip(low, high), 2**61
    centres = (wanted << shift) - pairs @ first
    least = np.where(wanted > low, centres - half + (wanted <= 0), -far)
    most = np.where(wanted < high, centres + half - (wanted >= 0), far)
    is_tight = (least > -_NEAR) | (most < _NEAR)
    pairs, least, most = pairs[is_tight], least[is_tight], most[is_tight]
    for left in _NUDGES:
        steps = np.column_stack([np.full_like(_NUDGES, left), _NUDGES])
        moved = steps @ pairs.T
        above = (least - moved).max(axis=1, initial=-_NEAR // 2)
        below = (most - moved).min(axis=1, initial=_NEAR // 2)
        for i in np.flatnonzero((above <= below) & (np.abs(first + steps) < 2**31).all(axis=1)):
            return first + steps[i], int(np.clip(0, above[i], below[i])), shift
    return None


def _in_units(name: str, source: Tensor, gain: float, zero: int) -> Affine:
    each, limit = np.ones(source.channels, np.int64), 255 << (_HEADROOM - 1)
    mantissa, shift = _mantissa_and_shift(gain * each)
    return Affine(
        name,
        (source,),
        Tensor(source.shape, -limit, limit),
        mantissa[:, None],
        -zero * mantissa,
        shift,
        np.minimum(shift, 31 - _HEADROOM),
        -limit * each,
        limit * each,
        Rounding.HALF_UP,
    )


def _added_to_a_constant(
    state: Lowering,
    name: str,
    value: Activation,
    line: Line,
    quantizer: Quantizer,
    signed: Floats,
    unit: float,
) -> Tensor:
    """One multiplier nearly always gives all 256 results. Where it does not, a table does."""
    kernel = quantizer.litert
    assert kernel is not None
    assert kernel.constant is not None
    varying = 1 - kernel.constant
    constant = np.rint((line.offset + line.gain * kernel.zeros[varying]) / signed[kernel.constant])
    offsets = [_CODES - kernel.zeros[varying], constant.astype(np.int64)][:: -1 if varying else 1]
    wanted = _sums(offsets, signed / unit, unit / quantizer.scale).clip(*_bounds(line, quantizer))
    layer = quantizer_layer(name, value, quantizer)
    assert isinstance(layer, Affine)
    found = _divided(_CODES * layer.multipliers[:, 0] + layer.bias, layer.shift)
    if (found.clip(layer.low, layer.high) == wanted).all():
        return state.emit(replace(layer, guard=np.zeros_like(layer.guard)))
    tables = np.ascontiguousarray((wanted + layer.offset).T, np.uint8)
    return state.emit(Lookup(name, layer.inputs, layer.output, tables))
