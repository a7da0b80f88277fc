"""A term's weights as the array takes them: one tap of the window in each cycle.

A tap is a word of codes, for 1-bit weights and for channels that each read only their own. For
other weights it is one element, or two on a double engine.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga.format import CONSTANTS, UnfitError
from edgeq.fpga.stages import Positions, Term
from edgeq.fpga.storage import Packing, Storage
from edgeq.network import Window, sum_range

LARGEST_SUM = (1 << CONSTANTS["SUM_BITS"] - 1) - 1
_PAIR_CONSTANTS = np.array([[7, 4], [3, 0]])
"""The constant that eq_dot.v adds for two weights, by whether each is +1."""


@dataclass(frozen=True)
class Sums:
    """What the lanes add up for a term, by channel."""

    excess: NDArray[np.int64]
    """The amount by which a lane's sum exceeds the term's own."""
    low: NDArray[np.int64]
    high: NDArray[np.int64]
    """The range of a lane's sum."""


@dataclass(frozen=True)
class Axis:
    """How a term's windows lie along the rows or the columns of its source."""

    starts: Positions
    """The pixel at which each window starts."""
    size: int
    reach: int
    """The pixels of the source, and those that a window reaches over."""
    unit: int
    """The walker's positions in one pixel along this axis."""


@dataclass(frozen=True)
class Taps:
    """A term for one group of channels."""

    source: Storage
    y: Axis
    x: Axis
    per_word: int
    """The positions in a word of the source."""
    first: int
    """The first tap's position within its window."""
    rows: NDArray[np.uint8]
    """The weights as (tap, byte), up to the last byte that is used."""
    fields: dict[str, int]
    """The fields that say what a tap is, and how a window's taps follow each other."""
    step: int | None
    """The positions from each tap to the next, if the taps can be cut anywhere."""

    def part(self, start: int, count: int) -> "Taps":
        """Some of the taps."""
        if count >= len(self.rows):
            return self
        assert self.step
        rows = self.rows[start : start + count]
        fields = self.fields | {"last_x_tap": len(rows) - 1}
        return replace(self, first=self.first + start * self.step, rows=rows, fields=fields)


def _weights(term: Term, source: Storage, channels: range) -> NDArray[np.int16]:
    """The weights as (output, row, column, element), with one for every element of a pixel."""
    conv = term.conv
    given = conv.weights[channels.start : channels.stop]
    if conv.groups > 1:
        is_own = np.array(channels)[:, None] * conv.groups // len(conv.weights)
        is_own = (is_own == np.arange(conv.groups))[:, None, None, :, None]
        given = (given[:, :, :, None] * is_own).reshape(*given.shape[:3], -1)
    if conv.is_dense:
        given = given.reshape(len(given), *source.shape)
    spare = source.depth - given.shape[3]
    if source.packing is Packing.SCORES:  # a score's first byte holds the code
        spread = np.eye(1, source.engine.word_bytes, dtype=np.int16)
        given = (given[..., None] * spread).reshape(*given.shape[:3], -1)
    full = np.pad(given, [(0, 0)] * 3 + [(0, spare)], constant_values=0 if term.is_wide else 1)
    return full.reshape(len(full), 1, 1, -1) if conv.is_dense else full


def sums_of(term: Term, source: Storage, windows: int) -> Sums:
    """`windows` is the number that each sum adds up."""
    conv, outputs = term.conv, len(term.conv.weights)
    if not 0 <= conv.pad_code <= (3 if source.packing is Packing.CODES else 255):
        raise UnfitError("its padding is no code of its input. Use a quantizer that has zero.")
    constants = np.zeros(outputs, np.int64)
    if not term.is_wide:
        full = _weights(term, source, range(outputs))
        pairs = (full > 0).reshape(outputs, -1, 2).astype(np.intp)
        spare = full[0].size - conv.weights[0].size
        if spare and term.reads_padding and conv.pad_code != source.fill:
            raise UnfitError("another layer pads its input with another code. Pad both with zero.")
        constants = _PAIR_CONSTANTS[pairs[..., 0], pairs[..., 1]].sum(axis=1) + source.fill * spare
    ranges = sum_range(conv.weights, max(term.source.high, conv.pad_code))
    low, high = ((bound + constants) * windows for bound in ranges)
    if (peak := max(-low.min(), high.max())) > LARGEST_SUM:
        raise UnfitError(
            f"its sums can reach {peak:,}, and the engine's end at {LARGEST_SUM:,}. Give it fewer "
            "inputs or narrower weights."
        )
    return Sums(constants * windows, low, high)


def _diagonal(full: NDArray[np.int16], lanes: int) -> NDArray[np.int16] | None:
    """The weights as (output, row, column, word), if each lane reads only its own code of words."""
    words = full.reshape(*full.shape[:3], -1, lanes)
    own = words[np.arange(len(full)), ..., np.arange(len(full))]
    return own if np.count_nonzero(own) == np.count_nonzero(full) else None


def _used(weights: NDArray[np.int16]) -> slice:
    """The part of the last axis between the zeros at its ends. It is never empty."""
    used = np.flatnonzero(weights.reshape(-1, weights.shape[-1]).any(axis=0))
    return slice(int(used[0]), int(used[-1]) + 1) if len(used) else slice(0, 1)


def _runs(
    weights: NDArray[np.int16], window: Window, may_skip: bool
) -> tuple[NDArray[np.int16], int]:
    """The weights as (output, row, run, tap), and the first tap's position. A run is all of a row
    of the window; or one pixel, if the walker should skip the positions between two."""
    in_pixel, in_row = _used(weights), _used(joined := weights.reshape(*weights.shape[:2], 1, -1))
    runs, run = weights[..., in_pixel], joined[..., in_row]
    if may_skip and window.width > 1 and (window.dilation_x > 1 or runs.size < run.size):
        return runs, in_pixel.start
    return run, in_row.start


def taps_of(term: Term, source: Storage, channels: range, lanes_used: int) -> Taps:
    """The taps for some output channels, in rows that have weights for `lanes_used` lanes."""
    conv, engine, lanes = term.conv, source.engine, source.engine.lanes
    window = Window(1, 1) if conv.is_dense else conv.window
    height, width = (1, 1) if conv.is_dense else source.shape[:2]
    weights, is_codes = _weights(term, source, channels), source.packing is Packing.CODES
    may_be_diagonal = term.is_wide and is_codes and engine.runs_graphs
    diagonal = _diagonal(weights, lanes) if may_be_diagonal else None
    per_word = 1
    if diagonal is not None:
        weights = diagonal
    elif term.is_wide:
        per_word = lanes if is_codes else engine.word_bytes
    else:  # each tap's signs become one number, which is never zero
        is_plus = (weights > 0).reshape(*weights.shape[:3], -1, lanes)
        weights = is_plus @ (1 << np.arange(lanes)) | 1 << lanes
    depth = weights.shape[3]
    runs, first = _runs(weights, window, bool(engine.runs_graphs))
    count, gap = runs.shape[2], depth * window.dilation_x
    runs = np.pad(runs, [(0, lanes_used - len(runs))] + [(0, 0)] * 3)

    step, is_even = 1, width * depth % 2 == 0
    lead = int(((term.columns * depth + first) % 2).any() or (count > 1 and gap % 2))
    pairs = (lead + runs.shape[3] + 1) // 2
    if engine.is_double and per_word > 1 and is_even and pairs < runs.shape[3]:
        # A tap is the second element of its pair, and the first one's weights follow all of its.
        padded = np.pad(runs, [(0, 0)] * 3 + [(lead, 2 * pairs - lead - runs.shape[3])])
        seconds = np.pad(padded[..., 1::2], [(0, lanes - lanes_used)] + [(0, 0)] * 3)
        runs, first, step = np.concatenate([seconds, padded[..., ::2]]), first + 1 - lead, 2

    run = runs.shape[3]
    by_tap = runs.reshape(len(runs), -1).T.astype("u1" if term.is_wide else f"<u{lanes // 8}", "C")
    fields = {
        "wide": term.is_wide,
        "bytes": not is_codes,
        "diagonal": diagonal is not None,
        "paired": step == 2,
        "pad": conv.pad_code * (0b01010101 if is_codes else 1),
        "last_x_tap": count * run - 1,
        "last_y_tap": window.height - 1,
        "y_skip": (window.dilation_y - 1) * width * depth * (window.height > 1),
    }
    if count > 1:
        fields |= {"last_run_tap": run - 1, "x_skip": gap - (run - 1) * step - 1}
    elif step == 2:
        fields["x_skip"] = 1
    can_be_cut = window.height == count == 1 and not (step == 2 and lead)
    return Taps(
        source=source,
        y=Axis(term.rows, height, window.rows, width * depth),
        x=Axis(term.columns, width, window.columns, depth),
        per_word=per_word,
        first=first,
        rows=by_tap.view(np.uint8),
        fields=fields,
        step=step if can_be_cut else None,
    )
