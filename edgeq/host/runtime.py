"""One image, opened by the C runtime on the host, with an arena and state of its own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.csource import API, describe_status
from edgeq.errors import EdgeqError, some
from edgeq.host import library
from edgeq.network import Values
from edgeq.plan.image import Image
from edgeq.plan.kernel_list import KERNELS


class HostRuntime:
    def __init__(self, image: Image, core: str | None = None) -> None:
        ffi, self._c = library.load(core)
        self._ffi = ffi
        # These buffers are words, for their alignment.
        self._image = ffi.new("uint32_t[]", len(image.data) // 4 + 1)
        ffi.memmove(self._image, image.data, len(image.data))
        self._model = ffi.new("eq_model *")
        status = self._c.eq_open(self._model, self._image, len(image.data))
        if status == API["ERR_KERNEL"]:
            missing = some(name for name in image.kernels if name not in KERNELS) or "a later one"
            raise EdgeqError(
                f"The model image needs a kernel that this edgeq lacks: {missing}. Upgrade edgeq, "
                "or build the model again."
            )
        self._check(status)
        arena_bytes = self._c.eq_arena_bytes(self._model)
        self._arena = ffi.new("uint32_t[]", arena_bytes // 4)
        self._input = ffi.new("uint8_t[]", image.header["input_bytes"])
        self._output = ffi.new("uint8_t[]", image.header["output_bytes"])
        self._buffers = self._input, self._output, self._arena, arena_bytes
        self._state = ffi.new("uint32_t[]", image.state_bytes // 4)
        self.reset()

    @staticmethod
    def _check(status: int) -> None:
        if status:
            raise EdgeqError(f"The C runtime stopped: {describe_status(status)}.")

    def set_shape(self, height: int, width: int) -> None:
        self._check(self._c.eq_set_shape(self._model, height, width))

    def reset(self) -> None:
        """Returns a model with state to its initial state."""
        self._check(self._c.eq_reset(self._model, self._state, 4 * len(self._state)))

    def write_input(self, data: bytes) -> None:
        self._ffi.buffer(self._input)[: len(data)] = data

    def run(self) -> None:
        self._check(self._c.eq_run(self._model, *self._buffers))

    def run_samples(self, samples: Values) -> NDArray[np.uint8]:
        """Runs the samples as one stream, from the initial state. Each call takes new memory and
        releases the GIL, so threads may call it at once."""
        return self.new_stream()(samples) if len(self._state) else self._run(self._model, samples)

    def new_stream(self) -> Callable[[Values], NDArray[np.uint8]]:
        """A function that runs one stream's next samples. It has a state of its own."""
        model = self._ffi.new("eq_model *", self._model[0])
        state = self._ffi.new("uint32_t[]", len(self._state))
        self._check(self._c.eq_reset(model, state, 4 * len(state)))
        return partial(self._run, model, state=state)

    def _run(self, model: Any, samples: Values, state: object = None) -> NDArray[np.uint8]:
        """`state` is the memory that `model` points to, which must stay alive."""
        c, view = self._c, self._ffi.from_buffer
        assert samples.nbytes == len(samples) * c.eq_input_bytes(model)
        outputs = np.empty((len(samples), c.eq_output_bytes(model)), np.uint8)
        arena = np.empty(len(self._arena), np.uint32)
        buffers = view(samples), view(outputs), view(arena), arena.nbytes
        self._check(c.eq_run_samples(model, len(samples), *buffers))
        return outputs

    def step(self, index: int) -> None:
        self._check(self._c.eq_run_step(self._model, index, *self._buffers))

    def read_arena(self, offset: int, size: int) -> bytes:
        return bytes(self._ffi.buffer(self._arena)[offset : offset + size])

    def read_state(self, offset: int, size: int) -> bytes:
        return bytes(self._ffi.buffer(self._state)[offset : offset + size])

    def read_output(self) -> bytes:
        return bytes(self._ffi.buffer(self._output))
