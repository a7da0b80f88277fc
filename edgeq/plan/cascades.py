"""Neighbouring operations that take turns, a few rows each, so that their maps are never whole.

At each *tick* every operation makes its next rows, just as many as its readers need by then. A
tensor inside the cascade is a *ring*: it holds those new rows, and before them the older ones that
a window still reaches. These are copied back to the ring's start before each tick.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from edgeq.network import Shape, Tensor
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels import Variant, variants_of
from edgeq.plan.kernels.variant import fastest_within
from edgeq.plan.rows import Cut, Reach, cut_down, cut_of, inside, row_bits, with_rows

_OPERAND_CYCLES = 300
"""What finding its operands adds to each call."""
_COPY_CYCLES, _COPY_BYTE_CYCLES = 520, 1.0


@dataclass(frozen=True, eq=False)
class Cutter:
    """An operation that can run on some of its rows, with the variants for each cut."""

    operation: Operation
    reaches: tuple[Reach, ...]
    axis: int
    core: str
    _known: dict[Cut, tuple[Operation, list[Variant]]] = field(default_factory=dict)

    def cut(self, rows: range) -> Cut:
        return cut_of(self.operation, self.reaches, rows, self.axis)

    def part(self, cut: Cut) -> tuple[Operation, list[Variant]]:
        if cut not in self._known:
            operation = cut_down(self.operation, self.reaches, cut, self.axis)
            self._known[cut] = operation, variants_of(operation, self.core)
        return self._known[cut]


@dataclass(frozen=True, eq=False)
class Link:
    """An operation's part in a cascade. Rows are given for tick 0, and may lie outside the map."""

    cutter: Cutter
    made: range
    held: range
    """The rows in the ring of its output. The cascade's last output is whole, and has no ring."""

    @property
    def operation(self) -> Operation:
        return self.cutter.operation

    @property
    def carried(self) -> int:
        """The rows that stay in the ring from one tick to the next."""
        return len(self.held) - len(self.made)

    @property
    def ring_shape(self) -> Shape:
        return with_rows(self.operation.output, len(self.held), self.cutter.axis).shape

    @cached_property
    def ring_bytes(self) -> int:
        return len(self.held) * row_bits(self.operation.output, self.cutter.axis) // 8

    @property
    def ticks(self) -> range:
        """The ticks at which it has rows to make."""
        rate, height = len(self.made), self.operation.output.shape[self.cutter.axis]
        return range(-((self.made.stop - 1) // rate), (height - 1 - self.made.start) // rate + 1)

    def rows_at(self, tick: int) -> range:
        start = self.made.start + tick * len(self.made)
        return inside(range(start, start + len(self.made)), self.operation.output, self.cutter.axis)

    @cached_property
    def usual(self) -> Cut:
        """The cut in the middle of the map, for which a variant is chosen."""
        middle = self.ticks[(len(self.ticks) - 1) // 2 :][:2]
        return self.cutter.cut(max(map(self.rows_at, middle), key=len))

    @property
    def variants(self) -> list[Variant]:
        return self.cutter.part(self.usual)[1]

    @cached_property
    def _tick_cycles(self) -> float:
        copied = self.ring_bytes * self.carried / len(self.held)
        return _OPERAND_CYCLES + (_COPY_CYCLES + copied * _COPY_BYTE_CYCLES if copied else 0)

    def rough_cycles(self, variant: Variant) -> float:
        """An estimate from the usual cut alone. A short one costs more than its share."""
        share = self.operation.output.shape[self.cutter.axis] / self.usual.rows
        return (share + len(self.ticks)) / 2 * (variant.step_cycles + self._tick_cycles)

    def variants_like(self, usual: Variant) -> dict[Cut, Variant]:
        """A variant for each cut, with the weights and at most the scratch of `usual` if it can."""
        weights, chosen = usual.weights(), {self.usual: usual}
        for cut in self._cuts.keys() - chosen.keys():
            variants = sorted(self.cutter.part(cut)[1], key=lambda variant: variant.step_cycles)
            fitting = (x for x in variants if x.scratch_bytes <= usual.scratch_bytes)
            alike = (x for x in fitting if x.kernel == usual.kernel and x.weights() == weights)
            chosen[cut] = next(alike, None) or fastest_within(variants, usual.scratch_bytes)
        return chosen

    def cycles(self, variants: dict[Cut, Variant]) -> float:
        each = self._tick_cycles
        return sum(count * (variants[cut].step_cycles + each) for cut, count in self._cuts.items())

    @cached_property
    def _cuts(self) -> Counter[Cut]:
        return Counter(self.cutter.cut(self.rows_at(tick)) for tick in self.ticks)


@dataclass(frozen=True, eq=False)
class Cascade:
    first: int
    """The number of its first operation."""
    links: tuple[Link, ...]

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + len(self.links))

    @property
    def rings(self) -> dict[Tensor, Link]:
        return {link.operation.output: link for link in self.links[:-1]}


def cascades_to(
    cutters: list[Cutter | None], last: int, rows: int, last_reads: dict[Tensor, int]
) -> Iterator[Cascade]:
    """Ever longer cascades that end with operation `last`, which makes `rows` rows at each tick."""
    needs: dict[Tensor, tuple[range, int]] = {}
    links: tuple[Link, ...] = ()
    for number in range(last, -1, -1):
        if not (cutter := cutters[number]):
            return
        output = cutter.operation.output
        if links and (output not in needs or last_reads[output] > last):
            return
        read, rate = needs[output] if links else (range(rows), rows)
        if rate < 1:
            return
        made = range(read.stop - rate, read.stop)
        links = (Link(cutter, made, range(min(read.start, made.start), read.stop)), *links)
        for tensor, reach in zip(cutter.operation.inputs, cutter.reaches, strict=True):
            if rate * reach.stride % reach.repeat:
                return
            under, pace = reach.under(made), rate * reach.stride // reach.repeat
            known, known_pace = needs.get(tensor, (under, pace))
            both = range(min(under.start, known.start), max(under.stop, known.stop))
            # No ring can serve readers that move on at different paces.
            needs[tensor] = both, pace if pace == known_pace else 0
        if len(links) > 1:
            yield Cascade(number, links)
