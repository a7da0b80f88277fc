"""A Network that is open on the engine of an FPGA board."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeq.device.runtime import EngineRuntime
from edgeq.fpga.planner import EnginePlan
from edgeq.fpga.storage import unpack
from edgeq.network import Network, Tensor, Values


@dataclass(frozen=True)
class EngineSession:
    plan: EnginePlan
    runtime: EngineRuntime

    @property
    def network(self) -> Network:
        return self.plan.network

    @property
    def step_count(self) -> int:
        return len(self.plan.steps)

    def run(self, sample: Values) -> NDArray[np.uint8]:
        """The bytes of the output, as the C runtime gives them."""
        self.runtime.write_input(self.plan.input_bytes(sample))
        self.runtime.run()
        data = io.BytesIO(self.runtime.read_output())
        targets = [step.target for step in self.plan.outputs]
        parts = [unpack(x, data.read(x.bytes)).astype(x.tensor.dtype).tobytes() for x in targets]
        return np.frombuffer(b"".join(parts), np.uint8)

    def steps(self, sample: Values) -> Iterator[tuple[str, str, Tensor, Values]]:
        """Runs step by step, and gives the name, the kernel, the output and its values."""
        self.runtime.write_input(self.plan.input_bytes(sample))
        known = {layer.output for layer in self.network.layers}
        for step in self.plan.steps:
            self.runtime.step(step.address)
            if step.stage.output not in known:  # the planner made these codes for a later move
                continue
            values = unpack(step.target, self.runtime.read(step.target_address, step.target.words))
            yield step.stage.name, step.stage.kernel, step.stage.output, values
