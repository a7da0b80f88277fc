"""What a build folder holds for an FPGA board."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeq.files import read_file
from edgeq.fpga.image import EngineImage, as_hex
from edgeq.fpga.planner import EnginePlan
from edgeq.fpga.sources import Files, board_files, engine_crc, shipped
from edgeq.fpga.synthesis import BITSTREAM_NAMES
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.network import Values

_VERILOG, _MEMORY_IMAGE = "verilog", "model.hex"


@dataclass(frozen=True)
class SavedEngineBuild:
    board: FpgaBoard
    bitstream: Path | None
    engine_crc: int
    layers: list[tuple[str, str, int]]
    """The name, kernel and MACs of each step."""
    step_addresses: list[int]
    image: EngineImage
    inputs: Values
    outputs: Values
    """Both as they lie in the engine's memory."""

    @property
    def flash(self) -> bytes:
        """What the model's slot holds."""
        return self.image.data


def engine_files(board: FpgaBoard, image: EngineImage, bitstream: bytes) -> Files:
    sources = board_files(board) | {_MEMORY_IMAGE: as_hex(image.data)}
    own = {BITSTREAM_NAMES[board.chip.family]: bitstream} if bitstream else {}
    return own | {f"{_VERILOG}/{name}": data for name, data in sources.items()}


def all_engine_files() -> set[str]:
    """The names that `engine_files` gives for any board."""
    sources = [*shipped("engine"), *shipped("front"), *shipped("tops")]
    generated = ["eq_board.vh", "pins.pcf", "pins.lpf", _MEMORY_IMAGE]
    return {*BITSTREAM_NAMES.values(), *(f"{_VERILOG}/{name}" for name in sources + generated)}


def engine_fields(board: FpgaBoard, plan: EnginePlan) -> dict[str, Any]:
    """For report.json."""
    addresses = [step.address for step in plan.steps]
    return {"engine_crc": engine_crc(board), "step_addresses": addresses}


def read_engine_build(
    folder: Path,
    board: FpgaBoard,
    report: dict[str, Any],
    layers: list[tuple[str, str, int]],
    image: EngineImage,
    probes: tuple[Values, Values],
) -> SavedEngineBuild | None:
    """None if the files do not belong together."""
    path = folder / BITSTREAM_NAMES[board.chip.family] if report["code_bytes"] else None
    addresses = [int(address) for address in report["step_addresses"]]
    is_whole = image.is_whole and image.header["geometry"] == board.engine.geometry
    is_whole &= zlib.crc32(read_file(path, "bitstream") if path else b"") == report["code_crc"]
    is_whole &= len(addresses) == len(layers) and all(
        0 <= at < board.engine.words for at in addresses
    )
    build = SavedEngineBuild(
        board, path, int(report["engine_crc"]), layers, addresses, image, *probes
    )
    return build if is_whole else None
