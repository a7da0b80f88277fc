"""The host's side of the STM32's ROM bootloader, after ST's AN3155."""

import functools
import operator
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import serial

from edgeq.device.link import PORT_ERRORS, unplugged
from edgeq.device.ports import SETTINGS, is_pty
from edgeq.errors import EdgeqError
from edgeq.firmware.flash_files import ERASED
from edgeq.hardware.board import Board
from edgeq.hardware.chips import KIB
from edgeq.hardware.families import CHIPS
from edgeq.plan.layout import round_up

_BAUD = 57600
"""At 115200, the ROM's measurement of the rate can be 6% off."""
_SYNC, _ACK, _NACK = b"\x7f", b"\x79", b"\x1f"
_GET, _GET_ID, _READ, _GO, _WRITE, _ERASE, _EXTENDED_ERASE = 0, 0x02, 0x11, 0x21, 0x31, 0x43, 0x44
_BLOCK, _WRITE_UNIT, _SECTORS_AT_ONCE = 256, 32, 32
_SYNC_SECONDS, _REPLY_SECONDS, _SECTOR_SECONDS = 0.3, 1.0, 5.0
_AGAIN = "Reset it with BOOT0 high, and run `edgeq flash` again."


class _GarbledError(EdgeqError):
    pass


def _with_xor(data: bytes) -> bytes:
    """A single byte is followed by its complement, and several by their XOR."""
    return data + bytes([functools.reduce(operator.xor, data, 0xFF if len(data) == 1 else 0)])


@contextmanager
def rom_on(port: serial.SerialBase) -> Iterator["Rom | None"]:
    """Gives the bootloader, if it answers. The port has the ROM's settings meanwhile."""
    try:
        port.apply_settings({"baudrate": _BAUD, "parity": "N" if is_pty(port) else "E"})
        rom = Rom(port)
        yield rom if rom.connect() else None
        port.apply_settings(SETTINGS)
    except PORT_ERRORS as error:
        raise unplugged(port, error) from None


class Rom:
    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port
        self._commands = b""
        self._chip_id = 0
        self._title = f"The bootloader on {port.port}"

    def _read(self, count: int, seconds: float = _REPLY_SECONDS) -> bytes:
        data, deadline = b"", time.monotonic() + seconds
        while len(data) < count and time.monotonic() < deadline:
            data += self._port.read(count - len(data))
        return data

    def _garbled(self) -> _GarbledError:
        return _GarbledError(
            f"{self._title} stopped answering, or bytes were lost or garbled. Check the wires and "
            f"the ground, and keep them short. {_AGAIN}"
        )

    def _expect(self, count: int) -> bytes:
        if len(data := self._read(count)) < count:
            raise self._garbled()
        return data

    def _accepts(self, data: bytes, seconds: float = _REPLY_SECONDS) -> bool:
        self._port.write(_with_xor(data))
        if (answer := self._read(1, seconds)) not in (_ACK, _NACK):
            raise self._garbled()
        return answer == _ACK

    def _query(self, command: int) -> bytes:
        if not self._accepts(bytes([command])):
            raise self._garbled()
        reply = self._expect(self._expect(1)[0] + 2)
        if reply[-1:] != _ACK:
            raise self._garbled()
        return reply[:-1]

    def connect(self) -> bool:
        """Whether a ROM answers. One that is in sync already NACKs two sync bytes as a command."""
        self._port.reset_input_buffer()
        for _ in range(2):
            self._port.write(_SYNC)
            if self._read(1, _SYNC_SECONDS) in (_ACK, _NACK):
                try:
                    self._commands = self._query(_GET)[1:]
                    self._chip_id = int.from_bytes(self._query(_GET_ID), "big")
                except _GarbledError:  # this is other firmware, which happened to send that byte
                    return False
                return True
        return False

    def _read_block(self, address: int, count: int) -> bytes | None:
        if not self._accepts(bytes([_READ])):
            raise EdgeqError(
                f"{self._title} refuses to read, so the chip is read-protected. Lifting that "
                "erases all of it, so edgeq never does: use `stm32flash -k` or STM32CubeProgrammer."
            )
        if self._accepts(address.to_bytes(4, "big")) and self._accepts(bytes([count - 1])):
            return self._expect(count)
        return None

    def check_chip(self, board: Board) -> None:
        """Refuses another chip, too little flash, and read protection."""
        known = [name for name, x in CHIPS.items() if x.rom and x.rom.chip_id == self._chip_id]
        if not set(known) & set(board.chips):
            raise EdgeqError(
                f"The chip on {self._port.port} has the id {self._chip_id:#x} "
                f"({known[0] if known else 'unknown to edgeq'}), and {board.name} has "
                f"{' or '.join(board.chips)}. Build for the right board: `edgeq boards` lists them."
            )
        # The F4's ROM gives the size only as part of a whole page. Where one gives nothing, the
        # last address that the board should have is tried instead.
        family = board.family
        page, place = divmod(family.size_register or 0, _BLOCK)
        if data := self._read_block(page * _BLOCK, _BLOCK):
            kib = int.from_bytes(data[place : place + 2], "little")
            size, is_enough = f"{kib} KiB", kib * KIB >= board.flash_bytes
        else:
            last = family.flash_start + board.flash_bytes - _BLOCK
            size, is_enough = "too little", self._read_block(last, _BLOCK) is not None
        if not is_enough:
            raise EdgeqError(
                f"The chip on {self._port.port} has {size} flash, and {board.name} has "
                f"{board.flash_kib} KiB. Give --board a .toml file with the right flash_kib."
            )

    def _refusal(self, what: str) -> EdgeqError:
        return EdgeqError(
            f"{self._title} refused to {what} (NACK). Check the 3.3 V supply and the wires, and "
            f"lift any write protection with `stm32flash -u`. {_AGAIN}"
        )

    def _erase(self, sectors: range) -> None:
        is_extended = _EXTENDED_ERASE in self._commands
        width = 2 if is_extended else 1
        numbers = b"".join(n.to_bytes(width, "big") for n in (len(sectors) - 1, *sectors))
        if not (
            self._accepts(bytes([_EXTENDED_ERASE if is_extended else _ERASE]))
            and self._accepts(numbers, _SECTOR_SECONDS * len(sectors))
        ):
            raise self._refusal(f"erase sectors {sectors[0]} to {sectors[-1]}")

    def write(self, board: Board, firmware: bytes, progress: Callable[[int, int], None]) -> None:
        """Erases the sectors that it needs, writes them, and reads everything back."""
        start = board.family.flash_start
        data = firmware.ljust(round_up(len(firmware), _WRITE_UNIT), ERASED)
        blocks = {start + at: data[at : at + _BLOCK] for at in range(0, len(data), _BLOCK)}
        sectors = range(len(board.family.sectors(len(data))))
        for first in sectors[::_SECTORS_AT_ONCE]:
            self._erase(sectors[first : first + _SECTORS_AT_ONCE])
        for done, (address, block) in enumerate(blocks.items(), 1):
            if block.strip(ERASED) and not (
                self._accepts(bytes([_WRITE]))
                and self._accepts(address.to_bytes(4, "big"))
                and self._accepts(bytes([len(block) - 1]) + block)
            ):
                raise self._refusal(f"write at {address:#010x}")
            progress(done, 2 * len(blocks))
        for done, (address, block) in enumerate(blocks.items(), len(blocks) + 1):
            # What is read has no checksum, so a difference counts only if it is seen twice.
            if all(self._read_block(address, len(block)) != block for _ in range(2)):
                raise EdgeqError(
                    f"The flash at {address:#010x} reads back wrong, so that sector is probably "
                    f"write-protected. Lift that with `stm32flash -u`. {_AGAIN}"
                )
            progress(done, 2 * len(blocks))

    def start(self, board: Board) -> None:
        address = board.family.flash_start.to_bytes(4, "big")
        if not (self._accepts(bytes([_GO])) and self._accepts(address)):
            raise EdgeqError(
                f"{self._title} wrote the firmware, and refused to start it. Set BOOT0 low, and "
                "reset the board."
            )
