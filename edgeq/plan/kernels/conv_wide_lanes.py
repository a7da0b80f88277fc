"""Output channels in the lanes of AVX-512. See runtime_c/kernels/conv_wide_lanes.h."""

from functools import partial

import numpy as np

from edgeq.hardware.cores import KernelCosts
from edgeq.network import Conv, Values, Window
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.conv_lanes import MOST_BYTES, pack_params
from edgeq.plan.kernels.packing import weight_bits
from edgeq.plan.kernels.variant import Variant, worth_offering
from edgeq.plan.layout import QWORD_CODES, ceil_div, round_up

_GROUP, _TERM_BYTES, _TILE_PIXELS = 16, 64, 4
_ROWS = (1, 2, 4, 8, 16, 32)
_CACHE_BYTES = 40 * 1024
"""A larger band no longer stays in the first cache."""


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv = operation.layer
    if not core.has_avx512 or not isinstance(conv, Conv) or conv.groups > 1:
        return []
    if weight_bits(conv) > 8:
        return []
    window = Window(1, 1) if conv.is_dense else conv.window
    shuffles = conv.is_binary and conv.inputs[0].bits == 2
    channels = conv.weights[0].size // (window.height * window.width)
    depth = _TERM_BYTES * ceil_div(channels, QWORD_CODES) if shuffles else channels
    taps = window.height * window.width
    spans = taps if shuffles or window.dilation_x > 1 else window.height
    terms = spans * ceil_div(taps // spans * channels, QWORD_CODES if shuffles else 4)
    height, (all_rows, width) = operation.output.shape[0], operation.sums_size
    groups, bits = ceil_div(len(conv.weights), _GROUP), 1 if shuffles else 8

    def variant(rows: int) -> Variant:
        sums_rows = rows * all_rows // height
        band = ((sums_rows - 1) * window.stride_y + window.rows) * depth
        band *= (width - 1) * window.stride_x + window.columns
        pixels = sums_rows * width
        tiled = round_up(pixels, _TILE_PIXELS) if pixels > 1 else 1
        work = groups * (40 + tiled * (4 + terms * (0.5 if band <= _CACHE_BYTES else 0.6)))
        return Variant(
            "conv_wide_lanes",
            partial(pack_params, operation, window, bits, rows),
            height / rows * (work + band / 32),
            scratch_bytes=4 * (terms + 2 * pixels + _TILE_PIXELS) + _TERM_BYTES + round_up(band, 4),
            weights=partial(_signs if shuffles else _bytes, conv, spans),
            weight_bits=bits,
            weight_bytes=groups * _TERM_BYTES * (terms + 1),
            settings={"rows": rows},
        )

    found = map(variant, sorted({min(rows, height) for rows in _ROWS}))
    return worth_offering(x for x in found if max(x.scratch_bytes, x.weight_bytes) <= MOST_BYTES)


def _in_groups(weights: Values, spans: int, unit: int) -> Values:
    """The weights as (group, channel, term, input of the term), padded with zeros."""
    rows = weights.reshape(len(weights), spans, -1)
    rows = np.pad(rows, [(0, -len(rows) % _GROUP), (0, 0), (0, -rows.shape[2] % unit)])
    return rows.reshape(len(rows) // _GROUP, _GROUP, -1, unit)


def _with_biases(biases: Values, terms: Values) -> bytes:
    both = zip(biases.astype("<i4"), terms, strict=True)
    return b"".join(bias.tobytes() + own.tobytes() for bias, own in both)


def _signs(conv: Conv, spans: int) -> bytes:
    minus = _in_groups(conv.weights < 0, spans, QWORD_CODES)
    signs = np.packbits(~minus.reshape(*minus.shape[:3], 4, 4), axis=4, bitorder="little")
    return _with_biases(-3 * minus.sum(axis=(2, 3)), signs[..., 0].transpose(0, 2, 3, 1))


def _bytes(conv: Conv, spans: int) -> bytes:
    fours = _in_groups(conv.weights.astype(np.int8), spans, 4)
    return _with_biases(np.zeros(fours.shape[:2]), fours.swapaxes(1, 2))
