"""The cycles that a real chip loses to its flash. docs/boards.md lists the rules."""

from dataclasses import dataclass
from typing import Any

from unicorn.arm_const import UC_ARM_REG_CPSR

_IT_STATE = 0x0600_FC00


class Cache:
    """Which lines a cache holds. It drops the least recently used."""

    def __init__(self, sets: int, ways: int) -> None:
        self._ways = ways
        self._sets: list[dict[int, bool]] = [{} for _ in range(sets)]

    def misses(self, line: int) -> bool:
        held = self._sets[line % len(self._sets)]
        was_held = held.pop(line, False)
        held[line] = True
        if len(held) > self._ways:
            del held[next(iter(held))]
        return not was_held


@dataclass(frozen=True)
class FlashTiming:
    line_bytes: int
    wait: int
    """The cycles that a line which is not in the cache costs."""
    code: Cache
    data: Cache
    prefetches: bool
    """Whether the next line of code is read while one runs."""


class Stalls:
    """Adds up the waits for code and for data."""

    def __init__(self, timing: FlashTiming, start: int, size: int) -> None:
        self.cycles = 0.0
        self._timing, self._flash = timing, range(start, start + size)
        self._line = 0
        self._may_be_in_it = self._had_it_load = False

    def on_block(self, address: int, size: int, cycles: int, has_it_load: bool) -> None:
        """`cycles` is what the block takes without waiting, which a prefetch can use."""
        self._may_be_in_it, self._had_it_load = has_it_load or self._had_it_load, has_it_load
        if address not in self._flash:
            return
        timing, last = self._timing, self._line
        for line in range(
            address // timing.line_bytes, (address + size - 1) // timing.line_bytes + 1
        ):
            if line != last and timing.code.misses(line):
                if timing.prefetches and line == last + 1:
                    hidden = cycles * timing.line_bytes / size - 1
                    self.cycles += max(timing.wait - hidden, 0)
                else:
                    self.cycles += timing.wait
            last = line
        self._line = last

    def on_read(self, core: Any, _kind: int, address: int, *_: object) -> None:
        # To call this inside an IT block, Unicorn stores that block's state, and leaves it there.
        if self._may_be_in_it:
            core.reg_write(UC_ARM_REG_CPSR, core.reg_read(UC_ARM_REG_CPSR) & ~_IT_STATE)
        timing = self._timing
        if timing.data.misses(address // timing.line_bytes):
            self.cycles += timing.wait
