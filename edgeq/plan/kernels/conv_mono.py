"""A 3 x 3 convolution from one channel to 2-bit codes. See runtime_c/kernels/conv_mono.c."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Conv, Integers, Threshold, Window, sum_range
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.packing import pack_finish, weight_bits
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import QWORD_CODES, ceil_div, round_up

_UNIT = 2 ** FORMAT["MONO_SHIFT"]
_MOST_WEIGHT = 2**15 - 1
_MOST_BIAS = 2**30
"""A scaled sum is far less, so the two together fit 32 bits."""


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv, finish = operation.layer, operation.finish
    if not isinstance(conv, Conv) or not isinstance(finish, Threshold) or not core.has_dsp:
        return []
    window, source = conv.window, conv.inputs[0]
    is_plain = window == Window(3, 3, pad_top=window.pad_top, pad_left=window.pad_left)
    if not (is_plain and operation.gives_codes and source.channels == 1 and source.bits == 8):
        return []
    is_sign = finish.output.high < 3 and bool((finish.thresholds == finish.thresholds[:, :1]).all())
    thresholds = finish.thresholds[:, :1] if is_sign else finish.thresholds
    fit = partial(_channel, source.high, 1 + is_sign)
    channels = list(map(fit, conv.weights, thresholds))
    if not all(channels):
        return []
    (height, width), qwords = operation.sums_size, ceil_div(len(channels), QWORD_CODES)
    strips, made = ceil_div(width, QWORD_CODES), round_up(width, 4)
    store = 75 if operation.pool or len(channels) % QWORD_CODES else 8
    row = len(channels) * (10.8 * made + 25 * strips) + 33 * made + 250 * strips
    row += qwords * ((420 if finish.output.high == 3 else 700) * strips + store * width)
    weights = b"".join(channels)
    return [
        Variant(
            "conv_mono",
            partial(_params, operation, conv, is_sign),
            height * row,
            300,
            weights=lambda: weights,
            weight_bits=weight_bits(conv),
            weight_bytes=len(weights),
        )
    ]


def _params(operation: Operation, conv: Conv, is_sign: bool) -> bytes:
    return FORMAT.pack(
        "eq_conv_mono_params",
        pad_top=conv.window.pad_top,
        pad_left=conv.window.pad_left,
        pad_code=conv.pad_code,
        max_code=operation.output.high,
        is_sign=is_sign,
        finish=pack_finish(operation)[0],
    )


def _channel(max_code: int, first_level: int, weights: Integers, thresholds: Integers) -> bytes:
    """An eq_mono_channel, or nothing if no line gives these thresholds."""
    taps = weights[:, :, 0].astype(int)
    scale = _MOST_WEIGHT // max(int(abs(taps).max()), 1)
    low, high = (int(end[0]) for end in sum_range(taps[None], max_code))
    levels = list(enumerate(thresholds.tolist(), first_level))
    reached = [(level, scale * max(t, low)) for level, t in levels if t <= high]
    missed = [(level, scale * min(t - 1, high)) for level, t in levels if t > low]
    if not (line := _line(reached, missed)):
        return b""
    ordered = [*taps[:2].T.ravel(), *taps[2, :2], *taps[2, 1:]]
    return FORMAT.pack(
        "eq_mono_channel",
        weights=[scale * int(x) for x in ordered],
        bias=line[0],
        multiplier=line[1],
    )


def _line(
    reached: Sequence[tuple[int, int]], missed: Sequence[tuple[int, int]]
) -> tuple[int, int] | None:
    """A bias and a multiplier with which each sum reaches or misses the level beside it. Each two
    sums of different kinds bound the slope."""
    if not reached:
        return 0, 0
    runs = [(i - j, a - b) for i, a in missed for j, b in reached]
    least = max((Fraction(rise, run) for rise, run in runs if run < 0), default=0)
    most = min((Fraction(rise, run) for rise, run in runs if run > 0), default=1)
    multiplier = min(max(round(_UNIT * (max(least, 0) + most) / 2), 1), 2**31 - 1)
    bias = max(ceil_div(level * _UNIT, multiplier) - total for level, total in reached)
    if abs(bias) > _MOST_BIAS or any((x + bias) * multiplier >= i * _UNIT for i, x in missed):
        return None
    return bias, multiplier
