"""Runs plans on the runtime, built as for a board, under the emulator's cycle model.

One build serves any number of plans, and cycles are counted by step and by function. Every run is
checked against the reference.
"""

import bisect
import io
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm

from edgeq import reference
from edgeq.csource import RUNTIME_DIR, runtime_sources
from edgeq.device.emulator.cycles import CycleModel
from edgeq.device.emulator.machine import new_unicorn
from edgeq.firmware import link
from edgeq.hardware.board import load_board
from edgeq.network import Network
from edgeq.plan.image import Image, write_image
from edgeq.plan.kernel_list import build_flags
from edgeq.plan.planner import Plan, io_buffer_bytes, io_bytes, plan
from edgeq.toolchain import run_zig

GCC = "arm-none-eabi-gcc"
_RETURN, _RAM, _IMAGE, _REGION = 0x100, 0x2000_0000, 0x3000_0000, 0x100_0000
_ARENA = _RAM + 0x1000
"""The arena's address. The eq_model and the stack lie below it."""
_ENTRIES = ("eq_open", "eq_run")
_EMPTY = Image(bytes(256))
_DISPATCHERS = ("eq_describe", "run_step")
"""The loader calls one of these for each step, by the image's version."""
_LIST = RUNTIME_DIR / "eq_kernel_list.c"


@dataclass(frozen=True)
class Measurement:
    """The cost of one whole run."""

    cycles: int
    instructions: int


class Meter:
    """The runtime, compiled as for `board` by clang or by Arm's GCC."""

    def __init__(self, board: str = "stm32", use_gcc: bool = False) -> None:
        self.board, self._use_gcc = load_board(board), use_gcc
        self._temporary = tempfile.TemporaryDirectory(prefix="edgeq-")
        self._folder = Path(self._temporary.name)
        helpers = link.LINKER_SCRIPT.with_name("armv6m_helpers.c")
        self._objects = self._compile([*runtime_sources(), helpers])
        self._elf = self._link()
        symbols = self._elf.get_section_by_name(".symtab").iter_symbols()
        self._functions = sorted(
            (s["st_value"] & ~1, s.name) for s in symbols if s["st_info"]["type"] == "STT_FUNC"
        )

    def _compile(self, sources: list[Path], *more_flags: str) -> list[str]:
        flags = [*link.board_flags(self.board, _EMPTY, link.wanted_kernels(_EMPTY)), *more_flags]
        if self._use_gcc:
            subprocess.run([GCC, *flags, "-c", *sources], cwd=self._folder, check=True)
        else:
            link.compile_objects(flags, sources, self._folder)
        return [f"{source.stem}.o" for source in sources]

    def _link(self) -> ELFFile:
        options = ["--gc-sections", "--entry=eq_run", *(f"--undefined={e}" for e in _ENTRIES)]
        if self._use_gcc:
            core = [*self.board.core.flags, "-nostdlib"]
            command = [GCC, *core, ",".join(["-Wl", *options]), *self._objects, "-lgcc"]
            subprocess.run([*command, "-o", "elf"], cwd=self._folder, check=True)
        else:
            run_zig(["ld.lld", *options, *self._objects, "-o", "elf"], self._folder)
        return ELFFile(io.BytesIO((self._folder / "elf").read_bytes()))

    def plan(self, network: Network, arena_limit: int | None = None) -> Plan:
        """The board's plan for a network, within its RAM unless another limit is given."""
        limit = arena_limit or self.board.work_room - io_buffer_bytes(network)
        return plan(network, limit, self.board.core.name)

    def code_bytes(self, of: Plan) -> int:
        """The size of the loader that a plan needs, and of its kernels."""
        image = write_image(of)
        flags = build_flags(image.kernels, image.version)
        self._compile([_LIST], "-UEQ_KERNELS", "-UEQ_HAS_KERNEL", "-UEQ_HAS_VERSION_2", *flags)
        sections = self._link().iter_sections()
        return sum(s["sh_size"] for s in sections if s.name in (".text", ".rodata"))

    def measure(self, of: Plan) -> Measurement:
        """Counts one whole run on a sample of uniform noise."""
        core = self._new_core()
        model = CycleModel(self.board.core.name, core.mem_read)
        self._run(core, of, model.on_block)
        return Measurement(model.cycles, model.instructions)

    def profile(self, of: Plan) -> list[Counter[str]]:
        """The cycles of each of the runtime's steps, by C function."""
        core = self._new_core()
        model = CycleModel(self.board.core.name, core.mem_read)
        kernels = {address for address, name in self._functions if name in _DISPATCHERS}
        steps: list[Counter[int]] = [Counter()]

        def on_block(_core: object, address: int, size: int, _data: object) -> None:
            if address in kernels:
                steps.append(Counter())
            before = model.cycles
            model.on_block(None, address, size, None)
            steps[-1][address] += model.cycles - before

        self._run(core, of, on_block)
        return list(map(self._by_function, steps[1:]))

    def _run(self, core: unicorn.Uc, of: Plan, on_block: Callable[..., None]) -> None:
        network, image = of.network, write_image(of).data
        codes = np.random.default_rng(0).integers(0, network.input.high + 1, network.input.shape)
        sample = codes + network.input_low
        data = _ARENA + of.arena_bytes
        core.mem_write(_IMAGE, image)
        self._call(core, "eq_open", _RAM, _IMAGE, len(image))
        core.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
        core.ctl_flush_tb()
        core.mem_write(data, sample.astype(network.input_dtype).tobytes())
        self._call(core, "eq_run", _RAM, data, data, _ARENA, of.arena_bytes)
        if core.mem_read(data, io_bytes(network)[1]) != reference.run(network, sample).tobytes():
            raise RuntimeError("the outputs differ from the reference's")

    def _new_core(self) -> unicorn.Uc:
        core = new_unicorn(self.board.core)
        for start in 0, _RAM, _IMAGE:
            core.mem_map(start, _REGION)
        for segment in self._elf.iter_segments("PT_LOAD"):
            core.mem_write(segment["p_vaddr"], segment.data())
        return core

    def _call(self, core: unicorn.Uc, function: str, *arguments: int) -> None:
        stack = _ARENA - 16
        core.mem_write(stack, np.array(arguments[4:], "<u4").tobytes())
        for number, argument in enumerate(arguments[:4]):
            core.reg_write(arm.UC_ARM_REG_R0 + number, argument)
        core.reg_write(arm.UC_ARM_REG_SP, stack)
        core.reg_write(arm.UC_ARM_REG_LR, _RETURN | 1)
        core.emu_start(next(at for at, name in self._functions if name == function) | 1, _RETURN)
        if status := core.reg_read(arm.UC_ARM_REG_R0):
            raise RuntimeError(f"{function} returned the status {status}")

    def _by_function(self, by_address: Counter[int]) -> Counter[str]:
        cycles: Counter[str] = Counter()
        for address, count in by_address.items():
            owner = bisect.bisect(self._functions, address, key=lambda function: function[0]) - 1
            cycles[self._functions[owner][1]] += count
        return cycles
