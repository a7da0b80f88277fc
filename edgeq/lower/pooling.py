"""Maximum and average pooling, over windows or over whole axes."""

import math
from dataclasses import replace
from typing import assert_never

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.forms import in_floats, is_linear, one_term, with_one_scale
from edgeq.lower.movement import channels_first_of
from edgeq.lower.values import Activation, channels_first, whole
from edgeq.network import Mean, Pool, SumPool, Tensor, Window
from edgeq.ops import Pooling, Reduce
from edgeq.ops.chain import Chain
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.sweep import Counts


def _maximum(
    state: Lowering,
    name: str,
    value: Activation,
    window: Window,
    size: tuple[int, int],
    only_whole_windows: bool = False,
) -> Activation:
    """A monotonic chain stays pending: where it falls, its maximum is at the tensor's minimum.
    Any other has to be computed first."""
    if not value.chain.is_monotonic:
        value = in_floats(state, name, value)
    value = one_term(state, name, value)
    source = value.terms[0][0]
    output = replace(source, shape=(*size, source.channels))
    minimum = value.chain.falls(source.channels)
    state.emit(Pool(name, (source,), output, window, minimum, only_whole_windows))
    return Activation.of(output, value.chain, channels_first(output.shape, 3))


def _average(
    state: Lowering,
    name: str,
    value: Activation,
    window: Window,
    divisors: list[Counts],
    counts_padding: bool,
) -> Activation:
    """An average passes on its undivided sum. `divisors` are for each output row and column."""
    multiples = [math.lcm(*set(counts.tolist())) for counts in divisors]
    divisor, channels = math.prod(multiples), value.shape[2]
    if divisor > 2**16 and max(len(set(counts.tolist())) for counts in divisors) > 1:
        raise UnsupportedError("its windows have too many sizes. Use count_include_pad=True.")

    def zero_of(value: Activation) -> float | None:
        """What to take from each integer, or None if the value cannot be summed as it is."""
        source = value.terms[0][0]
        if len(value.terms) > 1 or not is_linear(value):
            return None
        line, zero = value.chain.line(channels), 0.0
        if counts_padding and line.offset.any():
            zeros = whole(-line.offset / line.gain)
            if source.is_float or (zeros != np.rint(zeros[0])).any():
                return None
            zero = float(zeros[0])
        return zero if divisor * max(source.high - zero, zero - source.low) < 2**30 else None

    if (zero := zero_of(value)) is None:
        value, zero = with_one_scale(state, name, value, 30 - divisor.bit_length()), 0
    source = value.terms[0][0]
    low, high = divisor * min(source.low - int(zero), 0), divisor * max(source.high - int(zero), 0)
    shape = len(divisors[0]), len(divisors[1]), channels
    output = Tensor(shape, low, high, source.is_codes and low == 0 and high <= 255, source.is_float)
    factors = [multiple // counts for multiple, counts in zip(multiples, divisors, strict=True)]
    state.emit(SumPool(name, (source,), output, window, int(zero), *factors))
    chain = Chain().then("div", divisor).then("add", zero) + value.chain
    return Activation.of(output, chain, channels_first(shape, 3))


def _mean(state: Lowering, name: str, value: Activation) -> Activation:
    """A global average that divides at run time, with as many fraction bits as fit."""
    if len(value.terms) > 1 or not is_linear(value):
        value = with_one_scale(state, name, value, 24)
    source = value.terms[0][0]
    shift = max(30 - (source.high - source.low).bit_length(), 0)
    if source.is_float:
        raise UnsupportedError(
            "it averages floats, which needs a known size. Use --profile optimal, or quantize it."
        )
    output = Tensor((1, 1, source.channels), 0, (source.high - source.low) << shift)
    state.emit(Mean(name, (source,), output, shift))
    chain = Chain().then("div", 2**shift).then("add", source.low) + value.chain
    return Activation.of(output, chain, channels_first(output.shape, 3))


def lower_pooling(state: Lowering, op: Pooling) -> Activation:
    value = channels_first_of(state, op.name, state.activation(op.name, op.inputs[0]))
    sweep = op.sweep
    match op.kind:
        case "max":
            overhangs = sweep.ceil_mode or any(sweep.trailing)
            result = _maximum(state, op.name, value, sweep.window, sweep.size, not overhangs)
        case "mean":
            divisors, inside = sweep.counts(op.counts_padding), sweep.counts(with_padding=False)
            counts_padding = any((a != b).any() for a, b in zip(divisors, inside, strict=True))
            result = _average(state, op.name, value, sweep.window, divisors, counts_padding)
        case _:
            assert_never(op.kind)
    return replace(result, index=channels_first(result.shape, len(op.shape)))


def lower_reduce(state: Lowering, op: Reduce) -> Activation:
    value = state.activation(op.name, op.inputs[0])
    shape, reduced = value.index.shape, [axis - 1 for axis in op.axes]
    kept = [axis for axis in range(len(shape)) if axis not in reduced]
    rows = value.index.transpose(*kept, *reduced).reshape(math.prod(shape[a] for a in kept), -1)
    channels = rows % value.shape[2]
    if len(rows) != value.shape[2] or (channels != channels[:, :1]).any():
        value = channels_first_of(state, op.name, replace(value, index=rows))
        channels = np.arange(len(rows))[:, None]

    height, width, _ = value.shape
    window, divisors = Window(height, width), [np.array([height]), np.array([width])]
    match op.kind:
        case "amax":
            result = _maximum(state, op.name, value, window, (1, 1))
        case "mean" if state.any_size:
            result = _mean(state, op.name, value)
        case "mean":
            result = _average(state, op.name, value, window, divisors, False)
        case "sum":
            result = _average(state, op.name, value, window, divisors, False)
            result = replace(result, chain=result.chain.then("mul", height * width))
        case _:
            assert_never(op.kind)
    return replace(result, index=channels[:, 0].reshape(op.shape))
