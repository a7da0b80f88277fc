"""Output channels in vector lanes, for AVX2 and NEON. See runtime_c/kernels/conv_lanes.h."""

from functools import partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Conv, Values, Window
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.packing import pack_finish, pack_window
from edgeq.plan.kernels.variant import Variant, worth_offering
from edgeq.plan.layout import ceil_div, round_up

_BLOCK = FORMAT["BLOCK_CHANNELS"]
_BYTE_CODES = _TILE_PIXELS = 4
_MOST_SHUFFLED = 0xFFFF // 3
"""The weights of a channel whose sum, of at most 3 for each, fits a 16-bit lane."""
MOST_BYTES = 2**26
"""The limit on scratch and on weights, which padding can make far larger than in other kernels."""
_ROWS = (1, 2, 4, 8, 16, 32, 64)


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv = operation.layer
    if not core.shuffle or not isinstance(conv, Conv) or conv.groups > 1:
        return []
    layer = _LanesLayer(operation, conv)
    rows = sorted({min(rows, operation.sums_size[0]) for rows in _ROWS})
    found = (layer.variant(each, core) for each in rows)
    return worth_offering(x for x in found if max(x.scratch_bytes, x.weight_bytes) <= MOST_BYTES)


def pack_params(operation: Operation, window: Window, bits: int, rows: int) -> bytes:
    conv, (header, records) = operation.layer, pack_finish(operation)
    assert isinstance(conv, Conv)
    params = FORMAT.pack(
        "eq_conv_lanes_params",
        window=pack_window(window),
        pad_code=conv.pad_code,
        is_dense=conv.is_dense,
        weight_bits=bits,
        rows=rows,
        finish=header,
    )
    return params + records


class _LanesLayer:
    def __init__(self, operation: Operation, conv: Conv) -> None:
        self._operation, self._conv = operation, conv
        self._window = Window(1, 1) if conv.is_dense else conv.window
        self._weights = conv.weights.reshape(
            len(conv.weights), self._window.height, self._window.width, -1
        )
        channels = self._weights.shape[3]
        self._shuffles = (
            conv.is_binary and conv.inputs[0].bits == 2 and conv.weights[0].size <= _MOST_SHUFFLED
        )
        self._bits = 1 if self._shuffles else 16
        self._depth = ceil_div(channels, _BYTE_CODES) if self._shuffles else channels
        taps = self._window.height * self._window.width
        self._spans = self._window.height if self._window.dilation_x == 1 else taps
        span = taps // self._spans * self._depth
        self._terms = self._spans * (span if self._shuffles else ceil_div(span, 2))
        self._blocks = ceil_div(len(conv.weights), _BLOCK)

    def _band_pixels(self, rows: int) -> int:
        window, width = self._window, self._operation.sums_size[1]
        return ((rows - 1) * window.stride_y + window.rows) * (
            (width - 1) * window.stride_x + window.columns
        )

    def variant(self, rows: int, core: KernelCosts) -> Variant:
        height, width = self._operation.sums_size
        operands = self._band_pixels(rows) * self._depth
        pixels = round_up(rows * width, _TILE_PIXELS) if rows * width > 1 else 1
        term = core.shuffle * (1 if self._shuffles else 3)
        band = operands / 8 + self._blocks * (100 + pixels * (30 + self._terms * term))
        tables = FORMAT["SHUFFLE_TABLE_BYTES"] if self._shuffles else 0
        block_bytes = _BLOCK * (4 + self._terms if self._shuffles else 4 * self._terms)
        return Variant(
            "conv_lanes",
            partial(pack_params, self._operation, self._window, self._bits, rows),
            ceil_div(height, rows) * band,
            scratch_bytes=tables + 4 * self._terms + round_up(2 * operands + 2, 4),
            weights=self._signs if self._shuffles else self._pairs,
            weight_bits=self._bits,
            weight_bytes=self._blocks * block_bytes,
            settings={"rows": rows},
        )

    def _signs(self) -> bytes:
        """Missing input channels have codes of 0, which add nothing under a weight of +1."""
        minus = _padded(self._weights < 0, _BYTE_CODES).reshape(
            self._blocks, _BLOCK, -1, _BYTE_CODES
        )
        signs = np.packbits(minus == 0, axis=3, bitorder="little").swapaxes(1, 2)
        biases = _in_places(-3 * minus.sum(axis=(2, 3))).astype("<i4")
        return b"".join(a.tobytes() + b.tobytes() for a, b in zip(biases, signs, strict=True))

    def _pairs(self) -> bytes:
        spans = _padded(self._weights.reshape(len(self._weights), self._spans, -1), 2)
        pairs = _in_places(spans.reshape(self._blocks, _BLOCK, -1, 2))
        return pairs.swapaxes(1, 2).astype("<i2").tobytes()


def _padded(weights: Values, unit: int) -> Values:
    """Pads with zeros, to whole blocks on the first axis and to whole units on the last."""
    between = [(0, 0)] * (weights.ndim - 2)
    return np.pad(weights, [(0, -len(weights) % _BLOCK), *between, (0, -weights.shape[-1] % unit)])


def _in_places(blocks: Values) -> Values:
    """The second axis, of a block's channels, goes into the order of an eq_block."""
    return blocks[:, np.arange(_BLOCK).reshape(-1, _BYTE_CODES).T.ravel()]
