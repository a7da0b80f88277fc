"""What more RAM would gain, and what less would cost."""

from dataclasses import dataclass

from edgeq.plan.planner import Plan, Planner

_KIB = 1024


@dataclass(frozen=True)
class RamChoice:
    ram: int
    """The value for `--ram`, in bytes."""
    arena_bytes: int
    cycles: int
    """The planner's estimate."""
    has_cascades: bool
    """Whether some layers then run a few rows at a time."""


def ram_choices(planner: Planner, most: int | None) -> tuple[RamChoice, ...]:
    """The fastest plan within `most`, and then plans of ever less RAM, down to the least."""

    def choice(ram: int, plan: Plan) -> RamChoice:
        return RamChoice(ram, plan.arena_bytes, plan.estimated_cycles, bool(plan.cascades))

    fastest = planner.plan(most, is_thrifty=False)
    choices = [choice(fastest.arena_bytes, fastest)]
    while True:
        ram = _round_below(choices[-1].arena_bytes)
        plan = planner.plan(ram, is_thrifty=False)
        if plan.arena_bytes < choices[-1].arena_bytes:
            choices.append(choice(max(ram, plan.arena_bytes), plan))
        if plan.arena_bytes > ram:
            return tuple(choices)


def _round_below(size: int) -> int:
    """A power of two, of about half the size. Below a KiB no limit is worth listing."""
    half = 1 << (size * 3 // 4).bit_length() - 1
    return half if half >= _KIB else 1
