"""Table kn2row for codes of 3 to 8 bits. See runtime_c/kernels/conv_subsets.h."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Affine, Conv, Flags
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.conv_table import band_counts, passes_over, plane_columns, rows_at_work
from edgeq.plan.kernels.costs import by_core
from edgeq.plan.kernels.packing import pack_bits, pack_finish, pack_window
from edgeq.plan.kernels.pair_costs import SCALING_BYTES, pair_finish_cycles
from edgeq.plan.kernels.variant import Kn2row, Variant, worth_offering
from edgeq.plan.layout import QWORD_CODES, ceil_div, round_up

_UNIT_BYTES = 4 * FORMAT["UNIT_ENTRIES"]
_MOST_RUN = FORMAT["MAX_SUBSET_RUN"]
_NARROW_CODE, _HALF_LANE = 15, 0xFFFF


@dataclass(frozen=True)
class Settings:
    """The fields of eq_conv_subsets_params that the planner is free to choose."""

    strip: int
    bands: int
    live: int


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv = operation.layer
    if not isinstance(conv, Conv) or conv.is_dense or conv.groups > 1 or conv.inputs[0].bits != 8:
        return []
    layer = SubsetsLayer(operation, conv)
    if layer.bits > FORMAT["MAX_SUBSET_BITS"] or np.abs(layer.lowest).max() > 127:
        return []
    return worth_offering(layer.variant(settings, core) for settings in layer.settings())


class SubsetsLayer:
    def __init__(self, operation: Operation, conv: Conv) -> None:
        self._operation, self._conv = operation, conv
        self._height, self._width = operation.sums_size
        self.lowest = conv.weights.min(axis=(1, 2, 3)).astype(int)
        span = int((conv.weights.max(axis=(1, 2, 3)) - self.lowest).max())
        self.bits = 1 if conv.is_binary else max(span.bit_length(), 2)
        high = max(conv.inputs[0].high, conv.pad_code)
        self._is_wide = high > _NARROW_CODE or high * conv.weights[0].size > _HALF_LANE
        self._chunk, self._lanes = (4, 2) if self._is_wide else (2, 4)
        self._units = ceil_div(conv.inputs[0].channels, QWORD_CODES)
        self._sums = len(conv.weights) * self.bits + 1

    def settings(self) -> Iterator[Settings]:
        window, size = self._conv.window, (self._height, self._width)
        even = (ceil_div(self._width, count) for count in (1, 2, 3, 4, 6, 8))
        strips = {round_up(min(x, self._width, 32), self._chunk) for x in (*even, 2, 4, 8, 16)}
        lives = {min(live, self._units, _MOST_RUN // window.width) for live in (1, 2, 4, 8, 16)}
        for strip, live in itertools.product(sorted(strips), sorted(lives - {0})):
            for bands in band_counts(window, size, strip, self._lanes):
                yield Settings(strip, bands, live)

    def variant(self, settings: Settings, core: KernelCosts) -> Variant:
        conv, window, strip = self._conv, self._conv.window, settings.strip
        rows, planes = ceil_div(self._height, settings.bands), len(plane_columns(window, strip))
        ring_rows = min(ceil_div(window.rows, window.stride_y), rows)
        buffers = Kn2row(
            col_block=self._lanes * strip,
            table_bytes=settings.live * planes * _UNIT_BYTES,
            accumulator_bytes=8 * ring_rows * strip * self._sums,
        )
        input_rows, kernel_rows = rows_at_work(window, rows, settings.bands, conv.pad_code)
        runs, units = ceil_div(self._units, settings.live), self._units * window.width
        unit = by_core(core, 35, 110) if self._is_wide else by_core(core, 24.5, 70)
        run = by_core(core, 42, 78) if self._is_wide else by_core(core, 20, 58)
        chunk = self._sums * (units * unit + runs * run) + 15 * units + 100 * runs
        plane = by_core(core, 560 if self._is_wide else 620, 2200)
        plane += 220 * (conv.inputs[0].channels % 4 > 0)
        cycles = passes_over((self._height, self._width), strip, rows, self._lanes) * (
            kernel_rows * strip // self._chunk * chunk
            + input_rows * (self._units * planes * plane + 200 * runs)
            + rows * strip * self._sums * 5
        )
        dot = by_core(core, 1, 1.5) * (12 if self.bits == 1 else 14 + 11 * self.bits)
        cycles += self._height * self._width * (110 + len(conv.weights) * dot)
        cycles += pair_finish_cycles(self._operation, core, 1)
        each = 8 + SCALING_BYTES * isinstance(self._operation.finish, Affine)
        return Variant(
            "conv_subsets",
            partial(self._params, settings),
            cycles,
            500,
            scratch_bytes=buffers.table_bytes
            + buffers.accumulator_bytes
            + each * len(conv.weights),
            weights=partial(self._weights, settings.live),
            weight_bits=self.bits,
            weight_bytes=2 * self._sums * window.height * units,
            kn2row=buffers,
            settings=vars(settings),
        )

    def _params(self, settings: Settings) -> bytes:
        conv, window = self._conv, self._conv.window
        columns = plane_columns(window, settings.strip)
        taps = [columns.index(kx) for kx in range(0, window.columns, window.dilation_x)]
        header, records = pack_finish(self._operation)
        params = FORMAT.pack(
            "eq_conv_subsets_params",
            window=pack_window(window),
            pad_code=conv.pad_code,
            is_wide=self._is_wide,
            weight_bits=self.bits,
            planes=len(columns),
            headroom=max(31 - max(-conv.output.low, conv.output.high).bit_length(), 0),
            finish=header,
            **vars(settings),
        )
        return params + records + np.array([*columns, *taps], "<u4").tobytes()

    @cached_property
    def _signs(self) -> Flags:
        """The rows of signs, as (ky, row, unit, kx, channel of the unit)."""
        weights = self._conv.weights
        digits = weights > 0 if self.bits == 1 else weights - self.lowest[:, None, None, None]
        rows = np.stack([digits >> bit & 1 for bit in reversed(range(self.bits))], axis=1)
        rows = np.concatenate([rows.reshape(-1, *weights.shape[1:]), np.ones_like(weights[:1])])
        rows = np.pad(rows > 0, [(0, 0)] * 3 + [(0, -weights.shape[3] % QWORD_CODES)])
        return rows.reshape(*rows.shape[:3], self._units, QWORD_CODES).transpose(1, 0, 3, 2, 4)

    def _weights(self, live: int) -> bytes:
        lowest = self.lowest.astype(np.int8).tobytes() if self.bits > 1 else b""
        groups = (self._signs[:, :, first : first + live] for first in range(0, self._units, live))
        signs = b"".join(map(pack_bits, groups))
        return lowest.ljust(round_up(len(lowest), 4), b"\0") + signs + bytes(2)
