"""Brings an Activation into the form that its reader needs, with as few layers as possible."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeq.csource import FORMAT
from edgeq.lower.context import Lowering
from edgeq.lower.requantize import fixed_point_layer, fixed_point_scale
from edgeq.lower.values import Activation
from edgeq.network import FloatMap, Tensor
from edgeq.ops.chain import Chain
from edgeq.ops.problems import UnsupportedError


def float_map(state: Lowering, name: str, value: Activation, output: Tensor) -> Tensor:
    channels = value.shape[2]
    gains = np.stack([gain for _, gain in value.terms], axis=1).astype(np.float32)
    kinds = tuple(kind for kind, _ in value.chain.functions)
    operands = value.chain.operands(channels).astype(np.float32)
    inputs = tuple(tensor for tensor, _ in value.terms)
    return state.emit(FloatMap(name, inputs, output, gains, kinds, operands))


def in_floats(state: Lowering, name: str, value: Activation) -> Activation:
    """The value as one float tensor, with no chain."""
    if len(value.terms) == 1 and value.is_float and not value.chain.functions:
        return value
    tensor = float_map(state, name, value, Tensor.floats(value.shape))
    return Activation.of(tensor, Chain(), value.index)


def with_common_scale(
    state: Lowering, name: str, values: Sequence[Activation], bits: int = 30
) -> list[Activation]:
    """The values as one new tensor each, and all with one scale as their chain: integers of
    `bits`, or floats if any is float or follows a curve."""
    if any(value.is_float or value.chain.is_curved for value in values):
        return [in_floats(state, name, value) for value in values]
    scale = max(fixed_point_scale(value, bits) for value in values)
    chain = Chain().then("mul", scale)
    return [
        Activation.of(state.emit(fixed_point_layer(name, value, scale, bits)), chain, value.index)
        for value in values
    ]


def with_one_scale(state: Lowering, name: str, value: Activation, bits: int = 30) -> Activation:
    return with_common_scale(state, name, [value], bits)[0]


def one_term(state: Lowering, name: str, value: Activation) -> Activation:
    """The value over a single tensor, which is computed here if branches have been added."""
    if len(value.terms) == 1:
        return value
    straight, rest = value.chain.at_first_curve()
    value = with_one_scale(state, name, replace(value, chain=straight))
    return replace(value, chain=value.chain + rest)


def is_linear(value: Activation) -> bool:
    return not value.chain.is_curved and not value.chain.line(value.shape[2]).is_clamped


def added(state: Lowering, name: str, left: Activation, right: Activation) -> Activation:
    """The sum of two values of one layout, as the terms of a later affine op."""
    channels, sides = left.shape[2], [left, right]
    if left.shape != right.shape or not np.array_equal(left.index, right.index):
        raise UnsupportedError("its two branches differ in shape. Make them the same.")
    for i in sorted((0, 1), key=lambda i: -len(sides[i].terms)):
        if not is_linear(sides[i]) or sum(len(side.terms) for side in sides) > FORMAT["MAX_INPUTS"]:
            sides[i] = with_one_scale(state, name, sides[i])
    terms, offset = [], np.zeros(channels)
    for side in sides:
        line = side.chain.line(channels)
        terms += [(tensor, gain * line.gain) for tensor, gain in side.terms]
        offset += line.offset
    return Activation(left.index, Chain().then("add", offset), tuple(terms))
