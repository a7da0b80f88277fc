"""The source graph's quantizers, which turn a pending chain into codes."""

from dataclasses import replace

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.elementwise import ready_for, then
from edgeq.lower.forms import float_map, one_term
from edgeq.lower.litert import as_litert
from edgeq.lower.requantize import quantizer_layer, real_range, takes_thresholds
from edgeq.lower.tables import codes_turn, looked_up
from edgeq.lower.values import Activation, Dynamic, FloatInput, Tail, Value
from edgeq.network import Rounding, Tensor
from edgeq.ops import Chain, Quantize, Truncate
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.quantizers import Quantizer


def _from_floats(state: Lowering, name: str, value: Activation, quantizer: Quantizer) -> Activation:
    """The value in 30-bit fixed point over the quantizer's range. Integers do the rest."""
    low, high = quantizer.span()
    scale = np.ldexp(1.0, np.frexp(np.maximum(np.abs(low), np.abs(high)))[1] - 28)
    output = Tensor(value.shape, -(2**30), 2**30 - 1)
    top = np.nextafter(np.float32(2**30), np.float32(0))
    scaled = replace(value, chain=value.chain.then("div", scale).then("min", float(top)))
    return Activation.of(
        float_map(state, name, scaled, output), Chain().then("mul", scale), value.index
    )


def codes_of(state: Lowering, name: str, value: Activation, quantizer: Quantizer) -> Tensor:
    levels, source = quantizer.high - quantizer.low, value.terms[0][0]
    if len(value.terms) == 1 and source.is_codes and source.high == levels:
        codes = np.arange(levels + 1.0)[:, None]
        if (quantizer.integers(value.chain(codes)) - quantizer.low == codes).all():
            return source
    if exact := as_litert(state, name, value, quantizer):
        return exact
    if value.is_float or (value.chain.is_curved and levels > 255):
        value = _from_floats(state, name, value, quantizer)
    if takes_thresholds(value, quantizer):
        value = one_term(state, name, value)
    is_curve_of_bytes = value.chain.is_curved and value.terms[0][0].bits == 8 and levels > 15
    if is_curve_of_bytes or codes_turn(value.terms[0][0], value.chain, quantizer):
        return looked_up(state, name, value, quantizer)
    return state.emit(quantizer_layer(name, value, quantizer))


def _is_the_input_quantizer(state: Lowering, value: FloatInput, quantizer: Quantizer) -> bool:
    """Branches often begin with a copy of the input's quantizer each."""
    if state.input is None:
        return False
    coding = state.input[2]
    return (
        coding.quantizer is not None
        and coding.chain is value.chain
        and quantizer.spread_by(np.ndarray.tobytes)
        == coding.quantizer.spread_by(np.ndarray.tobytes)
    )


def _integers(state: Lowering, name: str, value: Dynamic, quantizer: Quantizer) -> Activation:
    """The quantizer's own integers. Its constants broadcast against the source tensor."""
    value = ready_for(state, name, value, quantizer.constants())
    quantizer = quantizer.spread_by(value.spread)
    if isinstance(value, FloatInput) and state.input is None and not state.graph.preserves_type:
        levels = quantizer.high - quantizer.low
        if levels > 65535:
            raise UnsupportedError("the input quantizer is wider than 16 bits. Use 16 or fewer.")
        tensor = Tensor(state.input_shape, 0, levels, is_codes=levels <= 255)
        state.set_input(name, tensor, value.chain, quantizer)
        codes = state.input_seen_as(value)
    elif isinstance(value, FloatInput) and _is_the_input_quantizer(state, value, quantizer):
        codes = state.input_seen_as(value)
    elif isinstance(value, FloatInput):
        floats, by_element = state.float_input(name, value), value.index
        return _integers(state, name, floats, quantizer.spread_by(lambda x: x[by_element]))
    else:
        codes = Activation.of(codes_of(state, name, value, quantizer), Chain(), value.index)
    return then(codes, "add", quantizer.low)


def lower_quantize(state: Lowering, op: Quantize) -> Value:
    value = state.value(op)
    if isinstance(value, Tail):
        return value.then(op)
    return _integers(state, op.name, value, op.quantizer)


def lower_truncate(state: Lowering, op: Truncate) -> Activation:
    """Two quantizers: one that finds the input's integers again, and one that divides them."""
    value = state.activation(op.name, op.inputs[0])
    if value.is_float:
        raise UnsupportedError("its input is not quantized. Put a quantizer in front of it.")
    ends = np.array(real_range(value)) / value.spread(op.scale) + value.spread(op.zero)
    low, high = int(np.floor(ends.min())), int(np.ceil(ends.max())) + 1
    first = Quantizer(op.scale, op.zero, low, high, Rounding.HALF_EVEN)
    least = op.divisor.min()
    bounds = op.clamp or (min(int(np.floor(low / least)), 0), max(int(np.ceil(high / least)), 1))
    second = Quantizer(op.divisor, np.zeros(()), *bounds, op.rounding)
    return _integers(state, op.name, _integers(state, op.name, value, first), second)
