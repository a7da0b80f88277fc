"""Builds C with GCC and clang for several targets, and runs it here or on an emulated core."""

import io
from dataclasses import dataclass

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const, riscv_const

from edgeq.toolchain import zig_folder
from testkit.programs import ROOT, call, check_call, require

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
_FLASH, _RAM, _SIZE = 0x0800_0000, 0x2000_0000, 0x80_0000
STACK_TOP = _RAM + _SIZE


@dataclass(frozen=True)
class Core:
    triple: str
    flags: tuple
    model: int
    needs_alignment: bool = False


def _arm(cpu, model, *flags, needs_alignment=False):
    return Core("arm-none-eabi", ("-mthumb", f"-mcpu={cpu}", *flags), model, needs_alignment)


_HARD = "-mfloat-abi=hard"
CORES = {
    "cortex-m0plus": _arm("cortex-m0plus", arm_const.UC_CPU_ARM_CORTEX_M0, needs_alignment=True),
    "cortex-m4": _arm("cortex-m4", arm_const.UC_CPU_ARM_CORTEX_M4, _HARD, "-mfpu=fpv4-sp-d16"),
    "cortex-m7": _arm("cortex-m7", arm_const.UC_CPU_ARM_CORTEX_M7, _HARD, "-mfpu=fpv5-d16"),
    "cortex-m33": _arm("cortex-m33", arm_const.UC_CPU_ARM_CORTEX_M33, "-mfloat-abi=soft"),
    "rv32imc": Core(
        "riscv64-unknown-elf",
        ("-march=rv32imc", "-mabi=ilp32"),
        riscv_const.UC_CPU_RISCV32_SIFIVE_E31,
        needs_alignment=True,
    ),
}


def gcc_for(target, language="gcc"):
    """The start of a command."""
    if target == "host":
        return [require(language)]
    return [require(f"{CORES[target].triple}-{language}"), *CORES[target].flags, "-ffreestanding"]


def clang_for(target):
    clang = [zig_folder() / "zig", "clang"]
    if target == "host":
        return [*clang, "-fPIC", "-isystem", zig_folder() / "lib/include"]
    triple = CORES[target].triple.replace("riscv64", "riscv32")
    headers = ["-ffreestanding", "-nostdinc", "-isystem", zig_folder() / "lib/include"]
    # Arm's linker library has short enums.
    enums = ["-fshort-enums"] if triple.startswith("arm") else []
    return [*clang, f"--target={triple}", *CORES[target].flags, *headers, *enums]


COMPILERS = {"gcc": gcc_for, "clang": clang_for}


def compile_into(folder, command, sources):
    folder.mkdir()
    check_call(*command, *WARNINGS, "-c", *sources, cwd=folder)
    return sorted(folder.glob("*.o"))


def link(target, objects, folder, *options):
    """A core gets no C library, only its compiler's arithmetic."""
    program = folder / "program"
    if target != "host":
        script = ROOT / "testkit/c/emulated.ld"
        options = *options, "-nostdlib", "-T", script, "-Wl,-z,noexecstack", "-lgcc"
    check_call(*gcc_for(target), *objects, *options, "-o", program)
    return program


def elf_of(path):
    return ELFFile(io.BytesIO(path.read_bytes()))


def symbols_of(path):
    return [x for x in elf_of(path).get_section_by_name(".symtab").iter_symbols() if x.name]


def in_flash(program):
    """The program's sections that have contents."""
    return [x for x in elf_of(program).iter_sections("SHT_PROGBITS") if x["sh_addr"]]


def forbid_unaligned_access(machine):
    def check(machine, access, address, size, value, data):
        assert address % size == 0, f"an unaligned access of {size} bytes at {address:#x}"

    machine.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, check)


def run(target, program, prepare=None):
    """The result of main(). `prepare` is given the emulated core before it starts."""
    if target == "host":
        return call(program).returncode
    core, elf = CORES[target], elf_of(program)
    is_arm = core.triple.startswith("arm")
    if is_arm:
        machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        registers = [vars(arm_const)[f"UC_ARM_REG_{x}"] for x in ("SP", "LR", "R0", "PC")]
    else:
        machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        registers = [vars(riscv_const)[f"UC_RISCV_REG_{x}"] for x in ("SP", "RA", "A0", "PC")]
    stack, back, result, counter = registers
    machine.ctl_set_cpu_model(core.model)
    machine.mem_map(_FLASH, _SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
    machine.mem_map(_RAM, _SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
    for section in in_flash(program):
        machine.mem_write(section["sh_addr"], section.data())
    if prepare:
        prepare(machine)
    end = _FLASH + _SIZE - 4
    machine.reg_write(stack, STACK_TOP)
    machine.reg_write(back, end | is_arm)
    machine.emu_start(elf["e_entry"], end)
    assert machine.reg_read(counter) == end, "the program stopped before main() returned"
    return machine.reg_read(result)
