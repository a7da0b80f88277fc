"""A stage as passes of the engine, and the cycles that each takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga import finishes, scans
from edgeq.fpga.format import CONSTANTS, UnfitError, check_fields, pass_words
from edgeq.fpga.joins import KEPT_WINDOWS
from edgeq.fpga.scans import Scan
from edgeq.fpga.stages import Stage
from edgeq.fpga.storage import Storage
from edgeq.fpga.taps import Taps, sums_of, taps_of
from edgeq.hardware.fpga_chips import Engine
from edgeq.network import Tensor
from edgeq.plan.layout import ceil_div, round_up

_WALKER_LATENCY, _OPERAND_LATENCY, _TERM_LATENCY = 7, 2, 3
_CODES_LATENCY, _SHORTEST_WINDOW, _PHASE_CHANGES = 11, 2, 5


@dataclass(frozen=True)
class Pass:
    source: Tensor
    fields: dict[str, int]
    """`source` and `target` count from their tensors' starts, and `row` from the block's."""
    finish: bytes
    """The rules or the script that the pass loads."""
    scanning: int
    """The cycles from its first tap to its last result, but for the pipeline's."""


@dataclass(frozen=True, eq=False)
class Block:
    """Rows of weights, and the passes that use them."""

    rows: NDArray[np.uint8]
    """The weights as (row, byte), with only the words that are used."""
    passes: list[Pass]


@dataclass(frozen=True)
class _Group:
    """The output channels that the lanes compute together."""

    words: range
    """Their words in a pixel of the output."""
    terms: list[Taps]
    finish: bytes
    script_cycles: int = 0


def _read_latency(engine: Engine) -> int:
    return 2 + engine.ram_latency + engine.is_double


def walk_cycles(one: Pass, engine: Engine) -> int:
    tree = 0 if one.fields["wide"] else engine.lanes.bit_length() - 2
    spreading = engine.ram_latency > 1
    pipeline = _WALKER_LATENCY + _read_latency(engine) + _OPERAND_LATENCY + _TERM_LATENCY
    return pipeline + spreading + tree + one.scanning


def pass_cycles(one: Pass, engine: Engine, version: int) -> int:
    """All of a pass's cycles but those that load its weights."""
    fetching = pass_words(engine, version) + _read_latency(engine) + _PHASE_CHANGES
    return fetching + len(one.finish) // engine.word_bytes + walk_cycles(one, engine)


class StageCutter:
    """Cuts a stage into blocks. It raises UnfitError if the engine cannot run the stage."""

    def __init__(
        self, stage: Stage, storages: Mapping[Tensor, Storage], banks: Mapping[Tensor, int]
    ) -> None:
        self._stage, self._storages, self._banks = stage, storages, banks
        self._target = storages[stage.output]
        self._engine: Engine = self._target.engine
        first = stage.terms[0]
        windows = len(first.rows) * len(first.columns) if stage.is_averaged else 1
        self._sums = [sums_of(term, storages[term.source], windows) for term in stage.terms]
        self._spans = scans.spans_of(stage)
        self._groups = self._code_groups() if stage.makes_codes else self._score_groups()
        is_dense = first.conv.is_dense and stage.pool is None and len(stage.terms) == 1
        self._is_one_sum = stage.is_averaged or is_dense
        self.least_rows = max(
            1 if self._is_divisible(group) else sum(len(taps.rows) for taps in group.terms)
            for group in self._groups
        )
        """The fewest rows of the weight memory that the stage's blocks need."""
        if self.least_rows > self._engine.rows:
            raise UnfitError(
                f"its window needs {self.least_rows:,} rows of the weight memory, which has "
                f"{self._engine.rows}. Give it fewer input channels or a smaller window."
            )
        self._cut = cache(self._blocks)
        self.blocks(self._engine.rows)

    def _channel_groups(self, size: int) -> list[range]:
        count = self._stage.output.channels
        return [range(first, min(first + size, count)) for first in range(0, count, size)]

    def _code_groups(self) -> list[_Group]:
        stage, lanes, groups = self._stage, self._engine.lanes, []
        for word, channels in enumerate(self._channel_groups(lanes)):
            # Most of a move's inputs have no part in a group.
            used = [
                i
                for i, term in enumerate(stage.terms)
                if stage.gains is not None or term.conv.weights[channels].any()
            ] or [0]
            terms, sums = [stage.terms[i] for i in used], [self._sums[i] for i in used]
            if len(used) > 1:
                rules = finishes.join_rules(stage, sums, self._target, channels)
            else:
                rules = finishes.rules(stage, sums[0], self._target, channels)
            # Spare lanes give codes too, so their sums must not be left to older weights.
            taps = [taps_of(x, self._storages[x.source], channels, lanes) for x in terms]
            groups.append(_Group(range(word, word + 1), taps, rules))
        return groups

    def _score_groups(self) -> list[_Group]:
        stage, (term,), (sums,) = self._stage, self._stage.terms, self._sums
        scripts = [finishes.script(stage, sums, channel) for channel in range(len(sums.low))]
        size = min(self._engine.lanes, CONSTANTS["SCRIPT_BYTES"] // max(map(len, scripts)))
        groups = []
        for channels in self._channel_groups(size):
            script = finishes.joined(scripts[channels.start : channels.stop])
            padded = script.ljust(round_up(len(script), self._engine.word_bytes), b"\0")
            taps = taps_of(term, self._storages[term.source], channels, len(channels))
            groups.append(_Group(channels, [taps], padded, len(script)))
        return groups

    def _is_divisible(self, group: _Group) -> bool:
        return self._is_one_sum and group.terms[0].step is not None

    def blocks(self, most_rows: int) -> list[Block]:
        """The stage's blocks. A sum that is its only one may add up over several of them."""
        counts = [len(x.terms[0].rows) for x in self._groups if self._is_divisible(x)]
        return self._cut(min(most_rows, max(counts, default=0)))

    def _blocks(self, size: int) -> list[Block]:
        blocks = []
        for group in self._groups:
            if self._is_divisible(group):
                (taps,) = group.terms
                for first in range(0, len(taps.rows), size):
                    closes = first + size >= len(taps.rows)
                    blocks.append(self._block(group, [taps.part(first, size)], closes))
            else:
                blocks.append(self._block(group, group.terms, True))
        return blocks

    def _draining(self, group: _Group) -> tuple[int, int]:
        """The cycles in which a window's sums leave the lanes, and the fewest between two."""
        if self._stage.makes_codes:
            draining, period = _CODES_LATENCY, finishes.COLUMN_LANES
        else:
            draining = group.script_cycles + self._engine.ram_latency + 3
            period = draining + 1
        return draining, _SHORTEST_WINDOW if self._is_one_sum else period

    def _scans(self, group: _Group, terms: list[Taps]) -> list[Scan]:
        engine, (y_spans, x_spans) = self._engine, self._spans
        if len(x_spans) > 1 and not engine.runs_graphs:  # it writes pixels that follow each other
            y_spans = [row for span in y_spans for row in span.parts(1)]
        found = [Scan(y, x) for span in y_spans for y in scans.bands(span, terms) for x in x_spans]
        # The twin reads through the port that would write to the same bank.
        is_free = self._banks[terms[-1].source.tensor] != self._banks[self._stage.output]
        if engine.is_double and is_free and not self._is_one_sum:
            draining, period = self._draining(group)
            window = sum(max(len(taps.rows), period) for taps in terms)
            idle = Pass(self._stage.output, terms[0].fields, b"", draining - period)
            overhead = len(terms) * pass_cycles(idle, engine, CONSTANTS["IMAGE_VERSION"])
            found = [half for scan in found for half in scan.halved(window, overhead)]
        return [x for scan in found for x in scan.tiles(KEPT_WINDOWS)] if terms[1:] else found

    def _block(self, group: _Group, terms: list[Taps], closes: bool) -> Block:
        width = round_up(max(taps.rows.shape[1] for taps in terms), self._engine.word_bytes)
        rows = np.vstack([np.pad(x.rows, [(0, 0), (0, width - x.rows.shape[1])]) for x in terms])
        found = self._scans(group, terms)
        passes: list[Pass] = []
        for scan in found:
            ends_sum = closes and (scan is found[-1] or not self._is_one_sum)
            for i, taps in enumerate(terms):
                fields = {
                    "row": sum(len(earlier.rows) for earlier in terms[:i]),
                    "keeps": i < len(terms) - 1,
                    "joins": i > 0,
                    "closes": ends_sum,
                }
                finish = group.finish if closes and not passes else b""
                passes.append(self._pass(group, taps, scan, fields, finish))
        return Block(rows, passes)

    def _pass(
        self, group: _Group, taps: Taps, scan: Scan, fields: dict[str, int], finish: bytes
    ) -> Pass:
        stage, target, count = self._stage, self._target, len(taps.rows)
        draining, period = self._draining(group)
        draining += CONSTANTS["JOIN_LATENCY"] * fields["joins"]
        rest = max(period - count, 0)
        if self._is_one_sum:
            fields["target"] = group.words.start
        else:
            pixel_words = ceil_div(target.words, target.shape[0] * target.shape[1])
            fields |= scans.target_fields(scan, target.shape[1], pixel_words, group.words)
        fields |= taps.fields | scans.walk_fields(scan, taps)
        fields |= {
            "rest": rest,
            "last_finish_word": len(finish) // self._engine.word_bytes - 1,
            "whole": self._is_one_sum,
            "scores": not stage.makes_codes,
        }
        check_fields(fields)
        scanning = scan.windows * (count + rest) - rest + draining * fields["closes"]
        return Pass(taps.source.tensor, fields, finish, scanning)
