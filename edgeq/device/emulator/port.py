"""The emulated board's UART, as a pyserial port."""

import time
from typing import Any

import serial

from edgeq.device.emulator.peripherals import LineSettings
from edgeq.device.emulator.virtual_device import VirtualDevice

EMULATED = "emu"


class EmulatedPort(serial.SerialBase):  # type: ignore[misc]
    """The board runs inside write(), so its answer is waiting when that returns."""

    def __init__(self, board: VirtualDevice, **settings: Any) -> None:
        self.board = board
        self._waiting = bytearray()
        super().__init__(EMULATED, **settings)

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    def _reconfigure_port(self) -> None:
        """pyserial calls this when a setting changes. The settings are read at each write."""

    def write(self, data: bytes) -> int:
        self._waiting += self.board.exchange(bytes(data), LineSettings(self.baudrate, self.parity))
        return len(data)

    def read(self, size: int = 1) -> bytes:
        if len(self._waiting) < size:
            time.sleep(self.timeout or 0)
        data = bytes(self._waiting[:size])
        del self._waiting[:size]
        return data

    @property
    def in_waiting(self) -> int:
        return len(self._waiting)

    def reset_input_buffer(self) -> None:
        self._waiting.clear()
