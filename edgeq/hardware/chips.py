"""The records that describe a microcontroller and its family. `families` fills them in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec

from edgeq.hardware.cores import Core

KIB = 1024
MHZ = 1_000_000


class Pins(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The pins on which a chip sends and receives, by the names in its data sheet."""

    tx: str
    rx: str

    def __str__(self) -> str:
        return f"{self.tx}/{self.rx}"


@dataclass(frozen=True)
class Uart:
    """The pins to which a chip can route one of its UARTs. Any TX pin goes with any RX pin."""

    tx: tuple[str, ...]
    rx: tuple[str, ...]

    def reaches(self, pins: Pins) -> bool:
        return pins.tx in self.tx and pins.rx in self.rx


def uart(tx: str, rx: str) -> Uart:
    """A UART from two lists of pins, each written with spaces between the names."""
    return Uart(tuple(tx.split()), tuple(rx.split()))


@dataclass(frozen=True)
class SerialRom:
    """A bootloader in a chip's ROM that speaks the protocol of ST's AN3155."""

    chip_id: int
    pins: tuple[Pins, ...]
    """The fixed pins on which the ROM listens. Every package has the first pair."""


@dataclass(frozen=True)
class Family:
    """Chips that share a port. Their flash holds the code, and then the model's slot."""

    name: str
    core: Core
    folders: tuple[str, ...]
    """The folders in boards/ that hold the family's port."""
    flash_start: int
    sector_kib: tuple[int, ...]
    """The sizes of the flash's units of erasing. The last size repeats."""
    min_mhz: int
    default_pins: Mapping[str, Pins]
    """The pins of a console for which the board's file gives none. Released entries stay."""
    pin_number: Callable[[str], int]
    """Turns a pin's name into the number that the port takes."""
    drive_file: str
    """The name of the firmware file that a board's USB drive takes."""
    write_bytes: int | None = None
    """The bytes that the flash programs at once, if the port can store models there."""
    size_register: int | None = None
    """The address at which a chip gives the size of its flash, in KiB."""
    has_boot2: bool = False
    """Whether flash begins with a second boot stage, whose CRC the ROM checks."""
    uf2_family: int | None = None
    """The id in the UF2 files of a chip whose own USB port is a drive in its boot ROM, and a serial
    port in edgeq's firmware."""
    mhz_step: int = 1
    """The distance between the clocks that the port can set up, from `min_mhz` on."""
    ram_start: int = 0x2000_0000
    code_bytes: int = 48 * KIB
    reserved_ram_bytes: int = 3 * KIB
    """The RAM of the stack and the agent. The model's work memory is the rest."""

    def sectors(self, size: int) -> list[range]:
        """The offsets of each sector that holds any of the first `size` bytes."""
        found: list[range] = []
        while (start := found[-1].stop if found else 0) < size:
            kib = self.sector_kib[min(len(found), len(self.sector_kib) - 1)]
            found.append(range(start, start + kib * KIB))
        return found


@dataclass(frozen=True)
class Chip:
    name: str
    family: Family
    max_mhz: int
    flash_kib: int
    ram_kib: int
    uarts: Mapping[str, Uart]
    """The UARTs by name, with the pins that any of the chip's packages has."""
    bus_mhz: tuple[int, ...] = ()
    """The highest clocks of the peripheral buses, from APB1 on, where they have limits."""
    rom: SerialRom | None = None
