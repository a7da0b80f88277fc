"""A board with a microcontroller, which runs the C runtime behind the serial agent."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import serial

from edgeq.compiler.batches import Progress
from edgeq.compiler.describe import ModelInfo, describe, describe_on
from edgeq.compiler.example import probe_inputs
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import Planning, fitted_plan
from edgeq.device.emulator.port import EMULATED
from edgeq.device.emulator.server import Emulation
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.flashing.connection import Connection, EmulatedConnection
from edgeq.device.flashing.routes import Firmware, Flasher
from edgeq.device.ports import open_port
from edgeq.device.runtime import BoardRuntime
from edgeq.errors import EdgeqError
from edgeq.files import digest_at, digest_of, read_file, read_if_there
from edgeq.firmware.flash_files import ERASED, flash_segments, to_bin, to_hex, to_uf2
from edgeq.firmware.link import link_firmware
from edgeq.hardware.board import Board
from edgeq.network import Network
from edgeq.plan.image import Image, seal
from edgeq.targets.board import BoardTarget
from edgeq.targets.builds import Build, SavedBuild, SavedReport
from edgeq.targets.sessions import Session

ELF, BIN, HEX, UF2 = "firmware.elf", "firmware.bin", "firmware.hex", "firmware.uf2"


def flash_files(board: Board, flash: bytes) -> dict[str, bytes]:
    """The contents of flash, in each form that the board's tools take."""
    start = board.family.flash_start
    if board.family.uf2_family:
        return {BIN: flash, UF2: to_uf2(start, flash, board.family.uf2_family)}
    return {BIN: flash, HEX: to_hex(start, flash)}


class McuTarget(BoardTarget[Board]):
    builds_streams = True

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.has_cycle_model = board.core.cycle_table is not None

    def describe(self, model: CompiledModel) -> ModelInfo:
        return describe_on(model, self.board)

    def cycles(self, model: CompiledModel) -> int:
        plan, image = fitted_plan(model.network, self.board, model.planning)
        if not self.has_cycle_model:
            return plan.estimated_cycles
        with open_port(EMULATED, self.board, lambda: self._flash_with(image), timed=True) as port:
            runtime = BoardRuntime(port, self.board, image)
            runtime.write_input(probe_inputs(model)[0].tobytes())
            return runtime.run().cycles

    @contextmanager
    def open(self, network: Network, planning: Planning, port: str | None) -> Iterator[Session]:
        plan, image = fitted_plan(network, self.board, planning)
        with self._connect(
            port, lambda: VirtualBoard.running(self.board, self._flash_with(image))
        ) as serial_port:
            runtime = BoardRuntime(serial_port, self.board, image)
            runtime.set_shape(*network.input.shape[:2])
            yield Session(plan, runtime)

    def _flash_with(self, image: Image) -> bytes:
        return to_bin(flash_segments(link_firmware(self.board, image)))

    def build(self, model: CompiledModel, with_bitstream: bool) -> Build:
        from edgeq import reference

        if not with_bitstream:
            raise EdgeqError(f"{self.name} has no FPGA. Leave out --no-bitstream.")
        board, inputs = self.board, probe_inputs(model)
        plan, image = fitted_plan(model.network, board, model.planning)
        elf = link_firmware(board, image)
        segments = flash_segments(elf)
        return Build(
            board,
            describe(model, plan, image, board),
            image,
            code=segments[board.family.flash_start],
            files={ELF: elf, **flash_files(board, to_bin(segments))},
            inputs=inputs,
            outputs=np.stack([reference.run(model.network, sample) for sample in inputs]),
            plan=plan,
        )

    def read_flash(
        self, folder: Path, report: SavedReport, image: bytes
    ) -> tuple[Image, bytes] | None:
        flash = read_file(folder / BIN, "firmware")
        code = flash[: report.code_bytes]
        is_whole = (
            seal(image) == image
            and len(report.steps) == Image(image).step_count
            and flash == code.ljust(self.board.family.code_bytes, ERASED) + image
            and zlib.crc32(code) == report.code_crc
        )
        return (Image(image), flash) if is_whole else None

    def unlisted_files(self, folder: Path, report: SavedReport) -> set[str]:
        flash = read_if_there(folder / BIN)
        code = flash[: report.code_bytes]
        if zlib.crc32(code) != report.code_crc:
            return set()
        forms = flash_files(self.board, flash).items()
        names = {name for name, data in forms if digest_at(folder / name) == digest_of(data)}
        # An ELF file holds the image, which ends the flash, in one piece.
        if flash[self.board.family.code_bytes :] in read_if_there(folder / ELF):
            names.add(ELF)
        return names

    def emulate(self, build: SavedBuild | None, bootloader: bool, tcp: int | None) -> Emulation:
        bootloader |= build is None and "rom" in self.board.methods
        virtual = VirtualBoard(self.board, build.flash if build else b"", timed=True)
        return Emulation(_started(virtual, bootloader), tcp)

    def _virtual(self, flash: bytes) -> VirtualBoard:
        return VirtualBoard.running(self.board, flash, timed=True, estimated=True)

    def _runtime(self, port: serial.SerialBase, build: SavedBuild) -> tuple[BoardRuntime, range]:
        runtime = BoardRuntime(port, self.board, Image(build.image.data))
        return runtime, range(len(build.report.steps))

    def _flasher(self, build: SavedBuild, to: Connection, progress: Progress) -> Flasher:
        drive_file = flash_files(self.board, build.flash)[self.board.family.drive_file]
        image = Image(build.image.data)
        firmware = Firmware(build.flash, build.report.code_crc, image, drive_file)
        return Flasher(self.board, firmware, to, progress)

    def _emulated_connection(
        self, build: SavedBuild, methods: list[str], drive: Path
    ) -> tuple[Connection, list[str]]:
        """For the agent's route, the board has the firmware but no model."""
        code = build.flash[: self.board.family.code_bytes] if methods == ["agent"] else b""
        in_bootloader = "rom" in methods and "drive" not in methods
        virtual = _started(VirtualBoard(self.board, code), in_bootloader)
        return EmulatedConnection(virtual, drive), methods


def _started(virtual: VirtualBoard, in_bootloader: bool) -> VirtualBoard:
    if in_bootloader:
        virtual.start_bootloader()
    else:
        virtual.reset()
    return virtual
