"""Convolution by multiplying: any codes under any weights. See runtime_c/kernels/conv_direct.c."""

from functools import partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Conv
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.kernels.packing import pack_finish, pack_weights, pack_window, weight_bits
from edgeq.plan.kernels.variant import Variant, worth_offering
from edgeq.plan.layout import ceil_div, round_up

_TILE = FORMAT["TILE_PIXELS"]
_TILES = (1, 2, 4, 8, 16)
_PAIRS = (1, 2, 4, 8, 16, 32, 64)


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv = operation.layer
    if not isinstance(conv, Conv) or conv.is_dense:
        return []
    (height, width), window, bits = operation.sums_size, conv.window, weight_bits(conv)
    column = round_up(window.height * conv.weights.shape[3], 2)
    length, all_pairs = window.width * column, ceil_div(len(conv.weights) // conv.groups, 2)
    shares_columns = window.dilation_x == 1 and window.stride_x <= window.width
    stride = window.stride_x if shares_columns else window.width
    per_tile = 250 if operation.gives_codes else 600
    other = 2000 + finish_cycles(operation, core) + (6 * conv.weights.size if bits < 8 else 0)
    other += by_core(
        core, 0, 0.5 * conv.macs + (25 * conv.output.size if operation.gives_codes else 0)
    )

    def variant(tiles: int, pairs: int) -> Variant:
        blocks, all_tiles = ceil_div(width, tiles * _TILE), ceil_div(width, _TILE)
        gather = column * (8 * width * stride + blocks * (40 + 8 * window.width)) + 200 * blocks
        pair = 2 * _TILE * (length * core.multiply + 4 + core.threshold)
        row = (
            ceil_div(all_pairs, pairs) * (gather + per_tile * all_tiles)
            + all_pairs * all_tiles * pair
        )
        settings = {"tiles": tiles, "pairs": pairs}
        columns = (tiles * _TILE - 1) * stride + window.width
        return Variant(
            "conv_direct",
            partial(_params, operation, conv, bits, settings),
            conv.groups * (height * row + 20 * all_pairs * length),
            other,
            scratch_bytes=4 * pairs * (2 * _TILE + length) + 2 * columns * column,
            weights=partial(_weights, conv, bits),
            weight_bits=bits,
            weight_bytes=ceil_div(conv.groups * 2 * all_pairs * length * bits, 8),
            settings=settings,
        )

    return worth_offering(
        variant(tiles, pairs)
        for tiles in sorted({min(tiles, ceil_div(width, _TILE)) for tiles in _TILES})
        for pairs in sorted({min(pairs, all_pairs) for pairs in _PAIRS})
    )


def _params(operation: Operation, conv: Conv, bits: int, settings: dict[str, int]) -> bytes:
    header, records = pack_finish(operation)
    params = FORMAT.pack(
        "eq_conv_direct_params",
        window=pack_window(conv.window),
        pad_code=conv.pad_code,
        groups=conv.groups,
        weight_bits=bits,
        finish=header,
        **settings,
    )
    return params + records


def _weights(conv: Conv, bits: int) -> bytes:
    """The order is (group, two channels, two taps, channel, tap). Taps go by kx, ky and channel."""
    outputs = len(conv.weights) // conv.groups
    columns = conv.weights.swapaxes(1, 2).reshape(conv.groups, outputs, conv.window.width, -1)
    even = np.pad(columns, [(0, 0), (0, outputs % 2), (0, 0), (0, columns.shape[3] % 2)])
    return pack_weights(even.reshape(-1, 2, even[0, 0].size // 2, 2).swapaxes(1, 2), bits)
