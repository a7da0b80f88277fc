"""What the emulator needs from each chip family."""

import abc
from collections import deque
from dataclasses import dataclass
from typing import ClassVar

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.registers import BoardFault, Registers
from edgeq.device.emulator.rp2_rom import Rp2Rom
from edgeq.device.emulator.stalls import FlashTiming
from edgeq.hardware.chips import Chip, Pins


@dataclass(frozen=True)
class LineSettings:
    """The host's serial settings."""

    baud: int
    parity: str


class Peripherals(Registers, abc.ABC):
    """A chip's clocks, pins and UARTs. The host's cable is on the pins `cable`. It stays silent
    until the firmware has routed a UART to just those pins, and set that UART up in full."""

    REGIONS: ClassVar[tuple[tuple[int, int], ...]]
    """The start and size of each range of registers."""
    rom: Rp2Rom | None = None
    """The functions at address 0, if the firmware calls any."""

    def __init__(self, chip: Chip, flash: FlashMemory, cable: Pins) -> None:
        super().__init__(self.reset_values())
        self.chip, self.flash, self.cable = chip, flash, cable
        self.received: deque[int] = deque()
        self.sent = bytearray()
        self._is_connected = False

    @abc.abstractmethod
    def reset_values(self) -> dict[int, int]:
        """Every modelled register, with its value after a reset."""

    @abc.abstractmethod
    def core_hz(self) -> float:
        """The core's clock. It raises BoardFault for one that is not running, or out of range."""

    @abc.abstractmethod
    def cable_baud(self) -> float:
        """The rate of the cable's UART, or 0 unless its clock, pins and framing are all set."""

    @abc.abstractmethod
    def receive_interrupt(self) -> int | None:
        """The line that a received byte raises, if the UART is set to raise it."""

    def boot_stage(self) -> tuple[int, bytes] | None:
        """The address and the code that the chip's ROM puts in RAM and starts, if it has any."""
        return None

    def check_started(self) -> None:
        """Raises BoardFault for a set-up that is wrong when the firmware first goes to sleep."""

    def flash_timing(self) -> FlashTiming | None:
        """How the flash is read as the firmware has set it up, if that is modelled."""
        return None

    def write_flash(self, address: int, size: int, value: int) -> None:
        raise BoardFault(f"it wrote to flash at {address:#010x}")

    def receive(self, data: bytes, line: LineSettings | None) -> None:
        """`line` is None on a connection that has no settings, which suits any."""
        baud = self.cable_baud()
        self._is_connected = baud > 0 and (
            line is None or (line.parity == "N" and abs(baud - line.baud) <= 0.03 * line.baud)
        )
        if self._is_connected:
            self.received += data

    def next_byte(self) -> int:
        return self.received.popleft() if self.received else 0

    def send(self, value: int) -> None:
        if self._is_connected:
            self.sent.append(value & 0xFF)

    @property
    def raised_interrupts(self) -> int:
        line = self.receive_interrupt() if self.received else None
        return 0 if line is None else 1 << line
