"""The host's side of the serial agent: stores, runs and times a model on a board."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import serial

from edgeq.csource import PROTOCOL, describe_status
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.link import PATIENCE_SECONDS, Link
from edgeq.errors import EdgeqError
from edgeq.firmware.flash_files import ERASED
from edgeq.fpga.image import EngineImage
from edgeq.hardware.board import AnyBoard, Board
from edgeq.plan.image import Image
from edgeq.plan.layout import round_up

_MAX_DATA = PROTOCOL["MAX_DATA"]
_ERASE_SECONDS = _OPEN_SECONDS = 10.0


@dataclass(frozen=True)
class Cost:
    cycles: int
    peak_stack: int
    instructions: int | None
    """Only the emulator knows them."""


class Agent:
    """A board that has answered a hello."""

    def __init__(self, port: serial.SerialBase, seconds: float = PATIENCE_SECONDS) -> None:
        self.port, self.link = port, Link(port)
        self.hello = self._greet(seconds)
        """The fields of eq_hello."""

    def _greet(self, seconds: float = PATIENCE_SECONDS) -> dict[str, int]:
        return PROTOCOL.unpack("eq_hello", self.link.request("HELLO", seconds=seconds))

    @property
    def is_emulated(self) -> bool:
        return self.hello["cpu_id"] >> 24 == 0

    def other_board(self, board: AnyBoard) -> str | None:
        name = self.hello["board"].to_bytes(PROTOCOL["BOARD_NAME_BYTES"], "little").rstrip(b"\0")
        if name == board.firmware_name:
            return None
        return f"runs firmware for {name.decode(errors='replace')!r}, not for {board.name!r}"

    def why_not_holding(self, board: AnyBoard, image: Image | EngineImage) -> str | None:
        """Completes "The board ...", unless it is ready to run exactly this image."""
        if problem := self.other_board(board):
            return problem
        if self.hello["model_status"]:
            return f"cannot run a model: {describe_status(self.hello['model_status'])}"
        if self.hello["model_hash"] != image.header["model_hash"]:
            return "holds another model"
        if self.hello["image_crc"] != image.header["crc"]:
            return "holds another build of this model"
        return None

    def check_holding(self, board: AnyBoard, image: Image | EngineImage) -> None:
        if problem := self.why_not_holding(board, image):
            raise EdgeqError(
                f"The board on {self.port.port} {problem}. Run `edgeq build` for this model and "
                "board, and then `edgeq flash`."
            )

    def why_not_storing(self, board: Board, image: Image) -> str | None:
        """Completes "The board ...", unless its firmware can take the image and run it."""
        hello, header = self.hello, image.header
        work = header["arena_bytes"] + max(header["input_bytes"], header["output_bytes"])
        if problem := self.other_board(board):
            return problem
        if not hello["stores_models"]:
            return "cannot write its own flash"
        if hello["image_version"] != header["version"]:
            return f"reads image format {hello['image_version']}, not {header['version']}"
        if header["kernels"] & ~hello["kernels"]:
            return "lacks a kernel that this model needs"
        if len(image.data) > hello["model_room"] or work > hello["work_room"]:
            return "has firmware that leaves too little room for this model"
        return None

    def store(self, image: Image | EngineImage, progress: Callable[[int, int], None]) -> None:
        """Replaces the model. Its header goes last, so an unfinished upload is no model at all."""
        data = image.data.ljust(round_up(len(image.data), PROTOCOL["PROGRAM_ALIGN"]), ERASED)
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
        """Into the work memory."""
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
        """Waits for as long as the 32-bit cycle counter can count."""
        reply = self.link.request(command, payload, seconds=2**32 / self.hello["clock_hz"])
        is_emulated = isinstance(self.port, EmulatedPort)
        instructions = self.port.board.timed_instructions if is_emulated else None
        return Cost(**PROTOCOL.unpack("eq_cost", reply), instructions=instructions)


class BoardRuntime:
    """A board that holds `image`."""

    def __init__(self, port: serial.SerialBase, board: Board, image: Image) -> None:
        self._agent, self._header = Agent(port), image.header
        self._agent.check_holding(board, image)
        self.clock_hz = self._agent.hello["clock_hz"]
        # A real Cortex-M4 board always has a cycle counter that runs.
        is_stopped = self._agent.hello["timer"] != PROTOCOL["TIMER_CYCCNT"]
        if self._agent.is_emulated:
            self.timing = "modelled"
        elif is_stopped and board.family.cpu == "cortex-m4":
            self.timing = "simulated"
        else:
            self.timing = "measured"

    def set_shape(self, height: int, width: int) -> None:
        self._agent.link.request("SHAPE", struct.pack("<2I", height, width))

    def write_input(self, data: bytes) -> None:
        self._agent.write(self._header["arena_bytes"], data)

    def run(self) -> Cost:
        return self._agent.run()

    def step(self, index: int) -> Cost:
        return self._agent.step(index)

    def write_arena(self, offset: int, data: bytes) -> None:
        self._agent.write(offset, data)

    def read_arena(self, offset: int, size: int) -> bytes:
        return self._agent.read(offset, size)

    def read_output(self) -> bytes:
        return self.read_arena(self._header["arena_bytes"], self._header["output_bytes"])
