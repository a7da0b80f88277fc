"""A network on the engine of an FPGA board."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeq.device.engine_runtime import EngineRuntime
from edgeq.device.ports import open_port
from edgeq.fpga.image import write_engine_image
from edgeq.fpga.planner import EnginePlan, fitted_engine_plan
from edgeq.fpga.storage import unpack
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.network import Network, Tensor, Values


@dataclass(frozen=True)
class EngineSession:
    plan: EnginePlan
    runtime: EngineRuntime

    def run(self, sample: Values) -> NDArray[np.uint8]:
        """The bytes of the output, as the C runtime gives them."""
        self.runtime.write_input(self.plan.input_bytes(sample))
        self.runtime.run()
        target = self.plan.steps[-1].target
        values = unpack(target, self.runtime.read_output()).astype(target.tensor.dtype)
        return np.frombuffer(values.tobytes(), np.uint8)

    def steps(self, sample: Values) -> Iterator[tuple[str, str, Tensor, Values]]:
        """Runs step by step, and gives the name, the kernel, the output and its values."""
        self.runtime.write_input(self.plan.input_bytes(sample))
        for step in self.plan.steps:
            self.runtime.step(step.address)
            values = unpack(step.target, self.runtime.read(step.target_address, step.target.words))
            yield step.stage.conv.name, step.stage.kernel, step.stage.output, values


@contextmanager
def open_engine_session(
    network: Network, board: FpgaBoard, port: str | None
) -> Iterator[EngineSession]:
    plan = fitted_engine_plan(network, board)
    image = write_engine_image(plan)
    with open_port(port, board, lambda: image.data, timed=True) as serial_port:
        yield EngineSession(plan, EngineRuntime(serial_port, board, image))
