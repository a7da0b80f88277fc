"""Chooses a kernel for every operation, and a place in the arena for every buffer."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from edgeq.network import Network, Tensor
from edgeq.plan import arena
from edgeq.plan.buffers import tensor_buffers
from edgeq.plan.cascade_search import Search
from edgeq.plan.cascades import Cascade, Link
from edgeq.plan.fusion import Operation, fuse
from edgeq.plan.kernels import CORES, DEFAULT_CORE, Variant, variants_of
from edgeq.plan.kernels.variant import fastest_within
from edgeq.plan.layout import round_up
from edgeq.plan.rows import Cut
from edgeq.plan.state import StateLayout, with_stores_placed
from edgeq.plan.thrift import smaller_sizes, thriftiest

_WORTH_CASCADES = 1.1
"""Cascades are tried where a limit makes whole maps this much slower, as well as where none fit."""


@dataclass(frozen=True)
class Step:
    operation: Operation
    variant: Variant
    """In a cascade, this is the variant for the usual rows."""
    scratch_offset: int
    live_bytes: int
    """The bytes of the tensors that are live during this step, and its scratch."""
    link: Link | None = None
    """Its part in a cascade, if it runs a few rows at a time."""
    variants: dict[Cut, Variant] = field(default_factory=dict)
    """In a cascade, the variant for each of its cuts."""

    @property
    def call(self) -> Operation:
        """What one call of `variant` computes."""
        return self.link.cutter.part(self.link.usual)[0] if self.link else self.operation

    @property
    def scratch_bytes(self) -> int:
        return max(variant.scratch_bytes for variant in (self.variant, *self.variants.values()))

    @property
    def estimated_cycles(self) -> int:
        """The planner's estimate, for the core that it planned for."""
        return round(self.link.cycles(self.variants) if self.link else self.variant.step_cycles)

    @cached_property
    def params(self) -> bytes:
        """The packed parameters, which both the image and the report use."""
        return self.variant.params()

    @cached_property
    def weights(self) -> bytes:
        return self.variant.weights()


@dataclass(frozen=True)
class Plan:
    network: Network
    steps: tuple[Step, ...]
    """One for each operation."""
    offsets: dict[Tensor, int]
    arena_bytes: int
    cascades: tuple[Cascade, ...] = ()

    @property
    def estimated_cycles(self) -> int:
        """The planner's estimate of a whole run, at zero wait states. It needs no emulator."""
        return sum(step.estimated_cycles for step in self.steps)

    @cached_property
    def state(self) -> StateLayout:
        """The tensors that lie in the state. `offsets` has those of the arena."""
        return StateLayout.of(self.network)

    @property
    def runtime_steps(self) -> list[tuple[Step, ...]]:
        """The steps as the runtime counts them, for which a whole cascade is one."""
        later = {number for cascade in self.cascades for number in cascade.numbers[1:]}
        starts = [number for number in range(len(self.steps) + 1) if number not in later]
        return [self.steps[start:end] for start, end in itertools.pairwise(starts)]


def io_bytes(network: Network) -> tuple[int, int]:
    """The sizes of the caller's input and output."""
    return network.input.size * network.input_dtype.itemsize, network.output_offsets[-1]


def io_buffer_bytes(network: Network) -> int:
    """The firmware's one buffer for both the input and the output."""
    return round_up(max(io_bytes(network)), 4)


def assemble(
    network: Network, choices: Sequence[tuple[Operation, Variant]], cascades: Sequence[Cascade] = ()
) -> Plan:
    """The plan that runs each operation of fuse(network) with the variant given."""
    state = StateLayout.of(network).offsets
    tensors, owners = tensor_buffers([operation for operation, _ in choices], cascades, state)
    links = {i: link for cascade in cascades for i, link in enumerate(cascade.links, cascade.first)}
    cuts = {i: link.variants_like(choices[i][1]) for i, link in links.items()}
    scratch = [
        arena.Buffer(max(x.scratch_bytes for x in (variant, *cuts.get(i, {}).values())), i, i)
        for i, (_, variant) in enumerate(choices)
    ]
    buffers = [*tensors.values(), *scratch]
    offsets, size = arena.place(buffers)
    live = arena.live_bytes(buffers, len(choices))
    steps = tuple(
        Step(operation, variant, offsets[len(tensors) + i], live[i], links.get(i), cuts.get(i, {}))
        for i, (operation, variant) in enumerate(choices)
    )
    places = dict(zip(tensors, offsets, strict=False))
    return Plan(
        network, steps, {x: places[owner] for x, owner in owners.items()}, size, (*cascades,)
    )


class Planner:
    """Plans one network for one core, under any limits."""

    def __init__(self, network: Network, core: str = DEFAULT_CORE) -> None:
        self._network, self._core = network, core
        self._operations = with_stores_placed(fuse(network), network)
        self._options = [variants_of(operation, core) for operation in self._operations]
        state = StateLayout.of(network).offsets
        buffers = list(tensor_buffers(self._operations, (), state)[0].values())
        self._held = arena.live_bytes(buffers, len(self._operations))
        self._least = self._needs(self._picks(0))
        # The allowance bounds tables that gain little. It never forces a slower kernel.
        fastest = (min(x, key=lambda v: v.step_cycles).kernel for x in self._options)
        lean = [
            fastest_within((v for v in variants if v.kernel == kernel), 0)
            for variants, kernel in zip(self._options, fastest, strict=True)
        ]
        self._most = max(max(self._held) + CORES[core].costs.scratch_allowance, self._needs(lean))

    def _picks(self, budget: int) -> list[Variant]:
        pairs = zip(self._options, self._held, strict=True)
        return [fastest_within(variants, budget - held) for variants, held in pairs]

    def _needs(self, picks: Sequence[Variant]) -> int:
        return max(held + x.scratch_bytes for held, x in zip(self._held, picks, strict=True))

    def _assemble(self, picks: Sequence[Variant], cascades: Sequence[Cascade] = ()) -> Plan:
        return assemble(self._network, list(zip(self._operations, picks, strict=True)), cascades)

    def _thrifty_budget(self, most: int) -> int:
        """The budget up to `most` beyond which more memory does not pay."""
        offers = sorted(
            (max(held + variant.scratch_bytes, self._least), variant.step_cycles, number)
            for number, (variants, held) in enumerate(zip(self._options, self._held, strict=True))
            for variant in variants
        )
        cycles, totals = [math.inf] * len(self._options), {}
        for budget, offered, number in offers:
            if budget <= max(most, self._least) and offered < cycles[number]:
                cycles[number] = offered
                totals[budget] = sum(cycles)
        return thriftiest(totals)

    def _with_whole_maps(self, limit: int | None, is_thrifty: bool) -> Plan:
        budget = self._most if limit is None else min(self._most, limit)
        if is_thrifty:
            budget = self._thrifty_budget(budget)
        while True:
            budget = max(budget, self._least)
            picks = self._picks(budget)
            result = self._assemble(picks)
            if limit is None or result.arena_bytes <= limit or budget == self._least:
                return result
            # Branches left gaps between the buffers. Try again with that much less.
            budget = self._needs(picks) - (result.arena_bytes - limit)

    @cached_property
    def _search(self) -> Search:
        return Search(self._operations, self._options, self._held, self._core)

    def _with_cascades(self, limit: int) -> Plan:
        budget, is_least = limit, False
        while True:
            if not (found := self._search.fastest(budget)):
                budget, is_least = self._search.least, True
                continue
            result = self._assemble(*found)
            if result.arena_bytes <= limit or is_least:
                return result
            live = max(step.live_bytes for step in result.steps)
            budget = min(budget, live) - (result.arena_bytes - limit)

    def plan(self, limit: int | None, is_thrifty: bool = True, may_cascade: bool = True) -> Plan:
        """The fastest plan within `limit` or, if there is none, the smallest one.

        A thrifty plan leaves memory unused that would gain only a few percent.
        """
        is_thrifty &= not CORES[self._core].costs.shuffle  # a host has memory to spare
        whole = self._with_whole_maps(limit, is_thrifty)
        if limit is None or not may_cascade or self._network.has_state:
            return whole
        unlimited = sum(variant.step_cycles for variant in self._picks(self._most))
        is_squeezed = whole.estimated_cycles > _WORTH_CASCADES * unlimited and limit < self._most
        if whole.arena_bytes <= limit and not is_squeezed:
            return whole
        plans = [whole, self._with_cascades(limit)]
        if is_thrifty and plans[-1].arena_bytes <= limit:
            plans += map(self._with_cascades, smaller_sizes(plans[-1].arena_bytes))
        plans.sort(key=lambda x: (max(x.arena_bytes, limit), x.estimated_cycles))
        fitting = {x.arena_bytes: x for x in reversed(plans) if x.arena_bytes <= limit}
        if not (is_thrifty and fitting):
            return plans[0]
        return fitting[thriftiest({size: x.estimated_cycles for size, x in fitting.items()})]


def plan(network: Network, arena_limit: int | None = None, core: str = DEFAULT_CORE) -> Plan:
    """The default plan within `arena_limit` or, if there is none, the smallest one."""
    return Planner(network, core).plan(arena_limit)
