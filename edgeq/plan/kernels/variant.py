"""One way to run an operation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

_CALL_CYCLES = 60
"""What calling a step adds to its kernel's own estimate."""


@dataclass(frozen=True)
class Kn2row:
    """The buffers of the table kn2row kernel, for one column block."""

    col_block: int = 0
    table_bytes: int = 0
    accumulator_bytes: int = 0


@dataclass(frozen=True)
class Variant:
    """A kernel and its settings. Scratch size, packing and the report all follow from it."""

    kernel: str
    """The kernel's name in eq_params.h, in lower case."""
    params: Callable[[], bytes]
    """Packs the step's parameters. Only the chosen variant is ever packed."""
    cycles: float
    """The estimate of its main work, which ranks one operation's variants."""
    other_cycles: float = 0
    """What makes that an estimate of the whole step: setting up, finishing and corrections."""
    scratch_bytes: int = 0
    weights: Callable[[], bytes] = bytes
    """Packs its weights. They are stored apart, so that plans for several shapes share them."""
    weight_bits: int = 0
    weight_bytes: int = 0
    kn2row: Kn2row = Kn2row()
    settings: dict[str, int] = field(default_factory=dict)
    """With `kernel`, the settings tell it from the other variants of its operation."""
    caller: str = ""
    """The kernel that the step names, if that is another one, which calls `kernel`."""

    @property
    def step_cycles(self) -> float:
        """The estimate of one whole call."""
        return _CALL_CYCLES + self.cycles + self.other_cycles


def fastest_within(variants: Iterable[Variant], room: int) -> Variant:
    """The fastest variant whose scratch fits `room`, or else the one that comes closest."""
    return min(
        variants, key=lambda v: (max(v.scratch_bytes - room, 0), v.step_cycles, v.scratch_bytes)
    )


_WORTHWHILE = 0.99
_RUNNERS_UP = 3


def worth_offering(variants: Iterable[Variant]) -> list[Variant]:
    """Each variant that gains at least 1% over those with less scratch, and for a tuner to try,
    the few that come closest behind the fastest."""
    kept: list[Variant] = []
    others: list[Variant] = []
    for variant in sorted(variants, key=lambda v: (v.scratch_bytes, v.cycles)):
        gains = not kept or variant.cycles < _WORTHWHILE * kept[-1].cycles
        (kept if gains else others).append(variant)
    behind = [variant for variant in others if variant.cycles > kept[-1].cycles]
    return kept + sorted(behind, key=lambda v: v.cycles)[:_RUNNERS_UP]
