"""The places where a network can run: the reference, the host, or a board."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeq.compiler.planning import Planning, fitted_plan, open_host, refuse_for_engine
from edgeq.errors import EdgeqError
from edgeq.hardware.board import all_board_names, is_board_file, load_any_board, unknown_name
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.network import Network, Tensor, Values
from edgeq.plan.fusion import Output
from edgeq.plan.layout import qwords, unpack
from edgeq.plan.planner import Plan

if TYPE_CHECKING:
    from edgeq.targets.engine_session import EngineSession

HOST, REFERENCE = "host", "reference"


class Runtime(Protocol):
    """The C runtime with an image open, on the host or behind a serial port."""

    def set_shape(self, height: int, width: int) -> None: ...
    def write_input(self, data: bytes) -> None: ...
    def run(self) -> object: ...
    def step(self, index: int) -> object: ...
    def read_arena(self, offset: int, size: int) -> bytes: ...
    def read_output(self) -> bytes: ...


@dataclass(frozen=True)
class Session:
    plan: Plan
    runtime: Runtime

    def write_input(self, sample: Values) -> None:
        self.runtime.write_input(sample.astype(self.plan.network.input_dtype).tobytes())

    def read_output(self) -> NDArray[np.uint8]:
        return np.frombuffer(
            self.runtime.read_output(), np.uint8, self.plan.network.output_offsets[-1]
        )

    def run(self, sample: Values) -> NDArray[np.uint8]:
        self.write_input(sample)
        self.runtime.run()
        return self.read_output()

    def steps(self, sample: Values) -> Iterator[tuple[str, str, Tensor, Values]]:
        """Runs step by step, and gives the name, the kernel, the output and its values."""
        self.write_input(sample)
        for index, step in enumerate(self.plan.steps):
            self.runtime.step(index)
            layer, tensor = step.operation.layer, step.operation.output
            if isinstance(layer, Output):
                data = self.read_output()[layer.offset :].tobytes()
                values = np.frombuffer(data, tensor.dtype, tensor.size).reshape(tensor.shape)
            else:
                stored = self.runtime.read_arena(self.plan.offsets[tensor], 4 * qwords(tensor))
                values = unpack(tensor, stored)
            yield layer.name, step.variant.kernel, tensor, values


def _session(plan: Plan, runtime: Runtime) -> Session:
    runtime.set_shape(*plan.network.input.shape[:2])
    return Session(plan, runtime)


def check_target(on: str, port: str | None) -> None:
    if on not in (HOST, REFERENCE) and on not in all_board_names() and not is_board_file(on):
        raise unknown_name("target", on, [HOST, REFERENCE, *all_board_names()])
    if port is not None and on in (HOST, REFERENCE):
        raise EdgeqError(
            f"A port is for a board, and the target is {on}. Add --on BOARD, or leave out --port."
        )


@contextmanager
def open_session(
    network: Network, on: str, port: str | None, planning: Planning | None = None
) -> Iterator["Session | EngineSession"]:
    """The C runtime on the host or a board, or an FPGA. Each is imported when it is wanted."""
    if on == HOST:
        yield Session(*open_host(network, planning))
        return

    board = load_any_board(on)
    if isinstance(board, FpgaBoard):
        from edgeq.targets.engine_session import open_engine_session

        refuse_for_engine(planning, board)
        with open_engine_session(network, board, port) as session:
            yield session
        return

    from edgeq.device.agent import BoardRuntime
    from edgeq.device.ports import open_port
    from edgeq.firmware.flash_files import flash_segments, to_bin
    from edgeq.firmware.link import link_firmware

    result, image = fitted_plan(network, board, planning)

    def firmware() -> bytes:
        return to_bin(flash_segments(link_firmware(board, image)))

    with open_port(port, board, firmware, timed=False) as serial_port:
        yield _session(result, BoardRuntime(serial_port, board, image))


@contextmanager
def open_runner(
    network: Network, on: str, port: str | None, planning: Planning | None = None
) -> Iterator[Callable[[Values], NDArray[np.uint8]]]:
    """A function from one sample's input integers to the bytes of its outputs."""
    check_target(on, port)
    if on == REFERENCE:
        from edgeq import reference

        yield partial(reference.run, network)
    else:
        with open_session(network, on, port, planning) as session:
            yield session.run
