"""Models of Cortex-M4 and Cortex-M0+ cycles, from Arm's instruction timings.

`cycles` has no wait states. docs/performance.md lists the rules.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

import capstone
from capstone import arm_const as arm

from edgeq.device.emulator.stalls import Stalls
from edgeq.hardware.cores import CORES, CycleTable

_MULTIPLE = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")
_SLOW = {"sdiv": 7, "udiv": 7, "vdiv": 14, "vmla": 3, "vmls": 3}
_WRITE_NOTHING = ("cmp", "cmn", "tst", "teq", "cb", "bx", "blx")


def _address_registers(instruction: Any) -> set[int]:
    name, operands = instruction.mnemonic, instruction.operands
    if name.startswith(("push", "pop", "vpush", "vpop")):
        return set()
    if name.startswith(_MULTIPLE):
        return {operands[0].reg}
    memory = [operand.mem for operand in operands if operand.type == arm.ARM_OP_MEM]
    return {register for place in memory for register in (place.base, place.index) if register}


def _cortex_m4(instructions: Iterable[Any]) -> int:
    cycles = 0
    loaded = computed = None  # the register that the last instruction loaded, or computed
    for instruction in instructions:
        name, operands = instruction.mnemonic, instruction.operands
        address = _address_registers(instruction)
        target = operands[0].reg if operands and operands[0].type == arm.ARM_OP_REG else None
        cycles += computed in address
        follows_load = loaded is not None and loaded not in address
        loaded = computed = None
        if name.startswith(_MULTIPLE):
            cycles += 1 + len(operands) - len(address)
        elif name.startswith(("ldrd", "strd")):
            cycles += 3
        elif name.startswith(("ldr", "vldr")):
            cycles += 1 if follows_load else 2
            loaded = target
        elif name.startswith(("str", "vstr")):
            cycles += 2 if operands[1].mem.index else 1
        else:
            cycles += _SLOW.get(name[:4], 1)
            computed = None if name.startswith(_WRITE_NOTHING) else target
    return cycles


def _cortex_m0plus(instructions: Iterable[Any]) -> int:
    cycles = 0
    for instruction in instructions:
        name = instruction.mnemonic
        if name.startswith(_MULTIPLE):
            returns = name == "pop" and instruction.operands[-1].reg == arm.ARM_REG_PC
            cycles += 1 + len(instruction.operands) - len(_address_registers(instruction)) + returns
        elif name.startswith(("ldr", "str")) or name == "bl":
            cycles += 2
        else:
            cycles += 3 if name in ("dmb", "dsb", "isb", "mrs", "msr") else 1
    return cycles


def _m4_fetch_stalls(code: Sequence[Any]) -> tuple[int, int]:
    """What a block loses to the pipeline's fetch beyond Arm's table, and what a branch to it adds.

    A wide instruction off a word's boundary costs a cycle as a branch's target, and so does a run
    of three or more. A load into the PC never overlaps another, and takes 5 cycles.
    """
    is_astride = [x.size == 4 and x.address % 4 == 2 for x in code]
    stalls = sum(astride and len(list(run)) >= 3 for astride, run in groupby(is_astride))
    if code and code[-1].mnemonic.startswith("ldr") and code[-1].operands[0].reg == arm.ARM_REG_PC:
        stalls += max(3 - (_cortex_m4(code) - _cortex_m4(code[:-1])), 0)
    return stalls, is_astride[:1].count(True)


_TABLES: dict[CycleTable | None, tuple[Callable[[Sequence[Any]], int], int]] = {
    CycleTable.CORTEX_M4: (_cortex_m4, 2),
    CycleTable.CORTEX_M0PLUS: (_cortex_m0plus, 1),
    None: (len, 0),
}
"""Each table gives the cycles of code that runs straight through, and what a taken branch adds."""


_BlockCost = tuple[int, int, int, int, bool]
"""Instructions, cycles, stalls, stalls after a branch, and whether a load may be conditional."""


class CycleModel:
    """Adds up the blocks of code that the core runs. The code must not change."""

    def __init__(self, core: str, read: Callable[[int, int], bytes]) -> None:
        """On a core without a cycle table, each instruction counts as one cycle. `read` takes an
        address and a size."""
        self._table = CORES[core].cycle_table
        self._straight_line, self._taken_branch = _TABLES[self._table]
        self.cycles = self.instructions = 0
        self.stalls: Stalls | None = None
        """If this is set, it is given what a real chip takes beyond `cycles`."""
        self._read = read
        self._costs: dict[tuple[int, int], _BlockCost] = {}
        self._next_address = 0
        mode = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS
        self._decoder = capstone.Cs(
            capstone.CS_ARCH_ARM, mode | (0 if self._table else capstone.CS_MODE_V8)
        )
        self._decoder.detail = True

    def _cost(self, address: int, size: int) -> _BlockCost:
        code = list(self._decoder.disasm(bytes(self._read(address, size)), address))
        stalls = _m4_fetch_stalls(code) if self._table is CycleTable.CORTEX_M4 else (0, 0)
        has_it_load = any(
            x.cc != arm.ARM_CC_AL and x.mnemonic.startswith(("ld", "vld", "tb")) for x in code
        )
        has_it_load |= any(x.id == arm.ARM_INS_IT for x in code[-4:])  # it may reach the next block
        return len(code), self._straight_line(code), *stalls, has_it_load

    def on_block(self, _core: object, address: int, size: int, _data: object) -> None:
        try:
            instructions, cycles, stalls, entry_stalls, has_it_load = self._costs[address, size]
        except KeyError:
            cost = self._costs[address, size] = self._cost(address, size)
            instructions, cycles, stalls, entry_stalls, has_it_load = cost
        is_branch = address != self._next_address
        self.instructions += instructions
        self.cycles += cycles + self._taken_branch if is_branch else cycles
        self._next_address = address + size
        if self.stalls:
            self.stalls.cycles += stalls + entry_stalls if is_branch else stalls
            self.stalls.on_block(address, size, cycles, has_it_load)
