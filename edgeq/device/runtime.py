"""A board that holds a model, which the host runs and times through the board's agent."""

import abc
import struct

import serial

from edgeq.csource import PROTOCOL
from edgeq.device.agent import Agent, Cost
from edgeq.device.ports import is_served_locally
from edgeq.fpga.image import EngineImage
from edgeq.hardware.board import AnyBoard, Board
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.hardware.mcu_board import PortableBoard
from edgeq.plan.image import Image
from edgeq.plan.layout import round_up


class DeviceRuntime(abc.ABC):
    """What a microcontroller and an FPGA both offer, once they hold exactly `image`."""

    def __init__(
        self, port: serial.SerialBase, board: AnyBoard, image: Image | EngineImage
    ) -> None:
        self._agent, self._header = Agent(port), image.header
        self._agent.check_holding(board, image)
        self.clock_hz = self._agent.hello.clock_hz

    @property
    def unit(self) -> str:
        """What a cost counts: "cycles", "instructions" or "nanoseconds"."""
        return "cycles"

    def reset(self) -> None:  # noqa: B027
        """Starts another stream, if the model has state."""

    @property
    def timing(self) -> str:
        """How the cycles are counted: "measured", "modelled" or "simulated".

        Another maker's emulator may look just like a chip. So nothing is called measured that a
        program on this computer serves.
        """
        is_simulated = self._agent.hello.is_emulated or is_served_locally(self._agent.port)
        return "simulated" if is_simulated else "measured"

    def run(self) -> Cost:
        return self._agent.run()

    @abc.abstractmethod
    def step(self, step: int, /) -> Cost:
        """Runs one step: a microcontroller's by its number, or an FPGA's by its address."""

    @abc.abstractmethod
    def write_input(self, data: bytes) -> None: ...

    @abc.abstractmethod
    def read_output(self) -> bytes: ...


class BoardRuntime(DeviceRuntime):
    """The C runtime on a microcontroller."""

    def __init__(self, port: serial.SerialBase, board: Board | PortableBoard, image: Image) -> None:
        super().__init__(port, board, image)
        self._core, self._has_state = board.core, image.state_bytes > 0

    @property
    def unit(self) -> str:
        hello = self._agent.hello
        if hello.is_emulated and self._core.cycle_table is None:
            return "instructions"
        return "nanoseconds" if hello.timer == PROTOCOL["TIMER_WALL"] else "cycles"

    @property
    def timing(self) -> str:
        hello = self._agent.hello
        if hello.is_emulated and self._core.cycle_table:
            return "modelled"
        # The firmware takes SysTick only if the cycle counter stands still, which no chip's does.
        if self._core.has_cycle_counter and hello.timer == PROTOCOL["TIMER_SYSTICK"]:
            return "simulated"
        return super().timing

    def set_shape(self, height: int, width: int) -> None:
        self._agent.link.request("SHAPE", struct.pack("<2I", height, width))

    def reset(self) -> None:
        """Starts another stream. Only a model with state needs it, so old firmware never does."""
        if self._has_state:
            self._agent.link.request("RESET")

    def step(self, step: int, /) -> Cost:
        return self._agent.step(step)

    def write_arena(self, offset: int, data: bytes) -> None:
        self._agent.write(offset, data)

    def read_arena(self, offset: int, size: int) -> bytes:
        return self._agent.read(offset, size)

    def write_input(self, data: bytes) -> None:
        self.write_arena(self._header["arena_bytes"], data)

    def read_output(self) -> bytes:
        return self.read_arena(self._header["arena_bytes"], self._header["output_bytes"])

    def read_state(self, offset: int, size: int) -> bytes:
        header = self._header
        end = header["arena_bytes"] + max(header["input_bytes"], header["output_bytes"])
        return self.read_arena(round_up(end, 4) + offset, size)


class EngineRuntime(DeviceRuntime):
    """The engine on an FPGA. Addresses count words of its main memory."""

    def __init__(self, port: serial.SerialBase, board: FpgaBoard, image: EngineImage) -> None:
        super().__init__(port, board, image)
        self._word_bytes = board.engine.word_bytes

    def step(self, step: int, /) -> Cost:
        return self._agent.step(step * self._word_bytes)

    def read(self, address: int, words: int) -> bytes:
        return self._agent.read(address * self._word_bytes, words * self._word_bytes)

    def write_input(self, data: bytes) -> None:
        whole_words = data.ljust(round_up(len(data), self._word_bytes), b"\0")
        self._agent.write(self._header["input_address"] * self._word_bytes, whole_words)

    def read_output(self) -> bytes:
        return self.read(self._header["output_address"], self._header["output_words"])
