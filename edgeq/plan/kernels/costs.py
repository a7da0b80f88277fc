"""The costs that several kernels share, in cycles. They are fitted to tools/profile_cycles.py."""

import math

from edgeq.hardware.cores import KernelCosts
from edgeq.network import Affine, Threshold
from edgeq.plan.fusion import Operation
from edgeq.plan.layout import QWORD_CODES, ceil_div


def by_core(core: KernelCosts, with_dsp: float, portable: float) -> float:
    """The Cortex-M4's figure for a core that multiplies pairs, or else the Cortex-M0+'s."""
    return with_dsp if core.has_dsp else portable


def finish_cycles(operation: Operation, core: KernelCosts) -> float:
    """What a convolution's finish takes beyond the fast path, which is whole qwords of codes."""
    pixels, channels = math.prod(operation.sums_size), operation.output.channels
    if operation.gives_codes:
        pooling = ceil_div(channels, QWORD_CODES) * by_core(core, 40, 150) if operation.pool else 0
        return pixels * (pooling + 27 * (channels % QWORD_CODES))
    each = 10.0
    if isinstance(operation.finish, Affine):
        each = by_core(core, 52 if operation.finish.shift.min() > 32 else 85, 145)
    elif isinstance(operation.finish, Threshold):
        each = by_core(core, 34, 70) + 11 * operation.output.high.bit_length()
    return pixels * channels * each
