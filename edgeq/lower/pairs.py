"""The product, the maximum and the minimum of two tensors."""

from typing import Literal, assert_never

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.forms import in_floats, with_common_scale, with_one_scale
from edgeq.lower.movement import aligned
from edgeq.lower.sums import digits_of, scaling_of
from edgeq.lower.values import Activation
from edgeq.network import Pairwise, Tensor
from edgeq.ops import Chain, Combine

_PRODUCT_BITS = 30
_FEWEST_BITS = 22
"""A factor that would have to be rounded to fewer is multiplied in float."""


def lower_combine(state: Lowering, op: Combine) -> Activation:
    values = [state.activation(op.name, name) for name in op.inputs]
    like, other = sorted(values, key=lambda value: -value.index.size)
    other = aligned(state, op.name, other, like, repeats=False)
    return combined(state, op.name, op.kind, like, other)


def combined(
    state: Lowering,
    name: str,
    kind: Literal["product", "max", "min"],
    like: Activation,
    other: Activation,
) -> Activation:
    """The tensors of `other` broadcast to those of `like`, whose index the result has."""
    match kind:
        case "product":
            factors = _as_integers(state, name, [like, other])
            if factors:
                return _integer_product(state, name, *factors)
            like, other = in_floats(state, name, like), in_floats(state, name, other)
        case "max" | "min":
            if not _share_a_rising_chain(like, other):
                like, other = with_common_scale(state, name, [like, other])
        case _:
            assert_never(kind)
    left, right = like.terms[0][0], other.terms[0][0]
    low, high = min(left.low, right.low), max(left.high, right.high)
    output = Tensor(left.shape, low, high, left.is_codes and right.is_codes, left.is_float)
    state.emit(Pairwise(name, (left, right), output, kind))
    return Activation.of(output, like.chain, like.index)


def _share_a_rising_chain(left: Activation, right: Activation) -> bool:
    channels = left.shape[2]
    return (
        len(left.terms) == len(right.terms) == 1
        and left.is_float == right.is_float
        and [x.kind for x in left.chain.functions] == [x.kind for x in right.chain.functions]
        and np.array_equal(left.chain.operands(channels), right.chain.operands(channels))
        and left.chain.is_monotonic
        and not left.chain.falls(channels).any()
    )


def unclamped(state: Lowering, name: str, value: Activation) -> Activation | None:
    """The same values as (integer - one whole zero) x scale, if they have that form. A clamp of
    codes, such as a Relu, is carried out."""
    scaling, tensor = scaling_of(value), value.terms[0][0]
    if scaling is None or (scaling.zero != np.rint(scaling.zero[0])).any():
        return None
    if (scaling.low > tensor.low).any() or (scaling.high < tensor.high).any():
        if not tensor.is_codes:
            return None
        (tensor,) = digits_of(state, name, tensor, scaling, 0, tensor.high)
    chain = Chain().then("add", -scaling.zero).then("mul", scaling.scale)
    return Activation.of(tensor, chain, value.index)


def _zero_and_peak(value: Activation) -> tuple[int, int]:
    """The zero of an `unclamped` value, and how far its integers can be from that."""
    line, tensor = value.chain.line(value.shape[2]), value.terms[0][0]
    zero = round(-line.offset[0] / line.gain[0])
    return zero, max(tensor.high - zero, zero - tensor.low, 1)


def _as_integers(state: Lowering, name: str, values: list[Activation]) -> list[Activation] | None:
    """Two factors whose product fits 32 bits. The wider one is rounded if it has to be."""
    if any(value.is_float or value.chain.is_curved for value in values):
        return None
    exact = [unclamped(state, name, value) for value in values]
    peaks = [_zero_and_peak(value)[1] if value else 2**_PRODUCT_BITS for value in exact]
    if peaks[0] * peaks[1] > 2**_PRODUCT_BITS:
        wider, bits = int(np.argmax(peaks)), _PRODUCT_BITS - min(peaks).bit_length()
        if bits < _FEWEST_BITS:
            return None
        exact[wider] = with_one_scale(state, name, values[wider], bits)
    factors = [value for value in exact if value]
    return factors if len(factors) == 2 else None


def _integer_product(state: Lowering, name: str, left: Activation, right: Activation) -> Activation:
    (left_zero, left_peak), (right_zero, right_peak) = map(_zero_and_peak, (left, right))
    output = Tensor(left.shape, -left_peak * right_peak, left_peak * right_peak)
    inputs = left.terms[0][0], right.terms[0][0]
    state.emit(Pairwise(name, inputs, output, "product", (left_zero, right_zero)))
    gain = left.chain.line(left.shape[2]).gain * right.chain.line(right.shape[2]).gain
    return Activation.of(output, Chain().then("mul", gain), left.index)
