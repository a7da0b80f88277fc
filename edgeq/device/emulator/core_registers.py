"""The Cortex-M core's own registers: NVIC, system control, SysTick and the cycle counter."""

import math

from edgeq.device.emulator.cycles import CycleModel
from edgeq.device.emulator.registers import BoardFault, Registers, field
from edgeq.hardware.cores import Core

START, SIZE = 0xE000_0000, 0x1_0000

_DWT_CTRL, _DWT_CYCCNT = 0xE000_1000, 0xE000_1004
_SYSTICK_CTRL, _SYSTICK_LOAD, _SYSTICK_VAL = 0xE000_E010, 0xE000_E014, 0xE000_E018
_ISER, _ICER, _ICPR = (range(at, at + 32, 4) for at in (0xE000_E100, 0xE000_E180, 0xE000_E280))
_CPUID, _VTOR, _AIRCR, _DEMCR = 0xE000_ED00, 0xE000_ED08, 0xE000_ED0C, 0xE000_EDFC
_CPACR = 0xE000_ED88
_M7_CACHES_AND_LOCK = [0xE000_ED14, 0xE000_ED84, 0xE000_EF50, 0xE000_EF5C, 0xE000_EF60, 0xE000_1FB0]
"""CCR, CSSELR, ICIALLU, DCIMVAC, DCISW and the DWT's LAR, which are taken and have no effect."""
_SYSTICK_VECTOR = 15 * 4


class CoreRegisters(Registers):
    """The core's registers. Without a cycle model, both of its counters stand still.

    CPUID reads 0, whose implementer is no maker of chips. That is how the host knows, through any
    kind of port, that the cycles are modelled.
    """

    def __init__(self, model: CycleModel | None, core: Core) -> None:
        zeroed = [_CPUID, _VTOR, _SYSTICK_CTRL, _SYSTICK_LOAD, _SYSTICK_VAL, *_ICPR]
        if core.has_cycle_counter:
            zeroed += [_DWT_CTRL, _DWT_CYCCNT, _DEMCR, _CPACR]
        if core.name == "cortex-m7":
            zeroed += _M7_CACHES_AND_LOCK
        super().__init__(dict.fromkeys(zeroed, 0))
        self._model = model
        self._instructions_at_mark = self._stalls_at_mark = self._systick_start = 0
        self.enabled_interrupts = 0
        self.next_tick = math.inf
        """The cycle at which SysTick next interrupts."""
        self.timed_instructions: int | None = None
        """The instructions between the last two times that the firmware used a counter."""
        self.timed_stalls: int | None = None
        """The cycles that a real chip would have lost in that time, if they are modelled."""

    def _mark(self, model: CycleModel) -> None:
        self.timed_instructions = model.instructions - self._instructions_at_mark
        self._instructions_at_mark = model.instructions
        if model.stalls:
            stalls = round(model.stalls.cycles)
            self.timed_stalls, self._stalls_at_mark = stalls - self._stalls_at_mark, stalls

    def read(self, address: int) -> int:
        value = super().read(address)
        if address == _DWT_CYCCNT and self._model:
            if field(self.values[_DEMCR], 24, 1) and field(self.values[_DWT_CTRL], 0, 1):
                self._mark(self._model)
                return self._model.cycles % 2**32
        elif address == _SYSTICK_VAL and self._model and self.values[_SYSTICK_CTRL] & 1:
            return self._systick_now(self._model)
        return value

    def write(self, address: int, value: int) -> None:
        if address in _ISER:
            self.enabled_interrupts |= value << 32 * _ISER.index(address)
        elif address in _ICER:
            self.enabled_interrupts &= ~(value << 32 * _ICER.index(address))
        elif address == _AIRCR:
            raise BoardFault("the firmware asked for a reset")
        else:
            if address == _SYSTICK_CTRL and self._model:
                self._control_systick(self._model, value)
            super().write(address, 0 if address == _SYSTICK_VAL else value)

    @property
    def _period(self) -> int:
        return self.values[_SYSTICK_LOAD] + 1

    def _systick_now(self, model: CycleModel) -> int:
        return (self._systick_start - model.cycles) % self._period

    def _control_systick(self, model: CycleModel, control: int) -> None:
        """SysTick counts down from a cleared value. Its only modelled source is the core clock."""
        if self.values[_SYSTICK_CTRL] & 1:
            self.values[_SYSTICK_VAL] = self._systick_now(model)
        if control & 5 == 1:
            raise BoardFault("it runs SysTick from the reference clock, which is not modelled")
        self._mark(model)
        self._systick_start = model.cycles
        self.next_tick = model.cycles + self._period if control & 3 == 3 else math.inf

    def take_tick(self) -> int:
        """Acknowledges SysTick's interrupt, and returns the address of its vector."""
        self.next_tick += self._period
        return self.values[_VTOR] + _SYSTICK_VECTOR
