"""The STM32's ROM bootloader, as ST's AN3155 describes it. It is a model, not ST's code."""

import functools
import operator
from collections.abc import Callable, Generator

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.peripherals import LineSettings
from edgeq.hardware.chips import Chip, Pins

_SYNC, _ACK, _NACK, _VERSION = 0x7F, 0x79, 0x1F, 0x31
_GET, _GET_VERSION, _GET_ID, _READ, _GO, _WRITE, _ERASE = 0x00, 0x01, 0x02, 0x11, 0x21, 0x31, 0x44
_MASS_ERASE = 0xFFFF

_Receiver = Generator[None, int, None]
"""A coroutine that waits for each byte from the host with `yield`."""


def _xor(data: bytes) -> int:
    return functools.reduce(operator.xor, data, 0)


def _take(count: int) -> Generator[None, int, bytes]:
    taken = bytearray()
    for _ in range(count):
        taken.append((yield))
    return bytes(taken)


class RomBootloader:
    def __init__(self, chip: Chip, flash: FlashMemory, cable: Pins) -> None:
        assert chip.rom is not None
        self._family, self._chip_id, self._flash = chip.family, chip.rom.chip_id, flash
        self._listens = cable in chip.rom.pins
        self._baud: int | None = None
        self._sent = bytearray()
        self.has_jumped = False
        """Whether Go has started the firmware."""
        self._commands: dict[int, Callable[[], _Receiver]] = {
            _READ: self._read,
            _GO: self._go,
            _WRITE: self._write,
            _ERASE: self._erase,
        }
        self._receiver = self._serve()
        next(self._receiver)

    def exchange(self, data: bytes, line: LineSettings | None) -> bytes:
        """The first byte sets the baud rate. If that is not the sync byte, the rate is wrong, and
        nothing is understood until the next reset."""
        if data and self._baud is None:
            self._baud = line.baud if line else 0
            self._listens &= data[0] == _SYNC
        if self._listens and line in (None, LineSettings(self._baud or 0, "E")):
            for byte in data:
                self._receiver.send(byte)
        sent, self._sent = bytes(self._sent), bytearray()
        return sent

    def _answer(self, accepted: bool) -> bool:
        self._sent.append(_ACK if accepted else _NACK)
        return accepted

    def _serve(self) -> _Receiver:
        yield
        self._answer(True)
        replies = {
            _GET: bytes([7, _VERSION, _GET, _GET_VERSION, _GET_ID, *self._commands]),
            _GET_VERSION: bytes([_VERSION, 0, 0]),
            _GET_ID: b"\x01" + self._chip_id.to_bytes(2, "big"),
        }
        while True:
            command, check = yield from _take(2)
            allowed = replies if self._flash.is_read_protected else [*replies, *self._commands]
            if not self._answer(command ^ check == 0xFF and command in allowed):
                continue
            if command in replies:
                self._sent += replies[command]
                self._answer(True)
            else:
                yield from self._commands[command]()

    def _address(self) -> Generator[None, int, int]:
        """The address that the host sends, or -1, which is nowhere, if its checksum is wrong."""
        data = yield from _take(5)
        return int.from_bytes(data[:4], "big") if _xor(data) == 0 else -1

    def _memory_at(self, address: int) -> bytes:
        """The readable bytes from `address` on: flash, or the page with the flash's size."""
        offset, register = address - self._flash.start, self._family.size_register or 0
        if 0 <= offset < len(self._flash.data):
            return bytes(self._flash.data[offset : offset + 256])
        if address != register & ~0xFF:
            return b""
        kib = (len(self._flash.data) // 1024).to_bytes(2, "little")
        return (bytes(register & 0xFF) + kib).ljust(256, b"\0")

    def _read(self) -> _Receiver:
        memory = self._memory_at((yield from self._address()))
        if self._answer(bool(memory)):
            last, check = yield from _take(2)
            if self._answer(last ^ check == 0xFF and last < len(memory)):
                self._sent += memory[: last + 1]

    def _go(self) -> _Receiver:
        self.has_jumped = self._answer((yield from self._address()) == self._flash.start)

    def _write(self) -> _Receiver:
        """A write to a protected sector is acknowledged, and changes nothing."""
        offset = (yield from self._address()) - self._flash.start
        unit = self._family.write_bytes or 4
        if self._answer(0 <= offset < len(self._flash.data) and offset % unit == 0):
            last = yield
            rest = yield from _take(last + 2)
            data = rest[:-1]
            is_free = self._flash.is_protected(offset) or self._flash.is_erased(offset, len(data))
            if self._answer(_xor(rest) == last and len(data) % 4 == 0 and is_free):
                self._flash.program(offset, data)

    def _erase(self) -> _Receiver:
        data = yield from _take(2)
        last, count = int.from_bytes(data, "big"), len(self._flash.sectors)
        list_bytes = 2 * (last + 1) if last < 0xFFF0 else 0
        data += yield from _take(list_bytes + 1)
        listed = [int.from_bytes(data[i : i + 2], "big") for i in range(2, len(data) - 1, 2)]
        sectors = range(count) if last == _MASS_ERASE else listed
        if self._answer(_xor(data) == 0 and bool(sectors) and max(sectors) < count):
            for sector in sectors:
                self._flash.erase(sector)
