"""The numba reference kernels. Maps are (y, x, channel)."""

from typing import Any

import numpy as np

from edgeq.jit import jitted
from edgeq.network import Flags, Integers, Rounding, Values


@jitted
def conv(
    inputs: Values,
    weights: Values,
    window: tuple[int, ...],
    padding: Any,
    zero: Any,
    output: Values,
) -> None:
    """Convolves integers and floats alike. `zero` has the type of the sums."""
    height, width, _ = inputs.shape
    kernel_height, kernel_width, stride_y, stride_x, pad_top, pad_left = window[:6]
    dilation_y, dilation_x = window[6:]
    channels = weights.shape[3]
    outputs_per_group = len(weights) // (inputs.shape[2] // channels)
    for y, x, out in np.ndindex(output.shape):
        first = out // outputs_per_group * channels
        total = zero
        for ky in range(kernel_height):
            for kx in range(kernel_width):
                row = y * stride_y + ky * dilation_y - pad_top
                column = x * stride_x + kx * dilation_x - pad_left
                if 0 <= row < height and 0 <= column < width:
                    pixel = inputs[row, column, first : first + channels]
                    for c in range(channels):
                        total += weights[out, ky, kx, c] * pixel[c]
                else:
                    for c in range(channels):
                        total += weights[out, ky, kx, c] * padding
        output[y, x, out] = total


@jitted
def sum_pool(values: Values, window: tuple[int, ...], output: Values) -> None:
    height, width, _ = values.shape
    kernel_height, kernel_width, stride_y, stride_x, pad_top, pad_left = window[:6]
    for y, x, c in np.ndindex(output.shape):
        top, left = y * stride_y - pad_top, x * stride_x - pad_left
        output[y, x, c] = 0
        for row in range(max(top, 0), min(top + kernel_height, height)):
            for column in range(max(left, 0), min(left + kernel_width, width)):
                output[y, x, c] += values[row, column, c]


@jitted
def pool(values: Integers, window: tuple[int, ...], minimum: Flags, output: Integers) -> None:
    height, width, _ = values.shape
    kernel_height, kernel_width, stride_y, stride_x, pad_top, pad_left = window[:6]
    for y, x, c in np.ndindex(output.shape):
        top, left = y * stride_y - pad_top, x * stride_x - pad_left
        best = values[max(top, 0), max(left, 0), c]
        for row in range(max(top, 0), min(top + kernel_height, height)):
            for column in range(max(left, 0), min(left + kernel_width, width)):
                value = values[row, column, c]
                best = min(best, value) if minimum[c] else max(best, value)
        output[y, x, c] = best


@jitted
def threshold(values: Integers, thresholds: Integers, negate: Flags, output: Integers) -> None:
    for y, x, c in np.ndindex(output.shape):
        value = -values[y, x, c] if negate[c] else values[y, x, c]
        reached = 0
        for level in range(thresholds.shape[1]):
            reached += value >= thresholds[c, level]
        output[y, x, c] = reached


@jitted
def _divide(total: int, divisor: int, rounding: Rounding) -> int:
    """Rounds the magnitude, and then puts the sign back."""
    if rounding == Rounding.FLOOR:
        return total // divisor
    if rounding == Rounding.CEIL:
        return -(-total // divisor)
    whole, rest = divmod(abs(total), divisor)
    if rounding == Rounding.UP:
        whole += rest > 0
    elif rounding != Rounding.DOWN:
        tie_goes_up = rounding == Rounding.HALF_UP or (
            rounding == Rounding.HALF_EVEN and whole % 2 == 1
        )
        whole += 2 * rest > divisor or (2 * rest == divisor and tie_goes_up)
    return whole if total >= 0 else -whole


@jitted
def affine(
    terms: Integers,
    multipliers: Integers,
    bias: Integers,
    shift: Integers,
    guard: Integers,
    rounding: Rounding,
    low: Integers,
    high: Integers,
    output: Integers,
) -> None:
    """`terms` is (y, x, channel, input)."""
    for y, x, c in np.ndindex(output.shape):
        total = bias[c]
        for term in range(terms.shape[3]):
            total += multipliers[c, term] * terms[y, x, c, term]
        unit = 1 << int(guard[c])
        rounded = _divide((int(total) + unit // 2) // unit * unit, 1 << int(shift[c]), rounding)
        output[y, x, c] = min(max(rounded, int(low[c])), int(high[c]))
