"""A build for any board: as a target makes it, and as it is read back from its folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from edgeq.compiler.describe import ModelInfo
from edgeq.firmware.export.agent import SavedLayer, runtime_steps
from edgeq.fpga.image import EngineImage
from edgeq.hardware.board import AnyBoard
from edgeq.network import Values
from edgeq.plan.image import Image
from edgeq.plan.planner import Plan

IMAGE, REPORT, PROBES = "model.eqb", "report.json", "probes.npz"
STREAM = "stream"
"""The folder, inside a build's, of the build of its model's stream."""
AnyImage = Image | EngineImage


@dataclass(frozen=True)
class Build:
    board: AnyBoard
    info: ModelInfo
    image: AnyImage
    code: bytes
    """The firmware without its model, or the bitstream."""
    files: dict[str, bytes]
    """The files that only this kind of board has, by name."""
    inputs: Values
    outputs: Values
    """Two inputs as the board takes them, and the reference's outputs for them. `bench` times one
    as a whole, and the other step by step."""
    plan: Plan | None = None
    """The C runtime's plan, whose arena the report's page draws."""
    usage: dict[str, Any] = field(default_factory=dict)
    """What a bitstream uses of its FPGA, as fields of BuildResult."""
    report: dict[str, Any] = field(default_factory=dict)
    """The keys of report.json that only this kind of board has."""


class SavedStream(msgspec.Struct):
    """What a build that runs one hop of a stream knows of time."""

    hop: int
    rate: float | None


class SavedReport(msgspec.Struct):
    """The keys of report.json that edgeq reads back."""

    format_version: int
    board: str
    board_definition: dict[str, Any]
    model_hash: str
    layers: list[SavedLayer]
    code_bytes: int
    code_crc: int
    files: dict[str, str] | None = None
    """The digest of each file of the build. Version 1 has none."""
    engine_crc: int = 0
    step_addresses: list[int] = []
    stream: SavedStream | None = None
    ram_bytes: int | None = None

    @property
    def steps(self) -> list[SavedLayer]:
        return runtime_steps(self.layers)


@dataclass(frozen=True)
class SavedBuild:
    folder: Path
    board: AnyBoard
    report: SavedReport
    image: AnyImage
    flash: bytes
    """A microcontroller's whole flash, or the model's slot in an FPGA's."""
    inputs: Values
    outputs: Values
    is_stale: bool = False
    """Whether a file that it was made from has changed since."""

    @property
    def probes(self) -> list[tuple[bytes, bytes]]:
        """The bytes of each input and of its output."""
        return [(x.tobytes(), y.tobytes()) for x, y in zip(self.inputs, self.outputs, strict=True)]
