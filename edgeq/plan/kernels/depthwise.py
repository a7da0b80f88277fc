"""Depthwise convolution: packed for 2-bit codes under 1-bit weights, or by multiplying."""

from functools import partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Conv, Values
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.kernels.packing import (
    middles_swapped,
    pack_finish,
    pack_weights,
    pack_window,
    weight_bits,
)
from edgeq.plan.kernels.pair_costs import pair_finish_cycles
from edgeq.plan.kernels.variant import Variant, worth_offering
from edgeq.plan.layout import QWORD_CODES, ceil_div

_ROWS = (1, 2, 4, 8, 16, 32)
_DIRECT_CHANNELS = 8


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv = operation.layer
    if not isinstance(conv, Conv) or conv.is_dense:
        return []
    if not conv.groups == len(conv.weights) == conv.inputs[0].channels:
        return []
    (height, width), window, bits = operation.sums_size, conv.window, weight_bits(conv)
    taps, pitch = window.height * window.width, (width - 1) * window.stride_x + window.columns
    copy = 11 if conv.groups % 4 == 0 and conv.inputs[0].bits == 8 else 110

    def variant(is_packed: bool, rows: int) -> Variant:
        together = QWORD_CODES if is_packed else _DIRECT_CHANNELS
        passes = ceil_div(conv.groups, together)
        padded_rows = (rows - 1) * window.stride_y + window.rows
        gather = ceil_div(height, rows) * padded_rows * (80 + (8 if is_packed else copy) * pitch)
        if is_packed:
            main = passes * (gather + height * width * (8 * taps + 7 * core.threshold))
            other = finish_cycles(operation, core) + conv.weights.size * 7
            other += 2800 + by_core(core, 0, 0.9 * main)
        else:
            pixel = 50 + taps * by_core(core, 23.5, 85) + by_core(core, 0, 100)
            main = passes * (gather + height * width * pixel + taps * (100 if bits == 8 else 170))
            main += pair_finish_cycles(operation, core, passes)
            other = 600
        return Variant(
            "depthwise_packed" if is_packed else "depthwise_direct",
            partial(_params, operation, conv, bits, rows),
            main,
            other,
            scratch_bytes=4 * pitch * padded_rows
            if is_packed
            else 20 * taps + 8 * pitch * padded_rows,
            weights=partial(_weights, conv, bits, together),
            weight_bits=bits,
            weight_bytes=passes * together * taps * bits // 8,
            settings={"rows": rows},
        )

    can_pack = conv.inputs[0].bits == 2 and bits == 1 and taps <= FORMAT["MAX_PACKED_TAPS"]
    heights = sorted({min(rows, height) for rows in _ROWS})
    return worth_offering(variant(can_pack, rows) for rows in heights)


def _params(operation: Operation, conv: Conv, bits: int, rows: int) -> bytes:
    header, records = pack_finish(operation)
    params = FORMAT.pack(
        "eq_depthwise_params",
        window=pack_window(conv.window),
        pad_code=conv.pad_code,
        rows=rows,
        weight_bits=bits,
        finish=header,
    )
    return params + records


def _weights(conv: Conv, bits: int, together: int) -> bytes:
    rows = np.pad(conv.weights.reshape(conv.groups, -1), [(0, -conv.groups % together), (0, 0)])
    by_tap: Values = rows.reshape(-1, together, rows.shape[1]).swapaxes(1, 2)
    return pack_weights(middles_swapped(by_tap) if together == _DIRECT_CHANNELS else by_tap, bits)
