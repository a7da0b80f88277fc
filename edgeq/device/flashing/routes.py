"""Chooses how to flash a board, does it, and checks the result. Nothing is erased before the
checks of the route have passed."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import serial

from edgeq.device.agent import Agent
from edgeq.device.drives import Drive
from edgeq.device.flashing.connection import Connection
from edgeq.device.flashing.drive import choose_drive, write_to_drive
from edgeq.device.flashing.flasher import AGENT, PROBE_SECONDS, START_SECONDS, BaseFlasher
from edgeq.device.flashing.rom import rom_on
from edgeq.device.link import NoAnswerError
from edgeq.device.ports import no_port, own_ports
from edgeq.errors import EdgeqError
from edgeq.hardware.board import Board
from edgeq.plan.image import Image


@dataclass(frozen=True)
class Firmware:
    flash: bytes
    """The code and the image, from the start of flash."""
    code_crc: int
    image: Image
    drive_file: bytes


class Flasher(BaseFlasher):
    """Flashes a microcontroller."""

    def __init__(
        self,
        board: Board,
        firmware: Firmware,
        connection: Connection,
        progress: Callable[[int, int], None],
    ) -> None:
        super().__init__(connection, progress)
        self.board, self.firmware = board, firmware
        self._obstacles: list[str] = []

    def flash(self, methods: list[str]) -> str:
        first_port = self.connection.port
        if self._is_running_pico and self.connection.is_ambiguous and self._own_drives():
            raise EdgeqError(
                f"Several boards are connected, on {first_port} and as "
                f"{self._own_drives()[0].path}. Choose one with --port or --drive."
            )
        method = self._by_port(methods) or self._by_drive(methods)
        if method is None:
            lines = [f"  {obstacle}" for obstacle in self._obstacles]
            if first_port is None:
                lines.append("For the emulated board, use --port emu.")
            raise EdgeqError("\n".join([f"There is no way to flash {self.board.name}:", *lines]))
        if not self.verified:
            self._confirm_start(method)
        if first_port and self.connection.port not in (first_port, None):
            self.notes.append(f"The port {first_port} is now {self.connection.port}.")
        return method

    @property
    def _has_own_usb(self) -> bool:
        """Whether the chip's one USB port is either a drive or a serial port, and never both."""
        return self.board.family.uf2_family is not None

    @property
    def _is_running_pico(self) -> bool:
        return self._has_own_usb and self.connection.is_on_own_port

    def _own_drives(self) -> list[Drive]:
        """A drive that the user named may not be there yet."""
        with suppress(EdgeqError):
            return [drive for drive in self.connection.drives() if drive.suits(self.board)]
        return []

    def _by_port(self, methods: list[str]) -> str | None:
        """Tries the serial routes. Any route needs the port to open, to check its result."""
        if self.connection.port is None:
            if methods != ["drive"]:
                self._obstacles.append(no_port(self.board))
            return None
        with self.connection.open_port() as port:
            # The ROM is asked first, as a hello would spoil its measurement of the baud rate.
            if "rom" in methods and self._by_rom(port):
                return "rom"
            if AGENT in methods and self._by_agent(port, "drive" in methods):
                return AGENT
        return None

    def _by_rom(self, port: serial.SerialBase) -> bool:
        with rom_on(port) as rom:
            if rom is None:
                self._obstacles.append(self._silent_rom())
                return False
            rom.check_chip(self.board)
            rom.write(self.board, self.firmware.flash, self.progress)
            rom.start(self.board)
        self.notes.append("Set BOOT0 low again, or the next reset returns to the bootloader.")
        if set(self.board.rom_pins).isdisjoint(self.board.console_pins.values()):
            self._settle_for_read_back()
        return True

    def _settle_for_read_back(self) -> None:
        """The cable is on the ROM's pins, and the firmware talks on others."""
        self.verified = True
        self.notes.append(f"To talk to the firmware, connect {self.board.wiring()}.")

    def _silent_rom(self) -> str:
        board, port = self.board, self.connection.port
        is_own_port = self.connection.usb_id in board.usb_ids
        listens_on_cable = board.cable_pins in board.rom_pins
        wiring = board.wiring(board.cable_pins if listens_on_cable else board.rom_pins[0])
        if is_own_port and not listens_on_cable:
            return (
                f"The ROM bootloader does not listen on the UART behind {port}, the board's own "
                f"USB port. It needs {wiring}."
            )
        silent = f"No ROM bootloader answers on {port}. Set BOOT0 high and then press reset."
        if is_own_port:
            return silent
        if not listens_on_cable:
            silent += f" The ROM does not listen on {board.cable_pins}."
        return f"{silent} It needs {wiring}."

    def _by_agent(self, port: serial.SerialBase, may_use_drive: bool) -> bool:
        board, image = self.board, self.firmware.image
        try:
            agent = Agent(port, PROBE_SECONDS)
        except NoAnswerError as error:
            self._obstacles.append(str(error))
            return False
        if problem := agent.why_not_storing(board, image):
            self._obstacles.append(
                f"The board on {port.port} {problem}. Check --board and --port, or replace its "
                "firmware by another route."
            )
            return False
        if agent.hello.code_crc != self.firmware.code_crc:
            if (
                may_use_drive
                and not self._has_own_usb
                and not self.connection.may_be_anothers_drive
                and self._own_drives()
            ):
                return False
            self.notes.append(
                "The board keeps its firmware, which is compatible but is not this build's, so "
                "timings may differ. --method rom or --method drive replaces it."
            )
        self._upload(agent, board, image, "Check its power, and run `edgeq flash` again.")
        return True

    def _by_drive(self, methods: list[str]) -> str | None:
        if "drive" not in methods:
            return None
        name = self.board.family.drive_file
        if not (drives := self._wanted_drives()):
            button = " with BOOTSEL held down" if name.endswith(".uf2") else ""
            self._obstacles.append(
                self.connection.refusal_advice()
                or f"No board's USB drive is mounted. Plug the board in{button}, with a cable that "
                "carries data, and mount its drive or name it with --drive."
            )
            return None
        if self.connection.may_be_anothers_drive and not self._has_own_usb:
            paths = ", ".join(str(drive.path) for drive in drives)
            self._obstacles.append(
                f"Several boards may be connected, and nothing says which drive belongs to "
                f"{self.connection.port}: {paths}. Choose one with --drive."
            )
            return None
        drive, data = choose_drive(drives, self.board), self.firmware.drive_file
        other_ports = own_ports(self.board)
        if not write_to_drive(drive, name, data, self.progress, self.connection.pause):
            self.notes.append(f"The drive {drive.path} gave no sign that it took the file.")
        if self._has_own_usb and self.board.usb_ids and not self.connection.is_on_named_adapter:
            self.connection.adopt_new_port(other_ports, START_SECONDS)
        return "drive"

    def _wanted_drives(self) -> list[Drive]:
        """A running Pico is first restarted as a drive, unless --drive names another."""
        others = self._own_drives()
        if not self._is_running_pico or (others and self.connection.is_drive_named):
            return self.connection.drives()
        self.connection.enter_boot_rom()
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.connection.pause()
            if new := [drive for drive in self._own_drives() if drive not in others]:
                return new
        self._obstacles.append(
            f"The board on {self.connection.port} was told to restart as a drive, and none came. "
            "If this system mounts no drives by itself, mount it and repeat the command."
        )
        return []

    def _confirm_start(self, method: str) -> None:
        """The new firmware must answer, with the CRCs that it computed over its own flash."""
        if self.connection.port is None:
            self.notes.append(
                "No serial port is attached, so nothing could be read back. To verify and "
                f"benchmark, connect {self.board.wiring()}."
            )
            return
        deadline = time.monotonic() + START_SECONDS
        while problem := self._start_problem():
            if time.monotonic() < deadline:
                self.connection.pause()
            elif method == "rom" and self.board.rom_pins[0] not in self.board.console_pins.values():
                self._settle_for_read_back()
                return
            elif method == "drive" and self.connection.is_port_a_guess:
                self.notes.append(
                    f"The adapter on {self.connection.port} does not reach this firmware. To "
                    f"verify and benchmark, connect {self.board.wiring()}."
                )
                return
            else:
                raise EdgeqError(f"The firmware was written, but {problem}")
        self.verified = True

    def _start_problem(self) -> str | None:
        try:
            port = self.connection.open_port()
        except EdgeqError as error:
            return f"its port did not come back. {error}"
        try:
            with port:
                agent = Agent(port, PROBE_SECONDS)
        except EdgeqError as error:
            return (
                f"it does not start. Press reset, and check that the board is a {self.board.name} "
                f"with its port on {self.board.cable_pins}. {error}"
            )
        problem = agent.why_not_holding(self.board, self.firmware.image)
        if problem is None and agent.hello.code_crc != self.firmware.code_crc:
            problem = "runs other firmware"
        return problem and f"the board on {port.port} {problem}. Check that it is the same board."
