"""A board whose firmware the user builds, from an export with the portable agent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import msgspec

from edgeq.compiler.describe import ModelInfo, describe_on
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import Planning, plan_for
from edgeq.device.emulator.port import EMULATED
from edgeq.device.flashing.connection import Connection
from edgeq.device.runtime import BoardRuntime
from edgeq.errors import EdgeqError, some, warn
from edgeq.files import read_file
from edgeq.firmware.export.agent import AGENT_FILE_VERSION, AGENT_SUFFIX, AgentFile, runtime_steps
from edgeq.hardware.board import board_from_fields
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.hardware.mcu_board import PortableBoard
from edgeq.network import Network
from edgeq.plan.image import Image, seal
from edgeq.targets.board import SerialTarget
from edgeq.targets.builds import REPORT
from edgeq.targets.results import BenchResult
from edgeq.targets.sessions import Session
from edgeq.targets.timing import time_model


class PortableTarget(SerialTarget[PortableBoard]):
    has_cycle_model = False

    def describe(self, model: CompiledModel) -> ModelInfo:
        return describe_on(model, self.board)

    def cycles(self, model: CompiledModel) -> int:
        return plan_for(model.network, self.board, model.planning)[0].estimated_cycles

    @contextmanager
    def open(self, network: Network, planning: Planning, port: str | None) -> Iterator[Session]:
        plan, image = plan_for(network, self.board, planning)
        with self._connect(port, self._refuse) as serial_port:
            runtime = BoardRuntime(serial_port, self.board, image)
            runtime.set_shape(*network.input.shape[:2])
            yield Session(plan, runtime)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise EdgeqError(
            f"edgeq has no firmware and no emulator of its own for {self.name}. "
            + self.board.export_advice
        )

    build = flash = emulate = _refuse


def agent_file_in(path: Path, port: str | None) -> Path | None:
    """An export's agent file, if `path` is one, or has one and no build."""
    if path.name.endswith(AGENT_SUFFIX):
        return path
    folders = filter(os.path.isdir, (path, path / "extras"))
    found = sorted(x for folder in folders for x in folder.glob(f"*{AGENT_SUFFIX}"))
    if len(found) > 1:
        raise EdgeqError(
            f"{path} has several models with an agent. Give the file of the one that the board "
            f"runs: {some(map(str, found))}."
        )
    if not found or not (path / REPORT).is_file():
        return next(iter(found), None)
    if port != EMULATED:
        warn(f"{path} has a build, which is timed. For its export, give {found[0]}.")
    return None


def _read(path: Path) -> tuple[AgentFile, Image]:
    text = read_file(path, "agent file")
    data = read_file(path.with_name(path.name.removesuffix(AGENT_SUFFIX) + "_image.eqb"), "image")
    try:
        if msgspec.json.decode(text)["format_version"] > AGENT_FILE_VERSION:
            raise EdgeqError(f"A newer edgeq wrote {path}. Upgrade, or export again.")
        saved, image = msgspec.json.decode(text, type=AgentFile), Image(data)
        is_same = seal(data) == data and image.header["crc"] == saved.image_crc
        if is_same and saved.probes and len(runtime_steps(saved.layers)) == image.step_count:
            return saved, image
    except (msgspec.DecodeError, ValueError, KeyError, TypeError):
        pass
    raise EdgeqError(f"{path} or the image beside it is damaged. Delete both, and export again.")


def bench_export(path: Path, port: str | None) -> BenchResult:
    """Times the board that runs the export whose agent file is `path`."""
    saved, image = _read(path)
    board = board_from_fields(saved.board, saved.board_definition, str(path))
    if port == EMULATED or isinstance(board, FpgaBoard):
        raise EdgeqError(
            f"{path} belongs to an export, whose firmware edgeq cannot emulate. Upload it and give "
            "the board's port, or use `edgeq build` for a board that is emulated."
        )
    with Connection(board, port, None).open_answering() as serial_port:
        runtime, steps = BoardRuntime(serial_port, board, image), range(image.step_count)
        return time_model(
            runtime,
            runtime_steps(saved.layers),
            steps,
            saved.probes,
            board=board.name,
            cpu=board.processor,
        )
