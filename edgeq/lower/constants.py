"""Constants that differ from pixel to pixel, which the Network holds as tensors."""

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.values import Activation
from edgeq.network import Constant, Tensor
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Index

MOST_PLAIN_STEPS = 15
"""The largest multiple of a unit in plain weights that count as quantized: DoReFa's at 4 bits."""
_WIDE_BITS = 22
"""The bits and the sign of a constant that is on no grid. Its product with a byte fits 31 bits."""


def common_units(rows: Floats, most: int) -> Floats | None:
    """For each row, the largest unit whose multiples up to `most` hold it, within float32's error.
    None unless every row has one."""
    peaks = np.abs(rows).max(axis=1).astype(np.float64)
    units, left = np.ones(len(rows)), np.flatnonzero(peaks)
    for steps in range(1, most + 1):
        fitting = left
        for columns in 8, rows.shape[1]:  # a few columns rule out most rows cheaply
            counts = rows[fitting, :columns] * (steps / peaks[fitting, None])
            fitting = fitting[(np.abs(counts - np.rint(counts)) <= 4e-7 * steps).all(axis=1)]
        units[fitting], left = peaks[fitting] / steps, np.setdiff1d(left, fitting)
    return None if left.size else units


def constant(
    state: Lowering, name: str, stored: Floats, index: Index, is_float: bool
) -> Activation:
    """`stored` is (y, x, channel). It becomes codes where it was quantized to those."""
    shape = stored.shape[0], stored.shape[1], stored.shape[2]
    if is_float:
        layer = Constant(name, (), Tensor.floats(shape), stored.astype(np.float32))
        return Activation.of(state.emit(layer), Chain(), index)
    units = common_units(np.unique(stored)[None], 255)
    unit = np.abs(stored).max() / 2 ** (_WIDE_BITS - 1) if units is None else units[0]
    integers = np.rint(stored / unit).astype(np.int64)
    low, span = int(integers.min()), int(np.ptp(integers))
    tensor = Tensor(shape, 0, max(span, 1), is_codes=span <= 255)
    state.emit(Constant(name, (), tensor, integers - low))
    return Activation.of(tensor, Chain().then("add", low).then("mul", unit), index)
