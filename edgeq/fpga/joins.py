"""The add of two scales, as the small integers of eq_join.v.

An add's code depends only on how gain x sum + gain x sum compares with three thresholds. The gains
have 32 bits or more, but each sum has a small range. So there are factors of a few bits that put
all pairs of sums in the very same order, and they give the same codes.
"""

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga.format import CONSTANTS, UnfitError
from edgeq.network import Affine, Pool, Threshold
from edgeq.reference import kernels

Integers = NDArray[np.int64]
KEPT_WINDOWS = CONSTANTS["JOIN_WINDOWS"]
_SUM_END = 1 << CONSTANTS["JOIN_SUM_BITS"] - 1
_FACTOR_END = 1 << CONSTANTS["JOIN_FACTOR_BITS"] - 1
_TOTAL_END = 2**31 - 1
_TOO_WIDE = (
    "the sums that it adds are too wide for the engine's adder. Give the layers in front of it "
    "1-bit weights, or a 2-bit quantizer behind each."
)


def can_add_under(pool: Pool) -> bool:
    """Whether eq_join.v can keep a pool's windows. It has no rule for a minimum."""
    return pool.window.height * pool.window.width <= KEPT_WINDOWS and not pool.minimum.any()


def _least_totals(add: Affine, wanted: Integers, ends: Integers) -> Integers:
    """The least total, from -`ends` to `ends` + 1, for which `add` gives each `wanted` value."""
    low, high = np.broadcast_to(-ends, wanted.shape), np.broadcast_to(ends + 1, wanted.shape)
    scaling = np.ones((len(ends), 1), np.int64), add.bias, add.shift, add.guard, add.rounding
    values = np.empty((1, *wanted.shape), np.int64)
    while (is_open := low < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        kernels.affine(middle[None, ..., None], *scaling, add.low, add.high, values)
        reaches = values[0] + add.offset >= wanted
        low, high = np.where(is_open & ~reaches, middle + 1, low), np.where(reaches, middle, high)
    return low


def gains_and_thresholds(add: Affine, threshold: Threshold) -> tuple[Integers, Integers]:
    """`threshold` behind `add`, as gains by (channel, input) and thresholds on their total."""
    gains = add.multipliers << np.array(add.input_shifts)
    ends = np.abs(gains) @ np.array([max(-tensor.low, tensor.high) for tensor in add.inputs])
    # A negated value reaches t if the value itself does not reach 1 - t.
    levels, negate = threshold.thresholds.T, threshold.negate
    totals = _least_totals(add, np.where(negate, 1 - levels, levels), ends)
    return np.where(negate[:, None], -gains, gains), np.where(negate, 1 - totals, totals).T


def simplest_ratio(top: int, bottom: int, most_top: int, most_bottom: int) -> tuple[int, int]:
    """The ratio of the least terms that lies on the same side as `top` / `bottom` of every ratio
    whose terms are within these limits: the first on its Stern-Brocot path that is beyond them."""
    if not (top and bottom):
        return int(top > 0), int(bottom > 0)
    (p0, q0), (p1, q1) = (0, 1), (1, 0)
    while bottom:
        whole, rest = divmod(top, bottom)
        rooms = (most_top - p0) // p1 if p1 else whole, (most_bottom - q0) // q1 if q1 else whole
        if (steps := min(rooms) + 1) <= whole:
            return p0 + steps * p1, q0 + steps * q1
        (p0, q0), (p1, q1) = (p1, q1), (p0 + whole * p1, q0 + whole * q1)
        top, bottom = bottom, rest
    return p1, q1


def small_rule(gains: Integers, levels: Integers, ranges: Integers) -> tuple[list[int], list[int]]:
    """Two small factors and their thresholds, which give the codes of `gains` and `levels` for all
    sums within `ranges`. That has the least and the greatest of each."""
    check_sums(ranges)
    signs = np.where(gains < 0, -1, 1)
    (a_low, a_high), (b_low, b_high) = np.sort(ranges * signs[:, None]).tolist()
    a_gain, b_gain = np.abs(gains).tolist()
    p, q = simplest_ratio(a_gain, b_gain, max(b_high - b_low, 1), max(a_high - a_low, 1))
    # For each a, the least b that reaches a threshold.
    a = np.arange(a_low, a_high + 1)
    lacking = levels[:, None] - a_gain * a
    b = -(-lacking // b_gain) if b_gain else np.where(lacking > 0, b_high + 1, b_low)
    totals = p * a + q * b.clip(b_low, b_high)
    thresholds = np.where(b <= b_high, totals, p * a_high + q * b_high + 1).min(axis=1)
    return (signs * [p, q]).tolist(), thresholds.tolist()


def check_sums(ranges: Integers) -> None:
    if np.abs(ranges).max() >= _SUM_END:
        raise UnfitError(_TOO_WIDE)


def check_rule(factors: list[int], ranges: Integers) -> None:
    """Refuses factors, or sums in the lanes within `ranges`, that eq_join.v is too narrow for."""
    check_sums(ranges)
    sizes = np.abs(factors)
    if sizes.max() >= _FACTOR_END or sizes @ np.abs(ranges).max(axis=1) >= _TOTAL_END:
        raise UnfitError(_TOO_WIDE)
