"""Bilinear resizing and uneven average pooling."""

import math
from dataclasses import replace

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.forms import in_floats, is_linear, with_one_scale
from edgeq.lower.movement import channels_first_of
from edgeq.lower.values import Activation, channels_first
from edgeq.network import Resample, Tensor, Values
from edgeq.ops import Blend, Chain
from edgeq.ops.taps import Taps

_SUM_BITS = 30
_FEWEST_BITS = 20
"""An input that would have to be rounded to fewer is blended in float."""


def lower_blend(state: Lowering, op: Blend) -> Activation:
    """The weights of an output add up to one, so a scale and an offset can wait."""
    value, axes = state.activation(op.name, op.inputs[0]), [axis - 1 for axis in op.axes]
    last = list(range(-len(axes), 0))
    index = np.moveaxis(value.index, axes, last)
    kept, sizes = index.shape[: -len(axes)], index.shape[-len(axes) :]
    value = channels_first_of(state, op.name, replace(value, index=index.reshape(-1, *sizes)))
    sides = [Taps.adaptive(1, 1), *op.taps][-2:]
    value, weights, divisor = _with_weights(state, op.name, value, sides)

    source = value.terms[0][0]
    shape = len(sides[0].places), len(sides[1].places), source.channels
    low, high = divisor * source.low, divisor * source.high
    output = Tensor(shape, low, high, source.is_codes and high <= 255, source.is_float)
    tables = sides[0].places, weights[0], sides[1].places, weights[1]
    state.emit(Resample(op.name, (source,), output, *tables))
    index = channels_first(shape, 3).reshape(*kept, *shape[2 - len(axes) : 2])
    chain = Chain().then("div", divisor) + value.chain
    return Activation.of(output, chain, np.moveaxis(index, last, axes))


def _with_weights(
    state: Lowering, name: str, value: Activation, sides: list[Taps]
) -> tuple[Activation, list[Values], int]:
    """The value as one tensor, each side's weights, and what the sums are to be divided by."""
    denominators = [found for taps in sides if (found := taps.denominator())]
    if len(denominators) == 2 and not value.is_float and not value.chain.is_curved:
        divisor, source = math.prod(denominators), value.terms[0][0]
        weights = [
            np.rint(taps.weights * count).astype(np.int32)
            for taps, count in zip(sides, denominators, strict=True)
        ]
        fits = divisor * max(source.high, -source.low) <= 2**_SUM_BITS
        if fits and len(value.terms) == 1 and is_linear(value):
            return value, weights, divisor
        if (bits := _SUM_BITS - divisor.bit_length()) >= _FEWEST_BITS:
            return with_one_scale(state, name, value, bits), weights, divisor
    return in_floats(state, name, value), [taps.weights.astype(np.float32) for taps in sides], 1
