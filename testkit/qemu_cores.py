"""Builds C for the cores with vectors, and for a Cortex-M4 to compare, and runs it on QEMU."""

import struct
from dataclasses import dataclass

import numpy as np

from edgeq import reference
from edgeq.csource import RUNTIME_DIR, runtime_sources
from edgeq.toolchain import C_FLAGS, zig_folder
from testkit.compilers import compile_into
from testkit.programs import ROOT, call, check_call, require

_RAM_BYTES = 2**24


@dataclass(frozen=True)
class Machine:
    triple: str
    flags: tuple
    board: str | None = None
    """A board of qemu-system-arm, or None for qemu-aarch64."""
    ram: int = 0
    clock_mhz: int = 0


_THUMB = "-mthumb", "-mfloat-abi=hard"
MACHINES = {
    "cortex-m4": Machine(
        "arm-none-eabi", (*_THUMB, "-mcpu=cortex-m4"), "mps2-an386", 0x21000000, 25
    ),
    "cortex-m55": Machine(
        "arm-none-eabi", (*_THUMB, "-mcpu=cortex-m55"), "mps3-an547", 0x60000000, 32
    ),
    "aarch64": Machine("aarch64-linux-gnu", ("-fno-stack-protector",)),
}


def _compiler(name, machine):
    if name == "gcc":
        return [require(f"{machine.triple}-gcc"), *machine.flags]
    headers = ["-nostdinc", "-isystem", zig_folder() / "lib/include"]
    enums = ["-fshort-enums"] if machine.board else []  # Arm's linker library has short enums
    return [
        zig_folder() / "zig",
        "clang",
        f"--target={machine.triple}",
        *machine.flags,
        *headers,
        *enums,
    ]


class Program:
    """`sources` have a main(). It runs in `folder`."""

    def __init__(self, core, compiler, folder, sources, options):
        self._machine = machine = MACHINES[core]
        self.folder, self.elf = folder, folder / "program"
        defines = f"-DCLOCK_MHZ={machine.clock_mhz}", f"-DSTACK_TOP={machine.ram + _RAM_BYTES}"
        command = [*_compiler(compiler, machine), *C_FLAGS, *defines, *options]
        objects = compile_into(folder / "objects", command, [*sources, ROOT / "testkit/c/qemu.c"])
        places = f"-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata={machine.ram:#x}"
        linking = [
            "-nostdlib",
            "-static",
            "-Wl,-e,start,-z,noexecstack",
            *([places] if machine.board else []),
        ]
        check_call(*_compiler("gcc", machine), *linking, *objects, "-lgcc", "-o", self.elf)

    def run(self):
        """The result of main(), or 255 after a fault."""
        if board := self._machine.board:
            command = [require("qemu-system-arm"), "-M", board, "-nodefaults", "-display", "none"]
            command += ["-semihosting", "-icount", "shift=0", "-kernel"]
        else:
            command = [require("qemu-aarch64")]
        return call(*command, self.elf, cwd=self.folder, timeout=600).returncode


def case_runner(core, compiler, folder, *options):
    sources = [*runtime_sources(), ROOT / "testkit/c/run_cases.c"]
    lenient = ["-Wno-overlength-strings"]  # for the assembly, as in an export
    return Program(core, compiler, folder, sources, [f"-I{RUNTIME_DIR}", *lenient, *options])


def _block(data):
    return struct.pack("<I", len(data)) + data + bytes(-len(data) % 4)


def check_cases(program, cases):
    """Every output must equal the reference's. Returns each sample's instructions, by step."""
    runs = [(case, image, x) for case in cases for image in [case.image.data] for x in case.samples]
    (program.folder / "in").write_bytes(
        b"".join(
            _block(image) + _block(sample.astype(case.plan.network.input_dtype).tobytes())
            for case, image, sample in runs
        )
    )
    status = program.run()
    assert status == 0, f"testkit/c/run_cases.c gave {status}"
    counts = []
    with (program.folder / "out").open("rb") as results:
        for case, _, sample in runs:
            counts.append(np.frombuffer(results.read(4 * len(case.plan.steps)), "<u4"))
            expected = reference.run(case.plan.network, sample).tobytes()
            variants = [(step.variant.kernel, step.variant.settings) for step in case.plan.steps]
            assert results.read(len(expected)) == expected, variants
    return counts
