"""Finds and opens the serial port of a board."""

import errno
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import serial
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from edgeq.csource import PROTOCOL
from edgeq.device.emulator.port import EMULATED, EmulatedPort
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.emulator.virtual_device import VirtualDevice
from edgeq.errors import EdgeqError
from edgeq.hardware.board import AnyBoard, Board
from edgeq.hardware.mcu_board import PortableBoard

SETTINGS = {"baudrate": PROTOCOL["BAUD"], "parity": "N", "timeout": 0.05}

# The adapters are CP210x, CH340, CH9102, FT232R, FT231X, PL2303, and the Pico's Debug Probe.
_ADAPTERS = {
    *("10c4:ea60", "1a86:7523", "1a86:55d4", "0403:6001", "0403:6015", "067b:2303", "2e8a:000c")
}
_FT2232H = "0403:6010"
NO_PORT_ADVICE = (
    "If a board is plugged in, try another cable, as some only carry power; on Linux, also remove "
    "brltty, which takes over USB serial adapters."
)
DENIED_ADVICE = "Add yourself to the group that owns it (often dialout), and log in again."
_BUSY_ADVICE = (
    "Close the serial monitor or other program that has it open. On Linux, ModemManager also holds "
    "a new port for a few seconds."
)


@dataclass(frozen=True)
class UsbPort:
    device: str
    usb_id: str
    serial_number: str | None
    description: str
    socket: str
    """An id that is the same for all ports of one USB device."""

    def is_like(self, other: "UsbPort") -> bool:
        """Whether both may be one device: by its serial number, or else by where it is plugged."""
        if self.usb_id != other.usb_id or self.serial_number != other.serial_number:
            return False
        return bool(self.serial_number) or (self.socket == other.socket != "")

    def suits(self, board: AnyBoard) -> bool:
        return self.usb_id in board.usb_ids or (board.adapter and self.usb_id in _ADAPTERS)


def _channel_order(port: ListPortInfo) -> tuple[str, str, str]:
    """Linux tells a device's channels apart by location, Windows by serial number, and macOS by
    name. The numbers in the other two's names may come in any order."""
    return port.location or "", port.serial_number or "", port.device


def usb_ports() -> list[UsbPort]:
    return [
        UsbPort(
            port.device,
            f"{port.vid:04x}:{port.pid:04x}",
            port.serial_number,
            port.description,
            # FTDI's Windows driver hides the location, and adds the channel to the serial number.
            (port.location or "").partition(":")[0] or (port.serial_number or "")[:-1],
        )
        for port in sorted(comports(), key=_channel_order)
        if port.vid is not None and port.pid is not None
    ]


def usb_port_named(name: str) -> UsbPort | None:
    """Finds a port by any name: a link to it, macOS's tty twin, or any form of Windows's."""
    if sys.platform == "win32":
        device = name.removeprefix("\\\\.\\").upper()
    else:
        device = os.path.realpath(name).replace("/dev/tty.", "/dev/cu.")
    return next((port for port in usb_ports() if port.device in (name, device)), None)


def own_ports(board: AnyBoard) -> list[str]:
    """The ports with the board's own USB id. An FT2232H's first port is for programming."""
    own = [port for port in usb_ports() if port.usb_id in board.usb_ids]
    last = {(port.socket if port.usb_id == _FT2232H else port.device): port for port in own}
    return [port.device for port in last.values()]


def find_port(board: AnyBoard) -> str | None:
    """The one port that may be the board's. Its own USB id counts before a plain adapter's."""
    devices = own_ports(board) or [port.device for port in usb_ports() if port.suits(board)]
    if len(devices) > 1:
        raise EdgeqError(
            f"Several boards are connected, on {', '.join(devices)}. Choose one with --port."
        )
    return devices[0] if devices else None


def no_port(board: AnyBoard) -> str:
    others = ", ".join(port.device for port in usb_ports())
    seen = f"The USB serial ports are {others}: choose with --port." if others else NO_PORT_ADVICE
    wiring = "" if board.usb_ids else f" It needs {board.wiring()}."
    return f"No serial port was found for {board.name}.{wiring} {seen}"


def missing_port(board: AnyBoard) -> EdgeqError:
    emulated = (
        "" if isinstance(board, PortableBoard) else " For the emulated board, use --port emu."
    )
    return EdgeqError(no_port(board) + emulated)


def _advice(error: Exception) -> str:
    number = getattr(error, "errno", None)
    # On Windows pyserial keeps no number, and a port that is in use is "denied".
    is_busy_on_windows = sys.platform == "win32" and "PermissionError" in str(error)
    if number in (errno.EBUSY, errno.EAGAIN) or is_busy_on_windows:
        return f"it is busy. {_BUSY_ADVICE}"
    if number in (errno.EACCES, errno.EPERM):
        return f"permission denied. {DENIED_ADVICE}"
    if number == errno.ENOENT or "FileNotFoundError" in str(error):
        present = ", ".join(port.device for port in usb_ports())
        renamed = f"A port can get a new name after a reset; there are now: {present}."
        return f"it does not exist. {renamed if present else NO_PORT_ADVICE}"
    return f"{error}. Check the name, or use --port emu."


def open_serial(name: str) -> serial.SerialBase:
    try:
        # pyserial's RFC 2217 client has no time-out for writing.
        patience = None if name.lower().startswith("rfc2217:") else 5
        return serial.serial_for_url(name, exclusive=True, write_timeout=patience, **SETTINGS)
    except Exception as error:  # each kind of URL has exceptions of its own
        raise EdgeqError(f"Cannot open the port {name}: {_advice(error)}") from None


def is_pty(port: serial.SerialBase) -> bool:
    """Whether the port is a pseudo-terminal, which has no parity and refuses to be given one."""
    return str(Path(port.port).resolve()).startswith(("/dev/pts/", "/dev/ttys"))


def is_served_locally(port: serial.SerialBase) -> bool:
    """Whether a program on this computer is behind the port, and no cable."""
    return is_pty(port) or urlsplit(port.port).hostname in ("localhost", "127.0.0.1", "::1")


def connect(
    name: str | None, board: AnyBoard, switch_on: Callable[[], VirtualDevice]
) -> serial.SerialBase:
    """Opens the port `name`, or the one that is found. `switch_on` makes the emulated board."""
    if name == EMULATED:
        return EmulatedPort(switch_on(), **SETTINGS)
    if found := name or find_port(board):
        return open_serial(found)
    raise missing_port(board)


def open_port(
    name: str | None, board: Board, firmware: Callable[[], bytes], timed: bool
) -> serial.SerialBase:
    """Connects to a microcontroller. `firmware` and `timed` are for the emulated board, which
    runs faster without its timing."""
    return connect(name, board, lambda: VirtualBoard.running(board, firmware(), timed))
