"""Rewrites a requantization to bytes so that the runtime need not look for ties.

QONNX and ONNX round ties to even, which costs the kernels half as much again as rounding upward.
But sums are whole numbers, so few land on a tie, and a slightly different bias nearly always
changes the code at the same sums. The reference keeps the layer as it was, so `verify` checks this.
"""

from dataclasses import replace

import numpy as np

from edgeq.network import Affine, Rounding

PLAIN_SHIFT = 34
"""The least shift that the fastest finish takes."""
_MOST_SHIFT, _MOST_RESULT, _MOST_BIAS = 52, 2**9, 2**61
"""These keep the totals inside 64 bits."""


def has_ties(layer: Affine) -> bool:
    """Whether the runtime must treat a tie apart from the values just above it."""
    rounds_upward = layer.rounding is Rounding.HALF_UP and layer.low.min() >= 0
    return not (rounds_upward or layer.rounding is Rounding.FLOOR)


def is_plain_but_for_ties(layer: Affine) -> bool:
    """Whether it needs no boost, and has the whole range of a byte."""
    return bool(layer.shift.min() >= PLAIN_SHIFT and (layer.high - layer.low == 255).all())


def without_ties(layer: Affine) -> Affine:
    """A layer of one input with the same result for every input, which rounds ties upward. Where
    that gains nothing, or some channel has no such bias, it is `layer` itself."""
    step, shift, low = np.abs(layer.multipliers[:, 0]), layer.shift, layer.low
    if not (
        has_ties(layer)
        and is_plain_but_for_ties(layer)
        and layer.rounding in (Rounding.HALF_EVEN, Rounding.HALF_UP)
        and (low == -layer.offset).all()
        and step.all()
        and shift.max() <= _MOST_SHIFT
        and abs(layer.offset) <= _MOST_RESULT
        and np.abs(layer.bias).max() < _MOST_BIAS
    ):
        return layer
    codes, unit = np.arange(1, 256)[:, None], 1 << layer.guard
    results = codes + low
    tie_falls = results % 2 == 1 if layer.rounding is Rounding.HALF_EVEN else results <= 0
    least = ((2 * results - 1) << (shift - 1)) - unit // 2 + unit * tie_falls
    first = least + (layer.bias - least) % step  # the least total of an input that gives the code
    missing = ((2 * codes - 1) << (shift - 1)) - first
    nudge = missing.max(axis=0)
    if (nudge - missing.min(axis=0) >= step).any():
        return layer
    zeros = np.zeros_like(low)
    return replace(
        layer,
        bias=layer.bias + nudge,
        guard=zeros,
        low=zeros,
        high=zeros + 255,
        rounding=Rounding.HALF_UP,
        offset=0,
    )
