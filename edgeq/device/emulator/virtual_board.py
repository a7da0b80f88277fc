"""A whole emulated board: its flash, and whatever is running since the last reset."""

import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Self

from edgeq.device.emulator.bootloader import RomBootloader
from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.machine import Machine
from edgeq.device.emulator.nrf52 import Nrf52
from edgeq.device.emulator.peripherals import LineSettings, Peripherals
from edgeq.device.emulator.registers import BoardFault
from edgeq.device.emulator.rp2040 import Rp2040
from edgeq.device.emulator.rp2350 import Rp2350
from edgeq.device.emulator.stm32f4 import Stm32f4
from edgeq.device.emulator.stm32h7 import Stm32h7
from edgeq.device.emulator.stm32l4 import Stm32l4, Stm32l4Plus
from edgeq.device.emulator.virtual_drive import VirtualDrive
from edgeq.errors import EdgeqError
from edgeq.hardware.board import Board

PERIPHERALS: dict[str, type[Peripherals]] = {
    "stm32f4": Stm32f4,
    "stm32l4": Stm32l4,
    "stm32l4plus": Stm32l4Plus,
    "stm32h7": Stm32h7,
    "nrf52": Nrf52,
    "rp2040": Rp2040,
    "rp2350": Rp2350,
}
"""The model of each family's registers, by the family's name."""


class VirtualBoard:
    """The VirtualDevice of a board with a microcontroller."""

    def __init__(
        self, board: Board, firmware: bytes = b"", timed: bool = False, estimated: bool = False
    ) -> None:
        """A board that holds `firmware` and is switched off. The cable is on its first console."""
        self.board, self.chip, self.cable = board, board.all_chips[0], board.cable_pins
        self.flash = FlashMemory(board)
        self.flash.load(firmware)
        self.peripherals: Peripherals | None = None
        """The chip's registers since the firmware last started."""
        self._timed, self._estimated = timed, estimated
        self._running: Machine | RomBootloader | None = None
        self._power_off: Callable[[], object] | None = None

    @classmethod
    def running(
        cls, board: Board, firmware: bytes, timed: bool = False, estimated: bool = False
    ) -> Self:
        """A board that has started `firmware`."""
        virtual = cls(board, firmware, timed, estimated)
        virtual.reset()
        return virtual

    def _stop(self) -> None:
        if self._power_off:
            self._power_off()
        self._running = self._power_off = None

    def reset(self) -> None:
        """Starts the firmware. A blank chip does nothing."""
        self._stop()
        if self.cable not in self.board.console_pins.values():  # it was moved for the bootloader
            self.cable = self.board.cable_pins
        if not self.flash.is_erased(0, 8):
            family = PERIPHERALS[self.board.family.name]
            self.peripherals = family(self.chip, self.flash, self.cable)
            self._running = Machine(self.board, self.peripherals, self._timed, self._estimated)
            self._power_off = weakref.finalize(self, self._running.power_off)

    def start_bootloader(self, move_cable: bool = True) -> None:
        """Resets the chip with BOOT0 high. `move_cable` first puts the cable on the ROM's pins."""
        if self.chip.rom is None:
            raise EdgeqError(f"{self.board.name} has no serial bootloader. Flash it by its drive.")
        self._stop()
        if move_cable and self.cable not in self.chip.rom.pins:
            self.cable = self.board.rom_pins[0]
        self._running = RomBootloader(self.chip, self.flash, self.cable)

    def drive(self, folder: Path) -> VirtualDrive | None:
        return VirtualDrive(self, folder) if self.board.drive_ids else None

    def exchange(self, data: bytes, line: LineSettings | None) -> bytes:
        """Sends `data` down the cable, and returns the answer. A fault stops the board."""
        running = self._running
        try:
            answer = running.exchange(data, line) if running else b""
        except BoardFault:
            self._stop()
            raise
        if isinstance(running, RomBootloader) and running.has_jumped:
            self.reset()
        return answer

    @property
    def timed_instructions(self) -> int | None:
        """The instructions of the last stretch that the firmware timed."""
        running = self._running
        return running.registers.timed_instructions if isinstance(running, Machine) else None

    @property
    def timed_stalls(self) -> int | None:
        """The cycles that a real chip would have lost in that stretch, if they are modelled."""
        running = self._running
        return running.registers.timed_stalls if isinstance(running, Machine) else None
