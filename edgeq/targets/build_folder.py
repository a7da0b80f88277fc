"""The folder that `edgeq build` writes, and that `flash`, `bench` and `emulate` read."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgeq.data.array_files import read_arrays, to_npz
from edgeq.errors import EdgeqError
from edgeq.files import read_file
from edgeq.firmware.flash_files import ERASED, to_hex, to_uf2
from edgeq.fpga.image import EngineImage
from edgeq.hardware.board import AnyBoard, Board, board_from_fields
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.network import Values
from edgeq.plan.image import Image, seal
from edgeq.targets.engine_folder import SavedEngineBuild, all_engine_files, read_engine_build

FORMAT_VERSION = 1

ELF, BIN, HEX, UF2 = "firmware.elf", "firmware.bin", "firmware.hex", "firmware.uf2"
IMAGE, REPORT, PROBES = "model.eqb", "report.json", "probes.npz"


def flash_files(board: Board, flash: bytes) -> dict[str, bytes]:
    """The contents of flash, in each form that the board's tools take."""
    start = board.family.flash_start
    if board.family.drive_file == UF2:
        return {BIN: flash, UF2: to_uf2(start, flash)}
    return {BIN: flash, HEX: to_hex(start, flash)}


def stale_files(folder: Path, written: Iterable[str]) -> set[str]:
    """An earlier build for another board may have left a file that would flash the wrong model."""
    return {ELF, BIN, HEX, UF2, *all_engine_files()} - set(written) if has_build(folder) else set()


def report_file(fields: dict[str, Any], board: AnyBoard, code: bytes) -> bytes:
    """It holds the board's whole definition, so a build needs no other file later."""
    definition = board.definition
    own = {"code_bytes": len(code), "code_crc": zlib.crc32(code), "board_definition": definition}
    report = {"format_version": FORMAT_VERSION, **fields, **own}
    return (json.dumps(report, indent=2) + "\n").encode()


def probes_file(inputs: Values, outputs: Values, image: Image | EngineImage) -> bytes:
    """Inputs as the runtime takes them, and the reference's outputs for them."""
    return to_npz({"inputs": inputs, "outputs": outputs, "model_hash": np.array(image.model_hash)})


@dataclass(frozen=True)
class SavedBuild:
    board: Board
    flash: bytes
    code_crc: int
    layers: list[tuple[str, str, int]]
    """The name, kernel and MACs of each step."""
    image: Image
    inputs: Values
    outputs: Values


def has_build(folder: Path) -> bool:
    try:
        return (folder / REPORT).is_file()
    except OSError:
        return False


def _read_firmware_build(
    folder: Path,
    board: Board,
    report: dict[str, Any],
    layers: list[tuple[str, str, int]],
    image: Image,
    probes: tuple[Values, Values],
) -> SavedBuild | None:
    """None if the files do not belong together."""
    flash = read_file(folder / BIN, "firmware")
    code, code_crc = flash[: report["code_bytes"]], report["code_crc"]
    is_whole = seal(image.data) == image.data and len(layers) == image.step_count
    is_whole &= flash == code.ljust(board.family.code_bytes, ERASED) + image.data
    is_whole &= zlib.crc32(code) == code_crc
    return SavedBuild(board, flash, code_crc, layers, image, *probes) if is_whole else None


def read_build(folder: Path) -> SavedBuild | SavedEngineBuild:
    if not has_build(folder):
        raise EdgeqError(
            f"There is no build in {folder}. Run `edgeq build --board BOARD` first, and give the "
            "folder that it writes."
        )
    damaged = EdgeqError(
        f"The files in {folder} are damaged, or from different builds. Run `edgeq build` again."
    )
    data = read_file(folder / IMAGE, "model image")
    build: SavedBuild | SavedEngineBuild | None
    try:
        report = json.loads(read_file(folder / REPORT, "report"))
        if report["format_version"] > FORMAT_VERSION:
            raise EdgeqError(f"A newer edgeq made the build in {folder}. Upgrade, or build again.")
        title = str(folder / REPORT)
        board = board_from_fields(str(report["board"]), report["board_definition"], title)
        layers = [(str(x["name"]), str(x["kernel"]), int(x["macs"])) for x in report["layers"]]
        try:
            names = ["inputs", "outputs", "model_hash"]
            inputs, outputs, probed_hash = read_arrays(folder / PROBES, "probes", names)
        except EdgeqError:
            raise damaged from None
        probes = inputs, outputs
        if isinstance(board, FpgaBoard):
            build = read_engine_build(folder, board, report, layers, EngineImage(data), probes)
        else:
            build = _read_firmware_build(folder, board, report, layers, Image(data), probes)
        if build is None or not report["model_hash"] == build.image.model_hash == str(probed_hash):
            raise damaged
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged from None
    return build
