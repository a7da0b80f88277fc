"""The functions of a Pico's boot ROM that change flash. It is a model, not Raspberry Pi's code."""

import struct
from collections.abc import Callable, Sequence

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.registers import BoardFault

_FUNCTIONS = "look up", "IF", "EX", "RE", "RP", "FC", "map"
_FIRST, _TABLE, _ARM_SECURE, _RETURN = 0x100, 0x80, 4, b"\x70\x47"
_SECTOR, _PAGE = 4096, 256


def entry_of(name: str) -> int:
    """The Thumb address of a function. All but two go by their codes in the ROM's table."""
    return _FIRST + 2 * _FUNCTIONS.index(name) + 1


class Rp2Rom:
    """Each function is one return instruction, at which the machine stops to call `call`."""

    def __init__(self, flash: FlashMemory, is_rp2350: bool) -> None:
        self._flash, self._is_rp2350 = flash, is_rp2350
        pointers = (
            (_TABLE, entry_of("look up"), 0) if is_rp2350 else (_TABLE, 0, entry_of("look up"))
        )
        start = bytes(0x14) + struct.pack("<3H", *pointers)
        self.contents = start.ljust(_FIRST, b"\0") + _RETURN * len(_FUNCTIONS)
        self.is_flash_mapped = True
        """Whether the core can read flash. It cannot from the call that ends XIP."""
        self.is_cache_stale = False

    def call(
        self, address: int, arguments: Sequence[int], read: Callable[[int, int], bytes]
    ) -> int:
        if address < _FIRST:
            raise BoardFault(f"it jumped to {address:#x}, where the ROM has no function")
        name, offset = _FUNCTIONS[(address - _FIRST) // 2], arguments[0]
        if name == "look up":
            return self._look_up(*arguments[:2])
        if name in ("RE", "RP") and self.is_flash_mapped:
            raise BoardFault("it changed flash without leaving XIP")
        if name == "RE":
            for start in self._whole(offset, arguments[1], _SECTOR):
                self._flash.erase(start // _SECTOR)
        elif name == "RP":
            for start in self._whole(offset, arguments[2], _PAGE):
                self._flash.program(start, bytes(read(arguments[1] + start - offset, _PAGE)))
        elif name == "EX":
            self.is_flash_mapped, self.is_cache_stale = False, True
        elif name == "FC":
            self.is_cache_stale = False
        elif name == "map":
            self.is_flash_mapped = True
        return 0

    def _look_up(self, first: int, second: int) -> int:
        code, is_right = (
            (first, second == _ARM_SECURE) if self._is_rp2350 else (second, first == _TABLE)
        )
        name = code.to_bytes(4, "little").rstrip(b"\0").decode("latin-1")
        if not is_right or name not in _FUNCTIONS:
            raise BoardFault(f"it asked the ROM for the function {name!r}, which is not modelled")
        return entry_of(name)

    @staticmethod
    def _whole(offset: int, size: int, unit: int) -> range:
        if offset % unit or size % unit:
            raise BoardFault(f"it changed flash in something other than units of {unit} bytes")
        return range(offset, offset + size, unit)

    def check_finished(self) -> None:
        if self.is_cache_stale or not self.is_flash_mapped:
            raise BoardFault("it did not flush the cache and map the flash again after changing it")
