"""Chooses the operations that run in cascades, and their rows, so that a plan fits a budget."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from edgeq.plan.arena import live_bytes
from edgeq.plan.buffers import lifetimes
from edgeq.plan.cascades import Cascade, Cutter, cascades_to
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels import Variant
from edgeq.plan.kernels.variant import fastest_within
from edgeq.plan.rows import reaches

_MOST_LINKS = 24
_ROWS = (1, 2, 3, 4, 6, 8, 12, 16, 24, *(2**power for power in range(5, 20)))
_MOST_TICKS = 256
"""Along a long signal, fewer rows at a time would save next to nothing."""
_LEANEST = 4
"""The fewest rows need least, unless an upsampling demands a multiple: so this many are tried."""
_SQUEEZED = 1.1
"""An operation that a budget makes this much slower is worth a cascade."""
_CASCADE_PENALTY = 1.01
"""A cascade takes flash, and hides its layers from `bench` and `verify`. It must gain this much."""


@dataclass(frozen=True)
class Stretch:
    """One operation on whole tensors, or a cascade."""

    first: int
    held: Sequence[int]
    """The bytes of tensors that are live during each of its operations."""
    cascade: Cascade | None = None


class Search:
    """`options` and `held` are each operation's variants and live bytes, with no cascade."""

    def __init__(
        self,
        operations: Sequence[Operation],
        options: Sequence[list[Variant]],
        held: Sequence[int],
        core: str,
    ) -> None:
        self._operations, self._options, self._held, self._core = operations, options, held, core
        self._lives = lifetimes(operations)
        self._last_reads = {tensor: life.last for tensor, life in self._lives.items()}
        self._axis = int(operations[0].output.shape[0] == 1)

    @cached_property
    def _cutters(self) -> list[Cutter | None]:
        found = ((x, reaches(x, self._axis)) for x in self._operations)
        return [None if r is None else Cutter(x, r, self._axis, self._core) for x, r in found]

    @cached_property
    def _older_bytes(self) -> list[int]:
        """For each operation, the bytes of the tensors made before it that are still to be read."""
        later = [replace(life, first=life.first + 1) for life in self._lives.values()]
        return live_bytes(later, len(self._operations))

    def _stretch(self, cascade: Cascade) -> Stretch:
        throughout = self._older_bytes[cascade.first]
        throughout += self._lives[cascade.links[-1].operation.output].size
        changes = [0] * (len(cascade.links) + 1)
        for place, link in enumerate(cascade.links[:-1]):
            if link.carried:
                throughout += link.ring_bytes
            else:
                changes[place] += link.ring_bytes
                changes[self._last_reads[link.operation.output] - cascade.first + 1] -= (
                    link.ring_bytes
                )
        return Stretch(
            cascade.first, [throughout + x for x in itertools.accumulate(changes[:-1])], cascade
        )

    def _cascades(self, last: int, room: float, tries: int | None = None) -> Iterator[Stretch]:
        """The cascades that end with operation `last`, and whose tensors fit `room`."""
        output = self._operations[last].output
        rows = [count for count in _ROWS if count * _MOST_TICKS >= output.shape[self._axis]]
        for count in rows[:tries]:
            if 2 * count > output.shape[self._axis] or self._lives[output].size >= room:
                return
            cascades = cascades_to(self._cutters, last, count, self._last_reads)
            for cascade in itertools.islice(cascades, _MOST_LINKS - 1):
                if cascade.links[0].ring_bytes > room:
                    break
                if max((stretch := self._stretch(cascade)).held) <= room:
                    yield stretch

    def _variants(self, stretch: Stretch) -> list[list[Variant]]:
        if stretch.cascade:
            return [link.variants for link in stretch.cascade.links]
        return [self._options[stretch.first]]

    def _need(self, stretch: Stretch) -> int:
        leanest = (min(x.scratch_bytes for x in options) for options in self._variants(stretch))
        return max(map(sum, zip(stretch.held, leanest, strict=True)))

    def _whole(self, number: int) -> Stretch:
        return Stretch(number, [self._held[number]])

    @cached_property
    def least(self) -> int:
        """The least budget that any choice of cascades meets."""
        needs = [0]
        for last in range(len(self._operations)):
            best = max(needs[last], self._need(self._whole(last)))
            for stretch in self._cascades(last, best, _LEANEST):
                if max(needs[stretch.first], *stretch.held) < best:
                    best = min(best, max(needs[stretch.first], self._need(stretch)))
            needs.append(best)
        return needs[-1]

    def _picks(self, stretch: Stretch, budget: int) -> list[Variant]:
        pairs = zip(self._variants(stretch), stretch.held, strict=True)
        return [fastest_within(options, budget - held) for options, held in pairs]

    def _cycles(self, stretch: Stretch, budget: int) -> float:
        picks = self._picks(stretch, budget)
        if any(
            x.scratch_bytes + held > budget for x, held in zip(picks, stretch.held, strict=True)
        ):
            return math.inf
        if not stretch.cascade:
            return picks[0].step_cycles
        pairs = zip(stretch.cascade.links, picks, strict=True)
        return _CASCADE_PENALTY * sum(link.rough_cycles(variant) for link, variant in pairs)

    def fastest(self, budget: int) -> tuple[list[Variant], list[Cascade]] | None:
        """A variant for each operation, and the cascades; or None if nothing fits."""
        best: list[tuple[float, tuple[Stretch, ...]]] = [(0, ())]
        squeezed = -_MOST_LINKS
        for last, options in enumerate(self._options):
            tried = [self._whole(last)]
            if self._cycles(tried[0], budget) > _SQUEEZED * min(x.step_cycles for x in options):
                squeezed = last
            if last - squeezed < _MOST_LINKS:
                tried += (x for x in self._cascades(last, budget) if x.first <= squeezed)
            totals = (
                (best[x.first][0] + self._cycles(x, budget), (*best[x.first][1], x))
                for x in tried
                if best[x.first][0] < math.inf
            )
            best.append(min(totals, key=lambda total: total[0], default=(math.inf, ())))
        cycles, stretches = best[-1]
        if cycles == math.inf:
            return None
        picks = [variant for stretch in stretches for variant in self._picks(stretch, budget)]
        return picks, [stretch.cascade for stretch in stretches if stretch.cascade]
