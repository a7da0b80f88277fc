"""What an image holds, before it is laid out as bytes. docs/image.md gives the meanings."""

from collections.abc import Iterator
from dataclasses import dataclass

from edgeq.csource import FORMAT
from edgeq.network import Shape
from edgeq.plan.kernel_list import KERNELS
from edgeq.plan.shapes import Shrink, Side


@dataclass(frozen=True)
class TensorRecord:
    layout: str
    """The layout's name in eq_params.h."""
    shape: Shape
    offset: int
    is_state: bool = False
    """Whether `offset` counts in the state, which lasts between runs, and not in the arena."""

    @property
    def version(self) -> int:
        """The lowest version of the image that can hold the tensor."""
        is_new = FORMAT[f"LAYOUT_{self.layout}"] > FORMAT["LAYOUT_FLOATS"]
        return 2 if is_new or self.is_state else 1


@dataclass(frozen=True)
class Operand:
    """A part of a tensor: an eq_operand. With the defaults it is the whole tensor."""

    tensor: int
    height: int = 0
    width: int = 0
    first_pixel: int = 0
    advance: int = 0
    channels: int = 0
    first_channel: int = 0


@dataclass(frozen=True)
class StepRecord:
    kernel: str
    inputs: tuple[Operand, ...]
    output: Operand
    params: bytes = b""
    weights: bytes = b""
    scratch_offset: int = 0
    scratch_bytes: int = 0
    loops: tuple["Loop", ...] = ()
    """The loop kernel's parameters, which can be packed only once the blocks have their places."""
    called: str = ""
    """A kernel that this step's own calls."""

    @property
    def version(self) -> int:
        """The lowest version of the image that can hold the step."""
        is_old = (
            KERNELS[self.kernel] < FORMAT["KERNELS_IN_VERSION_1"]
            and len(self.inputs) <= FORMAT["MAX_INPUTS"]
            and all(x == Operand(x.tensor) for x in (*self.inputs, self.output))
        )
        return 1 if is_old else 2

    def kernels(self) -> Iterator[str]:
        """The step's kernel, and those that it calls or repeats."""
        yield from filter(None, (self.kernel, self.called))
        yield from (name for loop in self.loops for step in loop.steps for name in step.kernels())


@dataclass(frozen=True)
class Loop:
    repeats: int
    steps: tuple[StepRecord, ...]


@dataclass(frozen=True)
class Fill:
    """The initial contents of the next `size` bytes of the state. Both sizes are whole words."""

    size: int
    pattern: bytes = bytes(4)


@dataclass(frozen=True)
class PlanRecord:
    height: Side
    width: Side
    pixel_bytes: int
    output_bytes: int
    arena_bytes: int
    tensors: tuple[TensorRecord, ...]
    steps: tuple[StepRecord, ...]
    shrinks: tuple[Shrink, ...] = ()
    """The rule for each tensor's height and then its width. A plan for one shape has none."""
    max_batch: int = 1
