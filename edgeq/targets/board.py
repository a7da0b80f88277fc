"""What all boards share: they are behind a serial port, and most hold a build."""

import tempfile
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

import serial

from edgeq.compiler.batches import Progress
from edgeq.data import Dataset
from edgeq.device.emulator.port import EMULATED
from edgeq.device.emulator.virtual_device import VirtualDevice
from edgeq.device.flashing.connection import Connection
from edgeq.device.flashing.flasher import BaseFlasher
from edgeq.device.ports import connect
from edgeq.device.runtime import DeviceRuntime
from edgeq.errors import EdgeqError
from edgeq.hardware.board import AnyBoard
from edgeq.targets.builds import AnyImage, SavedBuild, SavedReport
from edgeq.targets.results import BenchResult, BoardInfo, FlashResult
from edgeq.targets.target import Target
from edgeq.targets.timing import time_model

B = TypeVar("B", bound=AnyBoard)


class SerialTarget(Target, Generic[B]):
    """Any board, whoever built its firmware."""

    def __init__(self, board: B) -> None:
        self.board, self.name = board, board.name

    def summary(self) -> BoardInfo:
        """The board's line in `edgeq boards`."""
        b = self.board
        return BoardInfo(
            b.name, b.description, b.processor, b.clock_mhz, b.flash_kib, b.ram_kib, b.methods
        )

    def check_unscaled(self, samples: Dataset) -> None:
        raise EdgeqError(
            f"{samples.title} holds floats that no raw value gives, and on a board this model "
            "takes raw data. Give the raw data, or use --on host."
        )

    def _connect(
        self, port: str | None, switch_on: Callable[[], VirtualDevice]
    ) -> serial.SerialBase:
        """The port on which the board answers. `switch_on` makes the emulated board."""
        if port == EMULATED:
            return connect(port, self.board, switch_on)
        return Connection(self.board, port, None).open_answering()


class BoardTarget(SerialTarget[B]):
    """A board that edgeq builds for, flashes and emulates."""

    @abstractmethod
    def read_flash(
        self, folder: Path, report: SavedReport, image: bytes
    ) -> tuple[AnyImage, bytes] | None:
        """A saved build's image and flash. None if its files do not belong together."""

    @abstractmethod
    def unlisted_files(self, folder: Path, report: SavedReport) -> set[str]:
        """This board's own files in a folder of version 1, whose report lists none."""

    @abstractmethod
    def _virtual(self, flash: bytes) -> VirtualDevice:
        """The emulated board, with its timing, after it has started from `flash`."""

    @abstractmethod
    def _runtime(
        self, port: serial.SerialBase, build: SavedBuild
    ) -> tuple[DeviceRuntime, Sequence[int]]:
        """The board that holds `build`, and what its `step` takes for each step."""

    @abstractmethod
    def _flasher(self, build: SavedBuild, to: Connection, progress: Progress) -> BaseFlasher: ...

    @abstractmethod
    def _emulated_connection(
        self, build: SavedBuild, methods: list[str], drive: Path
    ) -> tuple[Connection, list[str]]:
        """A board as it is before its first flashing, and those of `methods` that it may get."""

    def flash(
        self,
        build: SavedBuild,
        port: str | None,
        method: str | None,
        drive: Path | None,
        progress: Progress,
    ) -> FlashResult:
        methods = self._methods(method or (None if drive is None else "drive"))
        if drive is not None and ("drive" not in methods or port == EMULATED):
            raise EdgeqError("--drive has no use with this board, method or port. Leave it out.")
        with tempfile.TemporaryDirectory(prefix="edgeq-drive-") as scratch:
            if port == EMULATED:
                connection, methods = self._emulated_connection(build, methods, Path(scratch))
            else:
                connection = Connection(self.board, port, drive)
            flasher = self._flasher(build, connection, progress)
            used = flasher.flash(methods)
        notes = tuple(flasher.notes)
        if port == EMULATED:
            notes = ("This emulated board ends with the command; `edgeq emulate` serves one.",)
        return FlashResult(
            self.name, used, connection.port, flasher.verified, notes, build.is_stale
        )

    def _methods(self, wanted: str | None) -> list[str]:
        known = self.board.methods
        if methods := [name for name in known if wanted in (None, name)]:
            return methods
        advice = f"Use {' or '.join(known)}." if known else "Give it drive_ids."
        raise EdgeqError(f"{self.name} cannot be flashed by {wanted or 'any route'}. {advice}")

    def bench(self, build: SavedBuild, port: str | None) -> BenchResult:
        """Times `build` as a whole and step by step, and checks its outputs both times."""
        with self._connect(port, lambda: self._virtual(build.flash)) as serial_port:
            runtime, steps = self._runtime(serial_port, build)
            result = time_model(
                runtime,
                build.report.steps,
                steps,
                build.probes,
                board=self.name,
                cpu=self.board.processor,
            )
        return replace(result, rated_clock_hz=self.board.clock_hz, stale=build.is_stale)
