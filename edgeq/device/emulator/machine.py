"""Boots the firmware in a chip's flash on Unicorn, and runs it until it sleeps."""

import ctypes
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import unicorn
from unicorn import arm_const as arm

from edgeq.device.emulator import core_registers
from edgeq.device.emulator.cycles import CycleModel
from edgeq.device.emulator.peripherals import LineSettings, Peripherals
from edgeq.device.emulator.registers import BoardFault, Registers
from edgeq.device.emulator.stalls import Stalls
from edgeq.hardware.board import Board
from edgeq.hardware.cores import Core
from edgeq.interrupts import interrupt_calls

BUSY_SECONDS = 120.0
"""Firmware that has not gone back to sleep after this long has hung."""

_TRANSLATION_BYTES = 16 << 20
"""The room for the code that Unicorn translates. Its default reserves 1 GiB for each core."""
_NOWHERE = 0xFFFF_FFFE
_EXCEPTION_FRAME = 32
_ROM_BYTES = 0x1000


def new_unicorn(core: Core) -> unicorn.Uc:
    """A bare emulated core, with no memory yet."""
    assert core.unicorn_model is not None
    # UC_MODE_MCLASS would silently force a Cortex-M33.
    emulator = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    emulator.ctl_set_cpu_model(getattr(arm, core.unicorn_model))
    emulator.ctl_set_tcg_buffer_size(_TRANSLATION_BYTES)
    return emulator


class Machine:
    """The emulated chip, from reset to power-off. Its RAM and registers end with it."""

    def __init__(self, board: Board, chip: Peripherals, timed: bool, estimated: bool) -> None:
        """`timed` adds the cycle model, which makes the emulation several times slower.
        `estimated` adds the stalls of a real chip to that, and makes it slower again."""
        family, self._chip = board.family, chip
        self._core = new_unicorn(board.core)
        self._stored: tuple[int, bytes] | None = None
        self._fault: BaseException | None = None
        self._map_flash()
        self._map_rom()
        stage = chip.boot_stage()
        ram_bytes = chip.chip.ram_kib * 1024
        self._core.mem_map(family.ram_start, ram_bytes)
        self._core.mem_write(family.ram_start, b"\xa5" * ram_bytes)  # real RAM is not zeroed either

        has_dwt = board.core.has_cycle_counter
        self._model = CycleModel(board.core.name, self._core.mem_read) if timed else None
        self._interrupted_at: int | None = None
        self.registers = core_registers.CoreRegisters(self._model, board.core)
        if self._model:
            hook = self._model.on_block if has_dwt else self._on_block_with_systick
            self._core.hook_add(unicorn.UC_HOOK_BLOCK, hook)
        self._map(self.registers, core_registers.START, core_registers.SIZE)
        for start, size in chip.REGIONS:
            self._map(chip, start, size)

        stack_top, self._pc = struct.unpack_from("<2I", chip.flash.data)
        if stage:
            self._core.mem_write(*stage)
            stack_top = self._pc = stage[0]
        self._core.reg_write(arm.UC_ARM_REG_SP, stack_top)
        self._run_until_asleep()
        chip.check_started()
        if self._model and estimated and (timing := chip.flash_timing()):
            stalls = self._model.stalls = Stalls(timing, chip.flash.start, len(chip.flash.data))
            end = chip.flash.start + len(chip.flash.data) - 1
            self._core.hook_add(
                unicorn.UC_HOOK_MEM_READ, stalls.on_read, None, chip.flash.start, end
            )
            self._core.ctl_flush_tb()

    def power_off(self) -> None:
        """Frees the core now. Unicorn's callbacks form reference cycles, so it would otherwise
        wait for a full garbage collection, and its binding has no public way to close it."""
        if close := getattr(self._core, "_Uc__finalizer", None):
            close()

    def _map_flash(self) -> None:
        """The core reads the flash's own bytes. Its stores go to the flash controller."""
        flash = self._chip.flash
        self._flash_view = (ctypes.c_char * len(flash.data)).from_buffer(flash.data)
        access = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
        self._core.mem_map_ptr(
            flash.start, len(flash.data), access, ctypes.addressof(self._flash_view)
        )
        self._core.hook_add(unicorn.UC_HOOK_MEM_WRITE_PROT, self._on_flash_store)

    def _map_rom(self) -> None:
        if (rom := self._chip.rom) is None:
            return

        def on_call(core: Any, address: int, _size: int, _data: object) -> None:
            arguments = [core.reg_read(arm.UC_ARM_REG_R0 + number) for number in range(4)]
            try:
                core.reg_write(arm.UC_ARM_REG_R0, rom.call(address, arguments, core.mem_read))
            except BoardFault as fault:
                self._abort(fault)

        self._core.mem_map(0, _ROM_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._core.mem_write(0, rom.contents)
        self._core.hook_add(unicorn.UC_HOOK_CODE, on_call, None, 0, _ROM_BYTES - 1)

    def _on_flash_store(
        self, _core: Any, _kind: int, address: int, size: int, value: int, _data: object
    ) -> bool:
        """Unicorn carries the store out afterwards, whatever the controller made of it. So the
        bytes as they should be are kept, and put back before anything can look at them."""
        self._undo_store()
        try:
            self._chip.write_flash(address, size, value)
        except BoardFault as fault:
            self._abort(fault)
        offset = address - self._chip.flash.start
        self._stored = offset, bytes(self._chip.flash.data[offset : offset + size])
        return True

    def _undo_store(self) -> None:
        if self._stored:
            (offset, data), self._stored = self._stored, None
            self._chip.flash.data[offset : offset + len(data)] = data

    def _map(self, registers: Registers, start: int, size: int) -> None:
        def read(_core: Any, offset: int, _size: int, _data: object) -> int:
            self._undo_store()
            try:
                return registers.read(start + offset)
            except BoardFault as fault:
                self._abort(fault)
                return 0

        def write(_core: Any, offset: int, _size: int, value: int, _data: object) -> None:
            self._undo_store()
            registers.write(start + offset, value)

        self._core.mmio_map(start, size, read, None, write, None)

    def exchange(self, data: bytes, line: LineSettings | None) -> bytes:
        """Sends `data` to the board's UART, and returns what it has sent when it next sleeps."""
        self._chip.receive(data, line)
        if self._chip.raised_interrupts & self.registers.enabled_interrupts:
            self._run_until_asleep()
        if self._chip.rom:
            self._chip.rom.check_finished()
        sent = bytes(self._chip.sent)
        self._chip.sent.clear()
        return sent

    def _on_block_with_systick(self, core: Any, address: int, size: int, data: object) -> None:
        assert self._model is not None
        if self._model.cycles < self.registers.next_tick:
            self._model.on_block(core, address, size, data)
        else:
            self._interrupted_at = address
            core.emu_stop()

    def _run_systick_handler(self) -> None:
        """Calls the handler so that it returns to the start of flash, and restores the core."""
        core, back = self._core, self._chip.flash.start
        handler = int.from_bytes(core.mem_read(self.registers.take_tick(), 4), "little")
        saved = core.context_save()
        core.reg_write(arm.UC_ARM_REG_SP, core.reg_read(arm.UC_ARM_REG_SP) - _EXCEPTION_FRAME)
        core.reg_write(arm.UC_ARM_REG_LR, back | 1)
        core.emu_start(handler, back)
        core.context_restore(saved)

    def _abort(self, reason: BaseException) -> None:
        """Stops the core. An exception cannot pass through Unicorn, so it is raised afterwards."""
        self._fault = self._fault or reason
        self._core.emu_stop()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Lets a hang, or Ctrl-C, stop the core."""
        hung = BoardFault(f"it was still busy after {BUSY_SECONDS:g} s")
        watchdog = threading.Timer(BUSY_SECONDS, self._abort, [hung])
        watchdog.daemon = True
        try:
            with interrupt_calls(lambda: self._abort(KeyboardInterrupt())):
                watchdog.start()
                yield
        finally:
            watchdog.cancel()
            self._undo_store()
        if self._fault:
            raise self._fault

    def _run_until_asleep(self) -> None:
        """Runs the core until it reaches a WFI instruction, at which Unicorn returns."""
        with self._watched():
            try:
                self._core.emu_start(self._pc | 1, _NOWHERE)
                while (resume := self._interrupted_at) is not None and not self._fault:
                    self._interrupted_at = None
                    self._run_systick_handler()
                    self._core.emu_start(resume | 1, _NOWHERE)
            except unicorn.UcError as error:
                place = self._core.reg_read(arm.UC_ARM_REG_PC)
                self._abort(BoardFault(f"{error} near {place:#010x}"))
        self._pc = self._core.reg_read(arm.UC_ARM_REG_PC)
