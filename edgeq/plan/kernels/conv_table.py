"""Table kn2row, for 2-bit codes under 1- or 2-bit weights. See runtime_c/kernels/conv_table.h."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Conv, Window
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.kernels.packing import SignPlanes, pack_finish, pack_window, sign_planes
from edgeq.plan.kernels.table_runs import QWORD_FIELDS, Run, TableWeights
from edgeq.plan.kernels.variant import Kn2row, Variant, worth_offering
from edgeq.plan.layout import QWORD_CODES, ceil_div

_LANES = 4
_UNIT_ENTRIES = FORMAT["UNIT_ENTRIES"]
_MOST_LIVE_PLANES = 2**16 // _UNIT_ENTRIES
_LIVE_UNITS = (1, 2, 3, 4, 8)
_HALF_LANE = 32767


@dataclass(frozen=True)
class Settings:
    """The fields of eq_conv_table_params that the planner is free to choose."""

    is_transposed: int
    strip: int
    bands: int
    live: int


def fits_lanes(conv: Conv) -> bool:
    """Whether a channel's sums, and one threshold past them, fit a 16-bit lane."""
    return conv.weights.size // len(conv.weights) * conv.inputs[0].high < _HALF_LANE


def variants(operation: Operation, core: KernelCosts) -> list[Variant]:
    conv = operation.layer
    if not isinstance(conv, Conv) or conv.is_dense or not fits_lanes(conv):
        return []
    if not (planes := sign_planes(conv)):
        return []
    layers = [TableLayer(operation, planes, is_transposed) for is_transposed in (0, 1)]
    return worth_offering(x.variant(each, core) for x in layers for each in x.settings())


def _transposed(w: Window) -> Window:
    return Window(
        w.width, w.height, w.stride_x, w.stride_y, w.pad_left, w.pad_top, w.dilation_x, w.dilation_y
    )


@functools.lru_cache(256)
def plane_columns(window: Window, strip: int) -> list[int]:
    """The input column of each plane. Sorted by phase, those of one tap lie side by side."""
    taps, stride = range(0, window.columns, window.dilation_x), window.stride_x
    needed = {tap + pixel * stride for tap in taps for pixel in range(strip)}
    columns = sorted(needed, key=lambda column: (column % stride, column))
    return columns + columns[-1:] * (len(columns) % 2)


def _loose_qwords(channels: int, taps: int, live: int) -> int:
    """The qwords that the Thumb-2 loop takes field by field, for a unit that lacks tables."""
    tables = min(ceil_div(channels % QWORD_CODES, 5), 3) % 3
    whole = 3 * taps * (min(live, ceil_div(channels, QWORD_CODES)) - 1)
    return tables and ceil_div(tables * taps + whole % QWORD_FIELDS, QWORD_FIELDS)


def passes_over(size: tuple[int, int], strip: int, rows: int, lanes: int = _LANES) -> int:
    """The passes over a map of sums, each of which takes a tile for each lane."""
    return ceil_div(ceil_div(size[1], strip) * ceil_div(size[0], rows), lanes)


def band_counts(
    window: Window, size: tuple[int, int], strip: int, lanes: int = _LANES
) -> list[int]:
    """The band counts that waste least on idle lanes and overlap, or need least scratch."""
    heights = {ceil_div(size[0], count) for count in range(1, 13)}
    overlap = (window.rows - 1) / window.stride_y / 4
    best = sorted(heights, key=lambda x: (passes_over(size, strip, x, lanes) * (x + overlap), -x))
    return sorted({size[0], *(ceil_div(size[0], rows) for rows in best[:2])})


def rows_at_work(window: Window, rows: int, bands: int, pad_code: int) -> tuple[int, int]:
    """The input rows whose tables a pass builds, and the kernel rows that it adds."""
    input_rows = min((rows - 1) * window.stride_y + window.rows, rows * window.height)
    kernel_rows = rows * window.height
    if bands == 1 and pad_code == 0:  # rows of padding are skipped
        input_rows -= min(window.pad_top, input_rows // 2)
        kernel_rows -= min(window.pad_top, kernel_rows // 2)
    return input_rows, kernel_rows


class TableLayer:
    """A layer as the kernel walks it: along its rows, or transposed."""

    def __init__(self, operation: Operation, planes: SignPlanes, is_transposed: int) -> None:
        conv = operation.layer
        assert isinstance(conv, Conv)
        self._operation, self._conv, self._planes = operation, conv, planes
        self._is_transposed = is_transposed
        self._window = _transposed(conv.window) if is_transposed else conv.window
        self._height, self._width = operation.sums_size[:: -1 if is_transposed else 1]
        self._sums = len(planes.signs) + 1
        signs = planes.signs.swapaxes(1, 2) if is_transposed else planes.signs
        self._weights = TableWeights(signs, conv.inputs[0].high, FORMAT["MAX_RUN_QWORDS"])
        self._runs = functools.cache(self._weights.runs)

    def settings(self) -> Iterator[Settings]:
        """Strips are whole chunks, or else as narrow as their number allows."""
        even = (ceil_div(self._width, count) for count in range(1, 17))
        strips = {*even, 1, 2, 4, 5, 8, 12, 16, 24, 32}
        size = self._height, self._width
        widest = min(self._width, FORMAT["MAX_STRIP"])
        lives = sorted({min(live, self._weights.units) for live in _LIVE_UNITS})
        for strip in sorted(strip for strip in strips if strip <= widest):
            for bands, live in itertools.product(band_counts(self._window, size, strip), lives):
                if live * len(plane_columns(self._window, strip)) <= _MOST_LIVE_PLANES:
                    yield Settings(self._is_transposed, strip, bands, live)

    def variant(self, settings: Settings, core: KernelCosts) -> Variant:
        window, runs = self._window, self._runs(settings.live)
        ring_rows = min(
            ceil_div(window.rows, window.stride_y), ceil_div(self._height, settings.bands)
        )
        buffers = Kn2row(
            col_block=_LANES * settings.strip,
            table_bytes=4
            * settings.live
            * _UNIT_ENTRIES
            * len(plane_columns(window, settings.strip)),
            accumulator_bytes=4 * ring_rows * 2 * settings.strip * self._sums,
        )
        qwords = sum(run.length for run in runs)
        cycles = self._cycles(
            settings, core, len(runs), qwords - sum(r.idle_pairs for r in runs) / 3
        )
        return Variant(
            "conv_table",
            partial(self._params, settings, runs),
            cycles,
            by_core(core, 1500, 6500 + cycles / 8) + self._slow_path_cycles(core),
            scratch_bytes=buffers.table_bytes + buffers.accumulator_bytes,
            weights=partial(self._packed, runs),
            weight_bits=self._planes.bits,
            weight_bytes=4 * qwords * window.height * self._sums,
            kn2row=buffers,
            settings=vars(settings),
        )

    def _cycles(self, settings: Settings, core: KernelCosts, runs: int, qwords: float) -> float:
        window, strip = self._window, settings.strip
        rows = ceil_div(self._height, settings.bands)
        input_rows, kernel_rows = rows_at_work(window, rows, settings.bands, self._conv.pad_code)

        loose = _loose_qwords(self._conv.inputs[0].channels, window.width, settings.live)

        def chunk(words: int) -> float:
            each_sum = qwords * core.qwords[words - 1] + runs * core.widenings[words - 1]
            if loose and len(core.qwords) == 5:
                each_sum += 4 + loose * (12 if words < 5 else 26)
            return self._sums * each_sum + runs * core.look_up_call

        look_ups = sum(map(chunk, core.chunks(strip)))
        filled = (self._conv.inputs[0].channels / QWORD_CODES + self._weights.units) / 2
        build = (
            filled * len(plane_columns(window, strip)) * core.plane + self._weights.units * core.row
        )
        finish = strip * _LANES * self._sums * core.threshold
        return passes_over((self._height, self._width), strip, rows) * (
            kernel_rows * look_ups + input_rows * build + rows * finish
        )

    def _slow_path_cycles(self, core: KernelCosts) -> float:
        """The cycles for pixels that are not whole qwords, and for sums that leave their lanes."""
        height, width, channels = self._conv.inputs[0].shape
        cycles = finish_cycles(self._operation, core) * by_core(core, 0.9, 0.5)
        if channels % QWORD_CODES:
            cycles += height * width * by_core(core, 33, 90)
        if self._planes.bits == 2:
            cycles += self._conv.output.size * by_core(core, 37, 68)
        return cycles

    def _params(self, settings: Settings, runs: list[Run]) -> bytes:
        window, bits = self._window, self._planes.bits
        columns = plane_columns(window, settings.strip)
        header, records = pack_finish(self._operation, in_lanes=bits == 1)
        params = FORMAT.pack(
            "eq_conv_table_params",
            window=pack_window(window),
            pad_code=self._conv.pad_code,
            weight_bits=bits,
            planes=len(columns),
            runs=len(runs),
            finish=header,
            **vars(settings),
        )
        parts = [params, records, np.array(columns, "<u4").tobytes()]
        for run in runs:
            fields = [
                (unit * _UNIT_ENTRIES + entry) * len(columns)
                + columns.index(kx * window.dilation_x)
                for unit, entry, kx in run.fields
            ]
            fields += [0] * (FORMAT["MAX_RUN_FIELDS"] - len(fields))
            parts.append(
                FORMAT.pack(
                    "eq_table_run",
                    units=run.units,
                    qwords=run.length,
                    idle_pairs=run.idle_pairs,
                    fields=fields,
                )
            )
        return b"".join(parts)

    def _packed(self, runs: list[Run]) -> bytes:
        qwords = b"".join(run.qwords.astype("<u4").tobytes() for run in runs)
        return qwords + bytes(4) + self._planes.lowest
