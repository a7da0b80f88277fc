"""A Network that is open in the C runtime, on the host or on a microcontroller."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edgeq.network import Network, Tensor, Values
from edgeq.plan.fusion import Output
from edgeq.plan.layout import qwords, unpack
from edgeq.plan.planner import Plan


class Runtime(Protocol):
    """The C runtime with an image open, on the host or behind a serial port."""

    def set_shape(self, height: int, width: int) -> None: ...
    def write_input(self, data: bytes) -> None: ...
    def run(self) -> object: ...
    def step(self, index: int) -> object: ...
    def read_arena(self, offset: int, size: int) -> bytes: ...
    def read_state(self, offset: int, size: int) -> bytes: ...
    def read_output(self) -> bytes: ...


@dataclass(frozen=True)
class Session:
    plan: Plan
    runtime: Runtime

    @property
    def network(self) -> Network:
        return self.plan.network

    @property
    def step_count(self) -> int:
        return len(self.plan.runtime_steps)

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
        """Runs step by step, and gives the name, the kernel, the output and its values.

        Of a cascade, only the last output is ever whole.
        """
        self.write_input(sample)
        for index, (*earlier, step) in enumerate(self.plan.runtime_steps):
            self.runtime.step(index)
            layer, tensor = step.operation.layer, step.operation.output
            if isinstance(layer, Output):
                data = self.read_output()[layer.offset :].tobytes()
                values = np.frombuffer(data, tensor.dtype, tensor.size).reshape(tensor.shape)
            elif (offset := self.plan.state.offsets.get(tensor)) is not None:
                values = unpack(tensor, self.runtime.read_state(offset, 4 * qwords(tensor)))
            else:
                stored = self.runtime.read_arena(self.plan.offsets[tensor], 4 * qwords(tensor))
                values = unpack(tensor, stored)
            if earlier:
                yield f"{earlier[0].operation.layer.name} to {layer.name}", "loop", tensor, values
            else:
                yield layer.name, step.variant.kernel, tensor, values
