"""A stage's weights as the array takes them: one tap of the window in each cycle."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga.format import CONSTANTS, UnfitError
from edgeq.fpga.stages import Stage
from edgeq.fpga.storage import Packing, Storage
from edgeq.network import Window, sum_range

LARGEST_SUM = (1 << CONSTANTS["SUM_BITS"] - 1) - 1
_PAIR_CONSTANTS = np.array([[7, 4], [3, 0]])
"""The constant that eq_dot.v adds for two weights, by whether each is +1."""


@dataclass(frozen=True)
class Taps:
    window: Window
    map_shape: tuple[int, int]
    """The height and width of the source, as the window sees it."""
    depth: int
    """The taps in one pixel of that map."""
    run: int
    """The taps in one row of the window."""
    rows: NDArray[np.uint8]
    """The weights as (tap, output channel, byte)."""
    excess: NDArray[np.int64]
    """The amount by which each lane's sum exceeds the value that the stage's finish expects."""
    low: NDArray[np.int64]
    high: NDArray[np.int64]
    """The range of each lane's sum."""


def taps_of(stage: Stage, source: Storage) -> Taps:
    conv, lanes = stage.conv, source.engine.lanes
    outputs, window, map_shape = len(conv.weights), conv.window, source.shape[:2]
    given = conv.weights.reshape(outputs, *source.shape) if conv.is_dense else conv.weights
    spare = source.depth - given.shape[3]
    if source.packing is Packing.SCORES:  # a score's first byte holds the code
        spread = np.eye(1, source.engine.word_bytes, dtype=np.int64)
        given = (given[..., None] * spread).reshape(*given.shape[:3], -1)
    full = np.pad(given, [(0, 0)] * 3 + [(0, spare)], constant_values=0 if stage.is_wide else 1)
    if conv.is_dense:
        full, window, map_shape = full.reshape(outputs, 1, 1, -1), Window(1, 1), (1, 1)
    depth = full.shape[3]
    full = full.reshape(outputs, window.height, -1)

    if stage.is_wide:
        run = full.shape[2] - spare
        rows = full[..., :run].astype(np.int8).view(np.uint8).reshape(outputs, -1, 1)
        constants = np.zeros(outputs, np.int64)
    else:
        depth, run = depth // lanes, full.shape[2] // lanes
        is_plus = (full > 0).reshape(outputs, -1, lanes)
        rows = np.packbits(is_plus, axis=-1, bitorder="little")
        pairs = is_plus.reshape(outputs, -1, 2).astype(np.intp)
        constants = _PAIR_CONSTANTS[pairs[..., 0], pairs[..., 1]].sum(axis=1)
        constants += source.fill * spare * given.shape[1] * given.shape[2]

    windows = conv.output.shape[0] * conv.output.shape[1] if stage.is_averaged else 1
    ranges = sum_range(conv.weights, max(stage.source.high, conv.pad_code))
    low, high = ((bound + constants) * windows for bound in ranges)
    if (peak := max(-low.min(), high.max())) > LARGEST_SUM:
        raise UnfitError(
            f"its sums can reach {peak:,}, and the engine's end at {LARGEST_SUM:,}. Give it fewer "
            "inputs or narrower weights."
        )
    excess = stage.excess + constants * windows
    return Taps(window, map_shape, depth, run, rows.transpose(1, 0, 2), excess, low, high)
