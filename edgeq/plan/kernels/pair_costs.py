"""What runtime_c/kernels/pair_finish.c and columns.c cost, as tools/profile_cycles.py counts."""

import math

from edgeq.hardware.cores import KernelCosts
from edgeq.network import Affine, Conv, Threshold
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.layout import QWORD_CODES, ceil_div
from edgeq.plan.ties import has_ties, is_plain_but_for_ties

SCALING_BYTES = 20


def pair_finish_cycles(operation: Operation, core: KernelCosts, calls: float) -> float:
    """The cycles of the whole finish, where a pair of pixels takes so many calls."""
    finish, channels = operation.finish, operation.output.channels
    pairs = ceil_div(math.prod(operation.sums_size), 2)
    if isinstance(finish, Affine) and finish.output.bits == 8:
        each, call = (
            (19, 38) if is_plain_but_for_ties(finish) and not has_ties(finish) else (29, 46)
        )
        pair = channels * by_core(core, each, 230) + calls * by_core(core, call, 80)
        return pairs * pair + channels * by_core(core, 90, 200)
    if isinstance(finish, Threshold) and finish.output.bits == 8:
        halvings = finish.thresholds.shape[1].bit_length()
        search = by_core(core, 19 + 9 * halvings, 30 + 30 * halvings)
        return pairs * (channels * search + calls * 50)
    if operation.gives_codes:
        qwords = max(ceil_div(channels, QWORD_CODES), calls)
        is_whole = channels % QWORD_CODES == 0 and not operation.pool
        return pairs * (channels * by_core(core, 22, 55) + qwords * (120 if is_whole else 250))
    rest = finish_cycles(operation, core) if finish else 0
    call = 45 if finish is None else 150 if operation.output.bits == 32 else 400
    return pairs * (channels * 12 + calls * call) + rest


def gather_cycles(conv: Conv, core: KernelCosts, pixels: int) -> float:
    """The cycles to gather the columns under so many pixels of a row."""
    window, inputs = conv.window, int(conv.weights.shape[3])
    columns, lines = pixels * window.width, window.width
    if window.dilation_x == 1 and window.stride_x <= window.width:
        columns, lines = (pixels - 1) * window.stride_x + window.width, 1
    if inputs % 4 == 0:
        each = 8 + inputs * by_core(core, 2.2 if inputs % 16 == 0 else 3, 5)
    else:
        each = inputs * (11 if conv.inputs[0].bits == 2 else 4.5)
        each += 0 if inputs == 3 else 40 * min(inputs / columns, 1)
    return lines * (90 + window.height * 70) + columns * window.height * each
