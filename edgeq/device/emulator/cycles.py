"""Models of Cortex-M4 and Cortex-M0+ cycles, from Arm's instruction timings.

Memory has no wait states. docs/performance.md lists the rules.
"""

from collections.abc import Callable, Iterable
from typing import Any

import capstone
from capstone import arm_const as arm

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


_TABLES = {CycleTable.CORTEX_M4: (_cortex_m4, 2), CycleTable.CORTEX_M0PLUS: (_cortex_m0plus, 1)}
"""Each table gives the cycles of code that runs straight through, and what a taken branch adds."""


class CycleModel:
    """Adds up the blocks of code that the core runs. The code must not change."""

    def __init__(self, core: str, read: Callable[[int, int], bytes]) -> None:
        """`core` names a core that has a cycle table. `read` takes an address and a size."""
        table = CORES[core].cycle_table
        assert table is not None
        self._straight_line, self._taken_branch = _TABLES[table]
        self.cycles = self.instructions = 0
        self._read = read
        self._costs: dict[tuple[int, int], tuple[int, int]] = {}
        self._next_address = 0
        mode = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS
        self._decoder = capstone.Cs(capstone.CS_ARCH_ARM, mode)
        self._decoder.detail = True

    def on_block(self, _core: object, address: int, size: int, _data: object) -> None:
        try:
            instructions, cycles = self._costs[address, size]
        except KeyError:
            code = list(self._decoder.disasm(bytes(self._read(address, size)), address))
            instructions, cycles = self._costs[address, size] = len(code), self._straight_line(code)
        self.instructions += instructions
        self.cycles += cycles if address == self._next_address else cycles + self._taken_branch
        self._next_address = address + size
