"""Times the variants of an operation on a board, each as a step of one trial image."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property

import numpy as np
import serial

from edgeq.device.agent import Agent
from edgeq.device.emulator.port import EMULATED
from edgeq.device.ports import open_port
from edgeq.device.runtime import BoardRuntime
from edgeq.errors import EdgeqError, warn
from edgeq.firmware.flash_files import ERASED, flash_segments
from edgeq.firmware.link import link_firmware
from edgeq.hardware.board import Board
from edgeq.network import Network, Tensor
from edgeq.plan.fusion import Input, Operation
from edgeq.plan.image import Image, write_image
from edgeq.plan.kernels import Variant, variants_of
from edgeq.plan.layout import qwords
from edgeq.plan.planner import Plan, assemble, io_buffer_bytes


def _random_codes(tensor: Tensor) -> bytes:
    """Seeded codes for a tensor, as they lie in the arena."""
    codes = np.random.default_rng(0).integers(0, tensor.high + 1, tensor.size, np.uint8)
    bits = np.unpackbits(codes[:, None], axis=1, count=tensor.bits, bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes().ljust(4 * qwords(tensor), b"\0")


class Stopwatch:
    def __init__(self, board: Board, port: str | None, opened: ExitStack) -> None:
        """A real board's port is opened when it is first needed, and closes with `opened`."""
        self._board, self._port_name, self._opened = board, port, opened
        self._codes: dict[tuple[str, ...], bytes] = {}
        self.is_emulated = port == EMULATED
        if self.is_emulated and board.core.cycle_table is None:
            raise EdgeqError(
                f"The emulated {board.name} counts instructions, which rank kernels otherwise than "
                "cycles do. Tune on a real board."
            )

    def can_run(self, variant: Variant) -> bool:
        """A real board's firmware may lack a kernel that its model does not use."""
        return self.is_emulated or variant.kernel in Agent(self._port).hello.kernels

    def time(self, operation: Operation, variants: Sequence[Variant]) -> tuple[list[int], str]:
        """The cycles of each variant on the same random codes, and how they were counted."""
        (source,) = operation.layer.inputs
        cycles, timing = [], ""
        for plan, image in self._trials(operation, variants):
            runtime = self._holding(image)
            runtime.write_arena(plan.offsets[source], _random_codes(source))
            cycles += [runtime.step(index).cycles for index in range(1, len(plan.steps))]
            timing = runtime.timing
        return cycles, timing

    def _trials(
        self, operation: Operation, variants: Sequence[Variant]
    ) -> Iterator[tuple[Plan, Image]]:
        """As few images as fit the board, whose flash wears with each.

        A trial's own input is one code that nothing reads. The operation's source goes straight
        into the arena: as an input it would also need a buffer, with a byte for each code, for
        which the real model has left no room.
        """
        unused = Tensor((1, 1, 1), 0, 3, is_codes=True)
        first = Operation(Input("input", (), unused, 0))
        steps = [(first, variants_of(first, self._board.core.name)[0])]
        plan = assemble(Network(unused, 0, (), ()), steps + [(operation, x) for x in variants])
        image = write_image(plan)
        work_bytes = plan.arena_bytes + io_buffer_bytes(plan.network)
        fits = len(image.data) <= self._board.model_room and work_bytes <= self._board.work_room
        if fits or len(variants) == 1:
            yield plan, image
        else:
            yield from self._trials(operation, variants[: len(variants) // 2])
            yield from self._trials(operation, variants[len(variants) // 2 :])

    def _holding(self, image: Image) -> BoardRuntime:
        board = self._board
        if self.is_emulated:
            if image.kernels not in self._codes:
                segments = flash_segments(link_firmware(board, image))
                self._codes[image.kernels] = segments[board.family.flash_start]
            flash = self._codes[image.kernels].ljust(board.family.code_bytes, ERASED) + image.data
            return BoardRuntime(open_port(EMULATED, board, lambda: flash, timed=True), board, image)
        agent = Agent(self._port)
        if problem := agent.why_not_storing(board, image):
            raise EdgeqError(
                f"The board on {self._port.port} {problem}. Tuning needs a board that stores "
                "models, such as an STM32 or a Pico, and holds a build:"
                " run `edgeq build` and `edgeq flash` first, or use --port emu."
            )
        warn("Tuning replaces the model on the board. Run `edgeq flash` to put one back.")
        agent.store(image, lambda *_: None)
        return BoardRuntime(self._port, board, image)

    @cached_property
    def _port(self) -> serial.SerialBase:
        return self._opened.enter_context(
            open_port(self._port_name, self._board, bytes, timed=True)
        )
