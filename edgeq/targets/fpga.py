"""A board with an FPGA, which runs the engine."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import serial

from edgeq.compiler.batches import Progress
from edgeq.compiler.describe import ModelInfo, describe_anywhere, model_info
from edgeq.compiler.example import probe_inputs
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import Planning, refuse_for_engine
from edgeq.device.emulator.server import Emulation
from edgeq.device.emulator.virtual_fpga import VirtualFpga
from edgeq.device.flashing.connection import Connection, EmulatedConnection
from edgeq.device.flashing.flasher import AGENT
from edgeq.device.flashing.fpga import FpgaFlasher
from edgeq.device.ports import connect
from edgeq.device.runtime import EngineRuntime
from edgeq.errors import EdgeqError
from edgeq.files import read_file, read_if_there
from edgeq.fpga.image import EngineImage, as_hex, write_engine_image
from edgeq.fpga.planner import EnginePlan, fitted_engine_plan, plan_engine
from edgeq.fpga.sources import board_files, engine_crc
from edgeq.fpga.synthesis import BITSTREAM_NAMES, bitstream_for
from edgeq.hardware.fpga_board import SLOT_BITS, FpgaBoard
from edgeq.network import Network
from edgeq.report import engine_summary
from edgeq.targets.board import BoardTarget
from edgeq.targets.builds import Build, SavedBuild, SavedReport
from edgeq.targets.engine_session import EngineSession

_VERILOG, _MEMORY_IMAGE = "verilog", "model.hex"


class FpgaTarget(BoardTarget[FpgaBoard]):
    def describe(self, model: CompiledModel) -> ModelInfo:
        """A model that does not fit is shown as the C runtime plans it, without a time."""
        refuse_for_engine(model.planning, self.board)
        plan, problems = plan_engine(model.network, self.board.engine)
        if plan is not None:
            return self._described(model, plan, write_engine_image(plan))
        info = replace(describe_anywhere(model), cycles=None, timing=None)
        return replace(info, board=self.name, fits=False, problems=tuple(problems))

    def _described(self, model: CompiledModel, plan: EnginePlan, image: EngineImage) -> ModelInfo:
        board, word_bytes = self.board, self.board.engine.word_bytes
        return model_info(
            model,
            map(engine_summary.describe_step, plan.steps),
            model_hash=image.model_hash,
            weight_bytes=sum(step.weight_bytes for step in plan.steps),
            image_bytes=len(image.data),
            arena_bytes=sum(plan.program.banks.words) * word_bytes,
            notes=engine_summary.notes(plan),
            board=board.name,
            fits=True,
            flash_bytes=len(image.data),
            flash_limit=1 << SLOT_BITS,
            ram_bytes=plan.program.words * word_bytes,
            ram_limit=board.engine.memory_bytes,
            cycles=plan.cycles,
            clock_hz=board.clock_hz,
            seconds=plan.cycles / board.clock_hz,
            timing="planned",
        )

    def _plan(self, network: Network, planning: Planning) -> EnginePlan:
        refuse_for_engine(planning, self.board)
        return fitted_engine_plan(network, self.board)

    def cycles(self, model: CompiledModel) -> int:
        """The engine takes exactly the cycles that its planner counts, so nothing is simulated."""
        return self._plan(model.network, model.planning).cycles

    @contextmanager
    def open(
        self, network: Network, planning: Planning, port: str | None
    ) -> Iterator[EngineSession]:
        plan = self._plan(network, planning)
        image = write_engine_image(plan)
        with connect(port, self.board, lambda: self._virtual(image.data)) as serial_port:
            yield EngineSession(plan, EngineRuntime(serial_port, self.board, image))

    def build(self, model: CompiledModel, with_bitstream: bool) -> Build:
        board, plan = self.board, self._plan(model.network, model.planning)
        image, samples = write_engine_image(plan), probe_inputs(model)
        inputs, outputs = (
            np.stack([np.frombuffer(convert(sample), np.uint8) for sample in samples])
            for convert in (plan.input_bytes, plan.expected_bytes)
        )
        sources = board_files(board) | {_MEMORY_IMAGE: as_hex(image.data)}
        build = Build(
            board,
            self._described(model, plan, image),
            image,
            code=b"",
            files={f"{_VERILOG}/{name}": data for name, data in sources.items()},
            inputs=inputs,
            outputs=outputs,
            report={
                "engine_crc": engine_crc(board),
                "step_addresses": [step.address for step in plan.steps],
            },
        )
        if not with_bitstream:
            return build
        bitstream = bitstream_for(board)
        return replace(
            build,
            code=bitstream.data,
            files={self._bitstream_name: bitstream.data, **build.files},
            usage=vars(bitstream.figures),
            report=asdict(bitstream.figures) | build.report,
        )

    @property
    def _bitstream_name(self) -> str:
        return BITSTREAM_NAMES[self.board.chip.family]

    def _bitstream_in(self, folder: Path, report: SavedReport) -> Path | None:
        return folder / self._bitstream_name if report.code_bytes else None

    def read_flash(
        self, folder: Path, report: SavedReport, image: bytes
    ) -> tuple[EngineImage, bytes] | None:
        engine, found = self.board.engine, EngineImage(image)
        bitstream = self._bitstream_in(folder, report)
        is_whole = (
            found.is_whole
            and found.geometry == engine.geometry
            and zlib.crc32(read_file(bitstream, "bitstream") if bitstream else b"")
            == report.code_crc
            and len(report.step_addresses) == len(report.layers)
            and all(0 <= address < engine.words for address in report.step_addresses)
        )
        return (found, image) if is_whole else None

    def unlisted_files(self, folder: Path, report: SavedReport) -> set[str]:
        """Nothing records the contents of the Verilog, so its files are known by their names."""
        names = {f"{_VERILOG}/{name}" for name in [*board_files(self.board), _MEMORY_IMAGE]}
        bitstream = self._bitstream_in(folder, report)
        if bitstream and zlib.crc32(read_if_there(bitstream)) == report.code_crc:
            names.add(bitstream.name)
        return names

    def emulate(self, build: SavedBuild | None, bootloader: bool, tcp: int | None) -> Emulation:
        if bootloader:
            raise EdgeqError(f"{self.name} has no serial bootloader. Leave out --bootloader.")
        return Emulation(self._virtual(build.flash if build else b""), tcp)

    def _virtual(self, flash: bytes) -> VirtualFpga:
        return VirtualFpga(self.board, flash)

    def _runtime(
        self, port: serial.SerialBase, build: SavedBuild
    ) -> tuple[EngineRuntime, list[int]]:
        runtime = EngineRuntime(port, self.board, EngineImage(build.flash))
        return runtime, build.report.step_addresses

    def _flasher(self, build: SavedBuild, to: Connection, progress: Progress) -> FpgaFlasher:
        bitstream, image = self._bitstream_in(build.folder, build.report), EngineImage(build.flash)
        return FpgaFlasher(self.board, bitstream, build.report.engine_crc, image, to, progress)

    def _emulated_connection(
        self, build: SavedBuild, methods: list[str], drive: Path
    ) -> tuple[Connection, list[str]]:
        """No programmer may run for the emulated board, as it would reach a real one."""
        if AGENT not in methods:
            raise EdgeqError("The emulated FPGA takes no bitstream. Leave out --method.")
        return EmulatedConnection(VirtualFpga(self.board), drive), [AGENT]
