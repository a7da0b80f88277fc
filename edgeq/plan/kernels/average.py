"""Average pooling of codes, with its finish. See runtime_c/kernels/average.c."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.lower.channel_ranges import affine_results
from edgeq.lower.padding import reaches_padding
from edgeq.network import Affine, SumPool
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.kernels.packing import pack_finish, pack_window
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import QWORD_CODES, ceil_div, round_up

_MOST_TABLE_BYTES = 4096
_LEAST_TABLE_USES = 256


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    pool = operation.layer
    if isinstance(pool, SumPool) and operation.finish:
        table = _tabled(operation)
        finish = 10 * pool.output.size if table else finish_cycles(operation, core)
        cycles = sum_cycles(pool, core) + finish
        source, window = pool.inputs[0], pool.window
        if table and source.high == 255 and source.channels % 4 == 0 and not reaches_padding(pool):
            word = 30 + window.height * (7 + window.width * by_core(core, 10, 13))
            cycles = 400 + pool.output.size / 4 * word
        yield Variant("average", partial(_params, operation, pool, table), cycles)


def sum_cycles(pool: SumPool, core: KernelCosts) -> float:
    """What eq_pool_sum_codes() takes, without storing."""
    source, (height, width, channels) = pool.inputs[0], pool.output.shape
    rows = min(pool.window.height, source.shape[0])
    taps = rows * min(pool.window.width, source.shape[1])
    groups = ceil_div(channels, QWORD_CODES)
    if source.bits == 2:
        pixel = groups * taps * by_core(core, 26, 60) + 8 * channels
    elif channels % 4:
        pixel = channels * (20 + 8 * rows + 9 * taps)
    else:
        pixel = channels / 4 * (26 + 7 * rows + taps * by_core(core, 10, 13))
    return 300 + height * width * (80 + 190 * groups + pixel)


def _tabled(operation: Operation) -> Affine | None:
    """The finish, if one table of bytes can stand for it, and is used enough to earn its flash."""
    finish, sums = operation.finish, operation.layer.output
    if not isinstance(finish, Affine) or finish.output.bits != 8:
        return None
    fields = finish.multipliers[:, 0], finish.bias, finish.shift, finish.guard, finish.low
    is_uniform = not np.ptp([*fields, finish.high], axis=1).any()
    pays = sums.high - sums.low < _MOST_TABLE_BYTES and sums.size >= _LEAST_TABLE_USES
    return finish if is_uniform and pays else None


def _params(operation: Operation, pool: SumPool, tabled: Affine | None) -> bytes:
    header, records = pack_finish(Operation(pool) if tabled else operation)
    sums, table = pool.output, b""
    if tabled:
        totals = np.arange(sums.low, sums.high + 1)[:, None] * tabled.multipliers[0]
        table = affine_results(tabled, totals + tabled.bias[0], slice(1)).astype("u1").tobytes()
    params = FORMAT.pack(
        "eq_average_params",
        sum=FORMAT.pack("eq_pool_sum_params", window=pack_window(pool.window), zero=pool.zero),
        table_bytes=len(table),
        table_low=sums.low,
        finish=header,
    )
    factors = np.concatenate([pool.row_factors, pool.column_factors]).astype("<u4")
    padded = table.ljust(round_up(len(table), 4), b"\0")
    return params + records + padded + (factors.tobytes() if (factors != 1).any() else b"")
