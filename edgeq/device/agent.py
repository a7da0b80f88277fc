"""The host's side of the serial agent: stores, runs and times a model on a board."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import serial

from edgeq.csource import PROTOCOL, describe_status
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.hello import Hello
from edgeq.device.link import PATIENCE_SECONDS, Link
from edgeq.device.ports import is_served_locally
from edgeq.errors import EdgeqError, some
from edgeq.firmware.flash_files import ERASED
from edgeq.firmware.link import work_bytes
from edgeq.fpga.image import EngineImage
from edgeq.hardware.board import AnyBoard, Board
from edgeq.hardware.mcu_board import PortableBoard
from edgeq.plan.image import Image
from edgeq.plan.layout import round_up

_MAX_DATA = PROTOCOL["MAX_DATA"]
_ERASE_SECONDS = _OPEN_SECONDS = 10.0
_PORTABLE_RUN_SECONDS = 60.0


@dataclass(frozen=True)
class Cost:
    cycles: int
    peak_stack: int
    instructions: int | None
    """The instructions that ran, which only the emulator knows."""
    estimated_cycles: int | None = None
    """The cycles with those spent waiting for flash, if the emulator models them."""


class Agent:
    """A board that has answered a hello."""

    def __init__(self, port: serial.SerialBase, seconds: float = PATIENCE_SECONDS) -> None:
        self.port, self.link = port, Link(port)
        self.hello = self._greet(seconds)
        if self.hello.fast_baud and not is_served_locally(port):
            self.link.speed_up(self.hello.fast_baud)

    def _greet(self, seconds: float = PATIENCE_SECONDS) -> Hello:
        if hello := Hello.parse(self.link.request("HELLO", seconds=seconds)):
            return hello
        raise self.link.malformed("HELLO")

    def other_board(self, board: AnyBoard) -> str | None:
        """Completes "The board ...", if its firmware is for another board."""
        if (name := self.hello.board) == board.firmware_name:
            return None
        return f"runs firmware for {name.decode(errors='replace')!r}, not for {board.name!r}"

    def why_not_holding(self, board: AnyBoard, image: Image | EngineImage) -> str | None:
        """Completes "The board ...", unless it is ready to run exactly this image. The portable
        agent may be on any board."""
        if not self.hello.is_portable and (problem := self.other_board(board)):
            return problem
        if self.hello.model_status:
            return f"cannot run a model: {describe_status(self.hello.model_status)}"
        if self.hello.model_hash != image.header["model_hash"]:
            return "holds another model"
        if self.hello.image_crc != image.header["crc"]:
            return "holds another build of this model"
        return None

    def check_holding(self, board: AnyBoard, image: Image | EngineImage) -> None:
        if problem := self.why_not_holding(board, image):
            advice = "Run `edgeq build` for this model and board, and then `edgeq flash`."
            if isinstance(image, Image) and image.state_bytes:
                advice += (
                    " For --stream, flash the folder `stream` inside the build, if it has one."
                )
            if self.hello.is_portable or isinstance(board, PortableBoard):
                advice = (
                    f"Its firmware is for {self.hello.board.decode(errors='replace')!r}. Give the "
                    "model and the options of its export, or export with --agent and upload again."
                )
            raise EdgeqError(f"The board on {self.port.port} {problem}. {advice}")

    def why_not_storing(self, board: Board, image: Image) -> str | None:
        """Completes "The board ...", unless its firmware can take the image and run it."""
        hello = self.hello
        if problem := self.other_board(board):
            return problem
        if hello.write_bytes is None:
            return "cannot write its own flash"
        if image.version not in (known := hello.image_versions):
            return (
                f"has firmware from another release of edgeq, which reads image format "
                f"{known[-1] if image.version > known[-1] else known[0]} and not {image.version}"
            )
        if missing := [name for name in image.kernels if name not in hello.kernels]:
            return f"has firmware that lacks a kernel that this model needs: {some(missing)}"
        if len(image.data) > hello.model_room or work_bytes(image) > hello.work_room:
            return "has firmware that leaves too little room for this model"
        return None

    def store(self, image: Image | EngineImage, progress: Callable[[int, int], None]) -> None:
        """Replaces the model. Its header goes last, so an unfinished upload is no model at all."""
        if self.hello.write_bytes is None:
            raise EdgeqError(
                f"The board on {self.port.port} cannot write its own flash. Use another route."
            )
        data = image.data.ljust(round_up(len(image.data), self.hello.write_bytes), ERASED)
        erased = 0
        while erased < len(data):
            reply = self.link.request("ERASE", struct.pack("<I", erased), _ERASE_SECONDS)
            erased = max(int.from_bytes(reply, "little"), erased + 1)
        starts = range(0, len(data), _MAX_DATA)
        for done, start in enumerate([*starts[1:], 0], 1):
            self.link.request("PROGRAM", struct.pack("<I", start) + data[start : start + _MAX_DATA])
            progress(done, len(starts))
        self.link.request("OPEN", seconds=_OPEN_SECONDS)
        self.hello = self._greet()

    def write(self, offset: int, data: bytes) -> None:
        """Writes into the work memory."""
        for start in range(0, len(data), _MAX_DATA):
            place = struct.pack("<I", offset + start)
            self.link.request("WRITE", place + data[start : start + _MAX_DATA])

    def read(self, offset: int, size: int) -> bytes:
        end = offset + size
        return b"".join(
            self.link.request("READ", struct.pack("<2I", start, min(_MAX_DATA, end - start)))
            for start in range(offset, end, _MAX_DATA)
        )

    def run(self) -> Cost:
        return self._timed("RUN", b"")

    def step(self, number: int) -> Cost:
        return self._timed("STEP", struct.pack("<I", number))

    def _timed(self, command: str, payload: bytes) -> Cost:
        """Makes a request that the board times, and waits for as long as its counter lasts."""
        seconds = _PORTABLE_RUN_SECONDS if self.hello.is_portable else 2**32 / self.hello.clock_hz
        reply = self.link.request(command, payload, seconds)
        cost = PROTOCOL.unpack("eq_cost", reply)
        cycles = cost["cycles"] * self.hello.clock_hz // self.hello.timer_hz
        virtual = self.port.board if isinstance(self.port, EmulatedPort) else None
        instructions = virtual.timed_instructions if virtual else None
        stalls = virtual.timed_stalls if isinstance(virtual, VirtualBoard) else None
        estimate = None if stalls is None else cycles + stalls
        return Cost(cycles, cost["peak_stack"], instructions, estimate)
