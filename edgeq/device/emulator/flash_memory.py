"""A chip's flash, which keeps its contents while the emulated board is off."""

from edgeq.device.emulator.registers import BoardFault
from edgeq.firmware.flash_files import ERASED
from edgeq.hardware.board import Board


class FlashMemory:
    def __init__(self, board: Board) -> None:
        self.start = board.family.flash_start
        self.data = bytearray(ERASED * board.flash_bytes)
        self.sectors = board.family.sectors(board.flash_bytes)
        self.is_read_protected = False
        self.protected_sectors: set[int] = set()
        """The numbers of the sectors that ignore erasing and programming."""

    def is_protected(self, offset: int) -> bool:
        return any(offset in self.sectors[number] for number in self.protected_sectors)

    def is_erased(self, offset: int, size: int) -> bool:
        return self.data[offset : offset + size] == ERASED * size

    def erase(self, number: int) -> None:
        if number >= len(self.sectors):
            raise BoardFault(f"it erased sector {number}, of {len(self.sectors)}")
        sector = self.sectors[number]
        if not self.is_protected(sector.start):
            self.data[sector.start : sector.stop] = ERASED * len(sector)

    def program(self, offset: int, data: bytes) -> None:
        if self.is_protected(offset):
            return
        if not self.is_erased(offset, len(data)):
            raise BoardFault(f"it wrote to flash at {self.start + offset:#010x} without erasing it")
        self.data[offset : offset + len(data)] = data

    def load(self, data: bytes) -> None:
        """Erases what it must and writes from the start, as a debug probe does."""
        if len(data) > len(self.data):
            raise BoardFault(f"{len(data):,} bytes do not fit its flash")
        for number, sector in enumerate(self.sectors):
            if sector.start < len(data):
                self.erase(number)
                self.program(sector.start, data[sector.start : sector.stop])
