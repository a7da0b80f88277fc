"""`edgeq flash`."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgeq.device.emulator.port import EMULATED
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.emulator.virtual_fpga import VirtualFpga
from edgeq.device.flashing.connection import Connection, EmulatedConnection
from edgeq.device.flashing.fpga import AGENT, FpgaFlasher
from edgeq.device.flashing.routes import Firmware, Flasher
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.targets.build_folder import SavedBuild, flash_files, read_build
from edgeq.targets.engine_folder import SavedEngineBuild


@dataclass(frozen=True)
class FlashResult:
    board: str
    method: str
    """"agent", "rom" or "drive"; for an FPGA "agent", "openfpgaloader" or "iceprog"."""
    port: str | None
    verified: bool
    """Whether the board was seen to run this build. False only where it has no serial port."""
    notes: tuple[str, ...]


def firmware_of(build: SavedBuild) -> Firmware:
    drive_file = flash_files(build.board, build.flash)[build.board.family.drive_file]
    return Firmware(build.flash, build.code_crc, build.image, drive_file)


def _new_virtual_board(
    build: SavedBuild | SavedEngineBuild, methods: list[str]
) -> VirtualBoard | VirtualFpga:
    """A board as it is before its first flashing; for the agent, with firmware but no model."""
    if isinstance(build, SavedEngineBuild):
        if AGENT not in methods:
            raise EdgeqError("The emulated FPGA takes no bitstream. Leave out --method.")
        return VirtualFpga(build.board)
    code = build.flash[: build.board.family.code_bytes]
    virtual = VirtualBoard(build.board, code if methods == ["agent"] else b"")
    if "rom" in methods and "drive" not in methods:
        virtual.start_bootloader()
    else:
        virtual.reset()
    return virtual


def _flasher(
    build: SavedBuild | SavedEngineBuild,
    connection: Connection,
    progress: Callable[[int, int], None],
) -> Flasher | FpgaFlasher:
    if isinstance(build, SavedBuild):
        return Flasher(build.board, firmware_of(build), connection, progress)
    return FpgaFlasher(
        build.board, build.bitstream, build.engine_crc, build.image, connection, progress
    )


def flash(
    folder: PathLike = DEFAULT_FOLDER,
    *,
    port: str | None = None,
    method: str | None = None,
    drive: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> FlashResult:
    """Writes the build in `folder` to its board, by `method` or by whichever route is open.

    Naming a `drive` chooses that route.
    """
    build = read_build(Path(folder))
    board = build.board
    method = method or (None if drive is None else "drive")
    methods = [name for name in board.methods if method in (None, name)]
    if not methods:
        advice = f"Use {' or '.join(board.methods)}." if board.methods else "Give it drive_ids."
        raise EdgeqError(f"{board.name} cannot be flashed by {method or 'any route'}. {advice}")
    if drive is not None and ("drive" not in methods or port == EMULATED):
        raise EdgeqError("--drive has no use with this board, method or port. Leave it out.")

    with tempfile.TemporaryDirectory(prefix="edgeq-drive-") as scratch:
        if port == EMULATED:
            virtual = _new_virtual_board(build, methods)
            connection: Connection = EmulatedConnection(virtual, Path(scratch))
        else:
            connection = Connection(board, port, None if drive is None else Path(drive))
        flasher = _flasher(build, connection, progress or (lambda *_: None))
        # No programmer must ever run for the emulated board, as it would reach a real one.
        used = flasher.flash(
            [AGENT] if port == EMULATED and isinstance(flasher, FpgaFlasher) else methods
        )
    if port == EMULATED:
        flasher.notes = ["This emulated board ends with the command; `edgeq emulate` serves one."]
    return FlashResult(board.name, used, connection.port, flasher.verified, tuple(flasher.notes))
