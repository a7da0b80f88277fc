"""What every emulated board offers, whether it has a microcontroller or an FPGA."""

from pathlib import Path
from typing import Protocol

from edgeq.device.emulator.peripherals import LineSettings
from edgeq.device.emulator.virtual_drive import VirtualDrive
from edgeq.hardware.board import AnyBoard


class VirtualDevice(Protocol):
    """An emulated board at the end of a serial cable."""

    @property
    def board(self) -> AnyBoard: ...

    @property
    def timed_instructions(self) -> int | None:
        """The instructions of the last stretch that the board timed, if it counts them."""

    def reset(self) -> None:
        """Starts the board afresh. Only its flash stays as it was."""

    def start_bootloader(self) -> None:
        """Resets the board into its serial bootloader, or raises EdgeqError if it has none."""

    def exchange(self, data: bytes, line: LineSettings | None) -> bytes:
        """Sends `data` down the cable, and returns the answer."""

    def drive(self, folder: Path) -> VirtualDrive | None:
        """Mounts the board's USB drive at `folder`, if it has one."""
