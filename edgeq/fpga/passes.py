"""A stage as passes of the engine, and the cycles that each takes."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga import finishes
from edgeq.fpga.format import CONSTANTS, UnfitError, check_fields, pass_words
from edgeq.fpga.scans import Scan, scans_of
from edgeq.fpga.stages import Stage
from edgeq.fpga.storage import Packing, Storage
from edgeq.fpga.taps import taps_of
from edgeq.hardware.fpga_chips import Engine
from edgeq.plan.layout import ceil_div, round_up

_WALKER_LATENCY, _OPERAND_LATENCY, _TERM_LATENCY = 7, 2, 3
_CODES_LATENCY, _SHORTEST_WINDOW = 11, 2


@dataclass(frozen=True)
class Pass:
    fields: dict[str, int]
    """The fields but for the planner's addresses. `target` counts from the tensor's start."""
    finish: bytes
    """The rules or the script that the pass loads."""
    cycles: int
    """The pass's cycles, without those that load its weights."""


@dataclass(frozen=True, eq=False)
class Block:
    """Rows of weights, and the passes that use them."""

    rows: NDArray[np.uint8]
    """The weights as (row, byte), with only the words that are used."""
    passes: list[Pass]


@dataclass(frozen=True)
class _Group:
    """The output channels that the lanes compute together."""

    channels: range
    finish: bytes
    script_cycles: int


class StageCutter:
    """Cuts a stage into blocks. It raises UnfitError if the engine cannot run the stage."""

    def __init__(self, stage: Stage, source: Storage, target: Storage) -> None:
        self._stage, self._source, self._target = stage, source, target
        self._engine: Engine = source.engine
        self._taps = taps_of(stage, source)
        self._scans = scans_of(stage, self._taps)
        self._groups = self._code_groups() if stage.makes_codes else self._score_groups()
        is_one_sum = stage.is_averaged or (stage.conv.is_dense and stage.pool is None)
        self._is_divisible = is_one_sum and self._taps.window.height == 1
        self.least_rows = 1 if self._is_divisible else len(self._taps.rows)
        """The fewest rows of the weight memory that the stage's blocks need."""
        if self.least_rows > self._engine.rows:
            raise UnfitError(
                f"its window needs {self.least_rows:,} rows of the weight memory, which has "
                f"{self._engine.rows}. Give it fewer input channels or a smaller window."
            )
        if not 0 <= stage.conv.pad_code <= (3 if source.packing is Packing.CODES else 255):
            raise UnfitError("its padding is no code of its input. Use a quantizer that has zero.")
        self._cut = cache(self._blocks)
        self.blocks(self._engine.rows)

    def _channel_groups(self, size: int) -> list[range]:
        count = self._stage.output.channels
        return [range(first, min(first + size, count)) for first in range(0, count, size)]

    def _code_groups(self) -> list[_Group]:
        return [
            _Group(channels, finishes.rules(self._stage, self._taps, self._target, channels), 0)
            for channels in self._channel_groups(self._engine.lanes)
        ]

    def _score_groups(self) -> list[_Group]:
        count = self._stage.output.channels
        scripts = [finishes.script(self._stage, self._taps, channel) for channel in range(count)]
        size = min(self._engine.lanes, CONSTANTS["SCRIPT_BYTES"] // max(map(len, scripts)))
        groups = []
        for channels in self._channel_groups(size):
            script = finishes.joined(scripts[channels.start : channels.stop])
            padded = script.ljust(round_up(len(script), self._engine.word_bytes), b"\0")
            groups.append(_Group(channels, padded, len(script)))
        return groups

    def blocks(self, most_rows: int) -> list[Block]:
        """The stage's blocks. A sum that is its only one may add up over several of them."""
        count = len(self._taps.rows)
        return self._cut(min(most_rows, count) if self._is_divisible else count)

    def _blocks(self, size: int) -> list[Block]:
        blocks = []
        for group in self._groups:
            taps = self._needed_taps(group)
            for first in range(0, len(taps), size):
                closes = first + size >= len(taps)
                blocks.append(self._block(group, taps[first : first + size], closes))
        return blocks

    def _needed_taps(self, group: _Group) -> range:
        """The group's taps. A stage's only sum leaves out those at its ends with zero weights."""
        rows = self._taps.rows[:, group.channels.start : group.channels.stop]
        used = np.flatnonzero(rows.any(axis=(1, 2)))
        can_trim = self._is_divisible and self._stage.is_wide and len(used)
        return range(used[0], used[-1] + 1) if can_trim else range(len(rows))

    def _block(self, group: _Group, taps: range, closes: bool) -> Block:
        rows = self._taps.rows[taps.start : taps.stop, group.channels.start : group.channels.stop]
        # Spare lanes give codes too, so their sums must not be left to older weights.
        lanes = self._engine.lanes if self._stage.makes_codes else len(group.channels)
        full = np.zeros((len(taps), round_up(lanes * rows.shape[2], self._engine.word_bytes)), "u1")
        full[:, : rows[0].size] = rows.reshape(len(taps), -1)
        return Block(full, [self._pass(group, taps, closes, scan) for scan in self._scans])

    def _pass(self, group: _Group, taps: range, closes: bool, scan: Scan) -> Pass:
        stage, engine = self._stage, self._engine
        is_whole = stage.is_averaged or self._is_divisible
        finish = group.finish if closes and scan is self._scans[0] else b""
        if stage.makes_codes:
            pixel_words = ceil_div(stage.output.channels, engine.lanes)
            first_word, target_step = group.channels.start // engine.lanes, pixel_words
            period, draining = finishes.COLUMN_LANES, _CODES_LATENCY
        else:
            pixel_words, first_word = stage.output.channels, group.channels.start
            target_step = pixel_words - len(group.channels) + 1
            draining = group.script_cycles + engine.ram_latency + 3
            period = draining + 1
        rest = max((_SHORTEST_WINDOW if is_whole else period) - len(taps), 0)
        is_bytes = self._source.packing is not Packing.CODES
        fields = scan.fields | {
            "x_start": scan.fields["x_start"] + taps.start,
            "last_x_tap": len(taps) // self._taps.window.height - 1,
            "target": scan.first_pixel * pixel_words + first_word,
            "target_step": 0 if is_whole else target_step,
            "pad": stage.conv.pad_code * (1 if is_bytes else 0b01010101),
            "rest": rest,
            "last_finish_word": len(finish) // engine.word_bytes - 1,
            "wide": stage.is_wide,
            "bytes": is_bytes,
            "whole": is_whole,
            "closes": closes,
            "scores": not stage.makes_codes,
        }
        check_fields(fields)
        scanning = scan.windows * (len(taps) + rest) - rest + draining * closes
        loading = len(finish) // engine.word_bytes
        return Pass(fields, finish, _overhead(engine, stage.is_wide) + loading + scanning)


def _overhead(engine: Engine, is_wide: bool) -> int:
    """The cycles of a pass that fetch its fields, change phase, and empty the pipeline."""
    reading = 2 + engine.ram_latency
    tree = 0 if is_wide else engine.lanes.bit_length() - 2
    spreading = engine.ram_latency > 1
    fetching, phase_changes = pass_words(engine) + reading, 5
    pipeline = _WALKER_LATENCY + reading + _OPERAND_LATENCY + spreading + tree + _TERM_LATENCY
    return fetching + phase_changes + pipeline
