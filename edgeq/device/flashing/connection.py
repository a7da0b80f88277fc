"""The serial port and the USB drive through which a board is flashed. It may lack either."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path

import serial

from edgeq.device import drives, ports
from edgeq.device.agent import Agent
from edgeq.device.drives import Drive
from edgeq.device.emulator.port import EMULATED, EmulatedPort
from edgeq.device.emulator.virtual_device import VirtualDevice
from edgeq.device.link import PORT_ERRORS, UnpluggedError
from edgeq.errors import EdgeqError
from edgeq.hardware.board import AnyBoard

_PAUSE_SECONDS = 0.25
_RETURN_SECONDS = 10.0
_BOOT_ROM_BAUD = 1200


class Connection:
    """A real board, by the port and the drive that the user named, or else those that are found."""

    def __init__(self, board: AnyBoard, port: str | None, drive: Path | None) -> None:
        self.port = port or ports.find_port(board)
        self._board, self._is_port_named, self._drive = board, port is not None, drive
        self._usb = ports.usb_port_named(self.port) if self.port else None

    @property
    def is_on_named_adapter(self) -> bool:
        return self._is_port_named and not self.is_on_own_port

    @property
    def usb_id(self) -> str | None:
        return self._usb.usb_id if self._usb else None

    @property
    def is_port_a_guess(self) -> bool:
        """Whether the port is an adapter that was only found, and may be wired to anything."""
        return not self._is_port_named and not self.is_on_own_port

    @property
    def may_be_anothers_drive(self) -> bool:
        """Whether the user chose a board by its port, and nothing ties a found drive to it."""
        if self._drive is not None or not self._is_port_named or not self._board.usb_ids:
            return False
        return not self.is_only_board

    @property
    def is_only_board(self) -> bool:
        """Whether the port is that of the one connected device with the board's USB id."""
        return self._usb is not None and ports.own_ports(self._board) == [self._usb.device]

    def open_port(self) -> serial.SerialBase:
        """Opens the port of the same USB device, as a reset may give it a new name."""
        assert self.port is not None
        if self._usb:
            same = [found.device for found in ports.usb_ports() if found.is_like(self._usb)]
            if len(same) == 1 and same[0] != self._usb.device:
                self.port = same[0]
        return ports.open_serial(self.port)

    def open_answering(self) -> serial.SerialBase:
        """Opens the port, and waits for the agent. Opening resets some boards, and their USB port
        then goes away for a while."""
        if self.port is None:
            raise ports.missing_port(self._board)
        port, deadline = self.open_port(), time.monotonic() + _RETURN_SECONDS
        while True:
            with ExitStack() as failure:
                failure.callback(port.close)
                try:
                    Agent(port)
                    failure.pop_all()
                    return port
                except UnpluggedError:
                    if time.monotonic() > deadline:
                        raise
            port = self._reopen(deadline)

    def _reopen(self, deadline: float) -> serial.SerialBase:
        while time.monotonic() < deadline:
            self.pause()
            with suppress(EdgeqError):
                return self.open_port()
        return self.open_port()

    @property
    def is_on_own_port(self) -> bool:
        """Whether the port is the board's own, and not an adapter."""
        return self.usb_id in self._board.usb_ids

    @property
    def is_drive_named(self) -> bool:
        return self._drive is not None

    @property
    def is_ambiguous(self) -> bool:
        """Whether the user chose neither a port nor a drive."""
        return not self._is_port_named and self._drive is None

    def enter_boot_rom(self) -> None:
        """Restarts a Pico as a drive, as its SDK's programs do too. Its port then goes away."""
        with self.open_port() as port, suppress(*PORT_ERRORS, ValueError):
            port.baudrate = _BOOT_ROM_BAUD

    def adopt_new_port(self, known: list[str], seconds: float) -> None:
        """Waits for a port of the board's own that is not in `known`, and uses it from then on.
        Without one it stays with an adapter, or has no port."""
        if self.is_on_own_port:
            self.port, self._usb = None, None
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if new := [name for name in ports.own_ports(self._board) if name not in known]:
                self.port, self._usb = new[0], ports.usb_port_named(new[0])
                return
            self.pause()

    def drives(self) -> list[Drive]:
        if self._drive is None:
            return drives.board_drives()
        if drive := drives.identify(self._drive):
            return [drive]
        raise EdgeqError(
            drives.refusal_advice([self._drive])
            or f"{self._drive} is not a board's drive: it has no INFO_UF2.TXT, DETAILS.TXT or "
            "MBED.HTM that names one. `edgeq doctor` lists those that are connected."
        )

    def refusal_advice(self) -> str | None:
        """What to do if a drive is mounted that this user may not read."""
        return drives.refusal_advice(drives.mount_points())

    def pause(self) -> None:
        time.sleep(_PAUSE_SECONDS)


class EmulatedConnection(Connection):
    """A virtual board, whose drive, if it has one, is `folder`."""

    def __init__(self, virtual: VirtualDevice, folder: Path) -> None:
        super().__init__(virtual.board, EMULATED, folder)
        self._virtual = virtual
        self._virtual_drive = virtual.drive(folder)

    def open_port(self) -> serial.SerialBase:
        return EmulatedPort(self._virtual, **ports.SETTINGS)

    def pause(self) -> None:
        if self._virtual_drive:
            self._virtual_drive.poll()
