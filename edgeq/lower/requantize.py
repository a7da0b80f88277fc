"""Turns an Activation's real values back into integers: by thresholds, or by the affine op."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edgeq.lower.values import Activation
from edgeq.network import Affine, Rounding, Tensor, Threshold
from edgeq.ops.chain import Chain, Line
from edgeq.ops.grids import Floats
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.quantizers import Quantizer

INT32_MAX = 2**31 - 1
Wholes = NDArray[np.int64]


def codes_at(values: Wholes, chain: Chain, quantizer: Quantizer) -> Floats:
    """The codes of a tensor's integers. The chain is in float64; the quantizer is in float32, so
    that what is a tie to the source graph is one here too."""
    with np.errstate(over="ignore"):
        reals = chain(values.astype(np.float64)).astype(np.float32)
    return quantizer.integers(reals) - quantizer.low


def first_where(
    holds: Callable[[Wholes], NDArray[np.bool_]], first: Wholes, past: Wholes
) -> Wholes:
    """Bisects for the first value at which `holds` is true, or else gives `past`. Once it is true,
    it must stay true."""
    while (searching := first < past).any():
        middle = (first + past) // 2
        reached = holds(middle)
        past = np.where(searching & reached, middle, past)
        first = np.where(searching & ~reached, middle + 1, first)
    return first


def threshold_layer(name: str, source: Tensor, chain: Chain, quantizer: Quantizer) -> Threshold:
    """Finds, for each code, the first reachable value that gives it. The codes must never turn.

    The search evaluates the chain and the quantizer themselves, so ties, rounding modes and a zero
    or tiny gamma need no case of their own.

    Where the code falls as the value rises, the search is over the negated value. A code that is
    never reached gets a threshold one past the end.
    """
    levels = quantizer.high - quantizer.low
    ends = np.array([[source.low], [source.high]]).repeat(source.channels, axis=1)
    lowest, highest = codes_at(ends, chain, quantizer)
    negate, wanted = highest < lowest, np.arange(1, levels + 1)[:, None]
    start = np.tile(np.where(negate, -source.high, source.low), (levels, 1))
    first = first_where(
        lambda values: codes_at(np.where(negate, -values, values), chain, quantizer) >= wanted,
        start,
        start + (source.high - source.low + 1),
    )
    output = Tensor(source.shape, 0, levels, is_codes=True)
    return Threshold(name, (source,), output, first.T.copy(), negate)


def real_range(value: Activation) -> tuple[Floats, Floats]:
    """The least and the greatest real value of each channel."""
    ends = sum(np.sort(np.outer([t.low, t.high], gain), axis=0) for t, gain in value.terms)
    return value.chain.bounds(*np.asarray(ends))


def affine_layer(
    name: str, value: Activation, line: Line, output: Tensor, rounding: Rounding, offset: int = 0
) -> Affine:
    """round(line(sum of the value's terms)) + offset, kept within the range of `output`.

    Each channel takes the largest shift that leaves its multipliers in 32 bits and its sum in 63.
    """
    peaks = np.array([max(-tensor.low, tensor.high, 1) for tensor, _ in value.terms])
    input_shifts = np.frexp(peaks.max() / peaks)[1] - 1
    peaks = peaks << input_shifts
    gains = np.stack([gain * line.gain for _, gain in value.terms], axis=1) / 2.0**input_shifts
    largest_sum = np.abs(gains) @ peaks + np.abs(line.offset)
    shift = np.minimum(31 - np.frexp(np.abs(gains).max(axis=1))[1], 60 - np.frexp(largest_sum)[1])
    shift = np.minimum(shift, 62).astype(np.int64)
    if not np.isfinite(largest_sum).all() or (shift < 0).any():
        raise UnsupportedError(
            "the scales that lead to it are too large for 64-bit fixed point. Look for a batch "
            "norm with a variance of zero, or a quantizer with a tiny scale."
        )
    bounds = Quantizer(
        np.ones(()), np.zeros(()), output.low - offset, output.high - offset, rounding
    )
    # A multiplier such as 1/6 is a little off, which would decide a tie. The guard undoes that.
    exact = np.ldexp(np.column_stack([gains, line.offset]), shift[:, None])
    error = np.abs(exact - np.rint(exact)) @ np.append(peaks, 1)
    guard = np.clip(np.where(error, np.frexp(error)[1] + 1, 0), 0, np.clip(shift - 18, 0, 31))
    return Affine(
        name,
        tuple(tensor for tensor, _ in value.terms),
        output,
        multipliers=np.minimum(np.rint(exact[:, :-1]), INT32_MAX).astype(np.int64),
        bias=np.rint(np.ldexp(line.offset, shift)).astype(np.int64),
        shift=shift,
        guard=guard.astype(np.int64),
        low=bounds.integers(line.low).astype(np.int64),
        high=bounds.integers(line.high).astype(np.int64),
        rounding=rounding,
        offset=offset,
        input_shifts=tuple(input_shifts.tolist()),
    )


def fixed_point_scale(value: Activation, bits: int) -> float:
    """The finest power of two with which the value fits signed integers of `bits`."""
    largest = float(np.abs(real_range(value)).max())
    # After a tight clamp, one unit of a term can be most of the range. Its multiplier must fit too.
    line = value.chain.line(value.shape[2])
    unit = max(float(np.abs(gain * line.gain).max()) for _, gain in value.terms)
    return float(np.ldexp(1.0, max(np.frexp(largest)[1] + 1 - bits, np.frexp(unit)[1] - 29)))


def fixed_point_layer(name: str, value: Activation, scale: float, bits: int) -> Affine:
    """The value as signed multiples of `scale`, which is no finer than `fixed_point_scale`."""
    largest = float(np.abs(real_range(value)).max())
    limit = int(min(largest / scale + 1, 2**bits))
    line = value.chain.then("div", scale).line(value.shape[2])
    output = Tensor(value.shape, -limit, limit)
    return affine_layer(name, value, line, output, Rounding.HALF_EVEN)


def takes_thresholds(value: Activation, quantizer: Quantizer) -> bool:
    """Thresholds are the faster way up to 4 bits. After a curve they are the only one."""
    is_narrow = len(value.terms) == 1 and quantizer.high - quantizer.low <= 15
    return is_narrow or quantizer.rounding is None or value.chain.is_curved


def quantizer_layer(name: str, value: Activation, quantizer: Quantizer) -> Threshold | Affine:
    """The layer whose output is the quantizer's codes: its integers, less the lowest."""
    levels = quantizer.high - quantizer.low
    if levels >= INT32_MAX:
        raise UnsupportedError("it is wider than 30 bits. Use a narrower quantizer, or none.")
    if takes_thresholds(value, quantizer):
        return threshold_layer(name, value.terms[0][0], value.chain, quantizer)
    assert quantizer.rounding is not None
    # Only its parity tells a zero point added after rounding from one added before.
    late = int(quantizer.zero.flat[0]) if quantizer.rounds_first else 0
    chain = value.chain.then("div", quantizer.scale).then("add", quantizer.zero - late)
    output = Tensor(value.shape, 0, levels, is_codes=levels <= 255)
    line = chain.line(output.channels)
    return affine_layer(name, value, line, output, quantizer.rounding, late - quantizer.low)
