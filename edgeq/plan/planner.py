"""Chooses a kernel for every operation, and a place in the arena for every buffer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from edgeq.network import Network, Tensor
from edgeq.plan import arena
from edgeq.plan.fusion import Operation, fuse
from edgeq.plan.kernels import CORES, DEFAULT_CORE, Variant, variants_of
from edgeq.plan.layout import qwords, round_up

_CALL_CYCLES = 60
"""What calling a step adds to its kernel's own estimate."""


@dataclass(frozen=True)
class Step:
    operation: Operation
    variant: Variant
    scratch_offset: int
    live_bytes: int
    """The bytes of the tensors that are live during this step, and its scratch."""

    @property
    def estimated_cycles(self) -> int:
        """The planner's estimate, for the core that it planned for."""
        return round(_CALL_CYCLES + self.variant.cycles + self.variant.other_cycles)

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
    offsets: dict[Tensor, int]
    arena_bytes: int

    @property
    def estimated_cycles(self) -> int:
        """The planner's estimate of a whole run, at zero wait states. It needs no emulator."""
        return sum(step.estimated_cycles for step in self.steps)


def io_bytes(network: Network) -> tuple[int, int]:
    """The sizes of the caller's input and output."""
    return network.input.size * network.input_dtype.itemsize, network.output_offsets[-1]


def io_buffer_bytes(network: Network) -> int:
    """The firmware's one buffer for both the input and the output."""
    return round_up(max(io_bytes(network)), 4)


def _tensor_buffers(operations: Sequence[Operation]) -> dict[Tensor, arena.Buffer]:
    first: dict[Tensor, int] = {}
    last: dict[Tensor, int] = {}
    for step, operation in enumerate(operations):
        for tensor in *operation.inputs, operation.output:
            first.setdefault(tensor, step)
            last[tensor] = step
    return {t: arena.Buffer(4 * qwords(t), first[t], last[t]) for t in first}


def assemble(network: Network, choices: Sequence[tuple[Operation, Variant]]) -> Plan:
    """The plan that runs each operation of fuse(network) with the variant given."""
    tensors = _tensor_buffers([operation for operation, _ in choices])
    scratch = [arena.Buffer(variant.scratch_bytes, i, i) for i, (_, variant) in enumerate(choices)]
    buffers = [*tensors.values(), *scratch]
    offsets, size = arena.place(buffers)
    live = arena.live_bytes(buffers, len(choices))
    steps = tuple(
        Step(operation, variant, offsets[len(tensors) + i], live[i])
        for i, (operation, variant) in enumerate(choices)
    )
    return Plan(network, steps, dict(zip(tensors, offsets, strict=False)), size)


def _fastest_within(variants: Sequence[Variant], room: int) -> Variant:
    """The fastest variant whose scratch fits `room`, or else the one that comes closest."""
    return min(variants, key=lambda v: (max(v.scratch_bytes - room, 0), v.cycles, v.scratch_bytes))


def plan(network: Network, arena_limit: int | None = None, core: str = DEFAULT_CORE) -> Plan:
    """The fastest plan within `arena_limit` or, if there is none, the smallest one."""
    operations = fuse(network)
    options = [variants_of(operation, core) for operation in operations]
    live = arena.live_bytes(list(_tensor_buffers(operations).values()), len(operations))

    def needs(pick: Sequence[Variant]) -> int:
        return max(held + variant.scratch_bytes for held, variant in zip(live, pick, strict=True))

    # Memory is saved by smaller tables, but never by a slower kernel unless the limit demands it.
    fastest = [min(variants, key=lambda v: v.cycles).kernel for variants in options]
    lean = [
        _fastest_within([v for v in variants if v.kernel == kernel], 0)
        for variants, kernel in zip(options, fastest, strict=True)
    ]
    budget = max(max(live) + CORES[core].costs.scratch_allowance, needs(lean))
    budget = budget if arena_limit is None else min(budget, arena_limit)
    least = needs([_fastest_within(variants, 0) for variants in options])
    while True:
        budget = max(budget, least)
        chosen = [_fastest_within(v, budget - held) for v, held in zip(options, live, strict=True)]
        result = assemble(network, list(zip(operations, chosen, strict=True)))
        if arena_limit is None or result.arena_bytes <= arena_limit or budget == least:
            return result
        # Branches left gaps between the buffers. Try again with that much less.
        budget = needs(chosen) - (result.arena_bytes - arena_limit)
