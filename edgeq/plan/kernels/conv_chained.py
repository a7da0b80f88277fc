"""Convolution by chained multiplication. See runtime_c/kernels/conv_chained.h."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Affine, Conv, Window, sum_range
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core
from edgeq.plan.kernels.packing import pack_finish, pack_weights, pack_window, weight_bits
from edgeq.plan.kernels.pair_costs import SCALING_BYTES, gather_cycles, pair_finish_cycles
from edgeq.plan.kernels.variant import Variant, worth_offering
from edgeq.plan.layout import ceil_div, round_up

_TILE_LINKS = FORMAT["TILE_LINKS"]
_STRIPS = (2, 8, 16, 32, FORMAT["MAX_STRIP"])


@dataclass(frozen=True)
class Chain:
    links: int
    spacing: int


_OF_BYTES = Chain(3, 8)
"""The inner loop itself turns this chain into sums."""


def chains_for(conv: Conv) -> Iterator[Chain]:
    """For each number of links that the weights allow, the chain with the best spacing."""
    least, most = int(conv.weights.min()), int(conv.weights.max())
    if conv.is_binary:  # what fills a column up is stored as -1
        least = -1
    low, high = sum_range(conv.weights, max(conv.inputs[0].high, conv.pad_code))
    peaks = np.maximum(-low - 1, high)
    sum_bits = int(peaks.max()).bit_length() + 1
    spacings = [
        k for k in range(15, 0, -1) if max(-least, most) * (2**k + 1) < 2**15 and sum_bits + k <= 32
    ]
    for links in range(1, FORMAT["MAX_LINKS"] + 1):
        first_bits = int(peaks[:: links + 1].max()).bit_length() + 1
        if fitting := [Chain(links, k) for k in spacings if links * k >= first_bits]:
            yield _OF_BYTES if _OF_BYTES in fitting else max(fitting, key=_headroom)


def _headroom(chain: Chain) -> int:
    """The bits that every sum leaves spare, which the finish uses for large gains."""
    return min(32 - chain.links * chain.spacing, chain.spacing)


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv = operation.layer
    if not isinstance(conv, Conv) or conv.is_dense or conv.groups > 1:
        return []
    layer = ChainedLayer(operation, conv, core)
    outputs = len(conv.weights)
    chain = min(chains_for(conv), key=lambda x: layer.tile_cycles(x, outputs), default=None)
    if chain is None:
        return []
    return worth_offering(
        layer.variant(chain, chains, strip)
        for chains in _block_sizes(ceil_div(outputs, chain.links + 1))
        for strip in sorted({min(strip, layer.width) for strip in _STRIPS})
    )


def _block_sizes(chains: int) -> list[int]:
    """The chains of a block. Threes leave no link idle, and fours give whole qwords of codes."""
    even = (ceil_div(chains, blocks) for blocks in (1, 2, 3, 4, 6, 8))
    sizes = {size for x in (1, 2, 4, 8, *even) for size in (x, round_up(x, _TILE_LINKS))}
    return sorted({min(size, chains, FORMAT["MAX_CHAINS"]) for size in sizes})


class ChainedLayer:
    def __init__(self, operation: Operation, conv: Conv, core: KernelCosts) -> None:
        self._operation, self._conv, self._core = operation, conv, core
        self._bits, window = weight_bits(conv), conv.window
        self._height, self.width = operation.sums_size
        is_flat = window == Window(1, 1) and operation.sums_size == conv.inputs[0].shape[:2]
        if is_flat and not operation.pool:
            self._height, self.width = 1, self._height * self.width
        column = round_up(window.height * conv.weights.shape[3], 2)
        self._length = window.width * column
        shares_columns = window.dilation_x == 1 and window.stride_x <= window.width
        self._pitch = window.stride_x * column if shares_columns else self._length

    def tile_cycles(self, chain: Chain, channels: int) -> float:
        """The cycles that give two pixels' sums for a block of so many channels."""
        core, chains = self._core, ceil_div(channels, chain.links + 1)
        threes = ceil_div(chains * chain.links, _TILE_LINKS)
        cycles = 75 + threes * (self._length * by_core(core, 6.19, 37) + by_core(core, 22, 120))
        if chain == _OF_BYTES:
            return cycles + chains * by_core(core, 20, 170)
        each = {1: 19, 2: 30}.get(chain.links, 28 * chain.links)
        return cycles + by_core(core, 1, 1.8) * (45 + chains * each)

    def variant(self, chain: Chain, chains: int, strip: int) -> Variant:
        conv, core, length = self._conv, self._core, self._length
        outputs, channels = len(conv.weights), chains * (chain.links + 1)
        blocks = [min(channels, outputs - first) for first in range(0, outputs, channels)]
        tiles = ceil_div(self._height * self.width, 2)
        cycles = tiles * sum(self.tile_cycles(chain, block) for block in blocks)
        strips = [min(strip, self.width - x) for x in range(0, self.width, strip)]
        row = (len(strips) - 1) * gather_cycles(conv, core, strip)
        row += gather_cycles(conv, core, strips[-1]) + sum(x % 2 for x in strips) * 2 * length
        is_quick = self._bits == 8 and chain.spacing == 8
        link = 110 + length * by_core(core, 1.6 if is_quick else 4.5 if self._bits == 4 else 8, 16)
        cycles += len(blocks) * (self._height * row + 300)
        cycles += outputs * chain.links / (chain.links + 1) * link
        cycles += pair_finish_cycles(self._operation, core, len(blocks))
        links = round_up(chains * chain.links, _TILE_LINKS)
        scalings = channels if isinstance(self._operation.finish, Affine) else 0
        settings = {"strip": strip, "chains": chains}
        return Variant(
            "conv_chained",
            partial(self._params, chain, settings),
            cycles,
            600,
            scratch_bytes=8 * (chains + links)
            + SCALING_BYTES * scalings
            + 2 * (length * (links + 2) + (strip - 1) * self._pitch),
            weights=self._weights,
            weight_bits=self._bits,
            weight_bytes=outputs * 4 * ceil_div(length * self._bits, 32),
            settings=settings,
        )

    def _params(self, chain: Chain, settings: dict[str, int]) -> bytes:
        header, records = pack_finish(self._operation)
        params = FORMAT.pack(
            "eq_conv_chained_params",
            window=pack_window(self._conv.window),
            pad_code=self._conv.pad_code,
            weight_bits=self._bits,
            finish=header,
            **vars(chain),
            **settings,
        )
        return params + records

    def _weights(self) -> bytes:
        """Taps go by kx, ky and channel. A qword has the even ones in its low half."""
        weights, per_word = self._conv.weights, 32 // self._bits
        columns = weights.swapaxes(1, 2).reshape(len(weights), weights.shape[2], -1)
        rows = np.pad(columns, [(0, 0), (0, 0), (0, columns.shape[2] % 2)]).reshape(
            len(weights), -1
        )
        words = np.pad(rows, [(0, 0), (0, -self._length % per_word)]).reshape(-1, per_word // 2, 2)
        return pack_weights(words.swapaxes(1, 2), self._bits)
