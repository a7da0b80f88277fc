"""The few ops that every graph comes down to, and what each computes in NumPy.

Tensors are batch first and otherwise shaped as in the source graph. Axes count the batch as 0.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, assert_never

import numpy as np

from edgeq.features import FrontEnd
from edgeq.network import Rounding
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats, Grid, Scheme
from edgeq.ops.moves import Array, Index, Move, Pad, Resize
from edgeq.ops.precision import FP32, Precision
from edgeq.ops.quantizers import Quantizer
from edgeq.ops.sweep import Sweep
from edgeq.ops.taps import Taps

SampleShape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _Op:
    name: str
    """The name of the node that it came from."""
    inputs: tuple[str, ...]
    """The tensors that it reads. Its constants are among its fields."""
    output: str
    shape: SampleShape
    """The shape of one sample of the output."""


@dataclass(frozen=True, eq=False)
class Linear(_Op):
    """A convolution, or without a sweep a dense layer over the last axis."""

    weights: Floats
    """(group, output channel of the group, window row x window column x input channel)"""
    bias: Floats
    sweep: Sweep | None
    precision: Precision = FP32
    """The precision that the quantizer has chosen for it."""
    reason: str | None = None
    """Why the precision is not the one that was asked for."""
    scale: Floats | None = None
    """The scale of each output channel, where the weights are whole multiples of it."""
    has_gaps: bool = False
    """Whether it stands for a transposed convolution, with zeros that one bit cannot hold."""

    @property
    def groups(self) -> int:
        return len(self.weights)

    @property
    def fan_in(self) -> int:
        return int(self.weights.shape[2])

    def patches(self, x: Floats) -> Floats:
        """An input as (group, output pixel, what its weights multiply)."""
        if self.sweep is None:
            return x.reshape(1, -1, self.fan_in)
        view = self.sweep.windows(x, 0)
        view = view.reshape(*view.shape[:-1], self.groups, -1)
        return np.moveaxis(view, -2, 0).reshape(self.groups, -1, self.fan_in)

    def rows(self, y: Floats) -> Floats:
        """An output as (pixel, channel)."""
        return (np.moveaxis(y, 1, -1) if self.sweep else y).reshape(-1, len(self.bias))

    def along_channels(self, values: Floats) -> Floats:
        """One value for each channel, shaped to broadcast against an output."""
        return values.reshape(-1, *[1] * self.sweep.sides) if self.sweep else values

    def run(self, *inputs: Floats) -> Floats:
        sums = self.patches(inputs[0]) @ self.weights.swapaxes(1, 2)
        rows = sums.swapaxes(0, 1).reshape(-1, len(self.bias)) + self.bias
        return self.sweep.from_pixels(rows) if self.sweep else rows.reshape(-1, *self.shape)


@dataclass(frozen=True, eq=False)
class Features(_Op):
    """The front end of a model that takes sound. It gives (frame, feature)."""

    front_end: FrontEnd

    def run(self, *inputs: Floats) -> Floats:
        return self.front_end(inputs[0])


@dataclass(frozen=True, eq=False)
class Elementwise(_Op):
    """Functions of one tensor, whose operands broadcast against it."""

    chain: Chain

    def run(self, *inputs: Floats) -> Floats:
        return self.chain(inputs[0])


@dataclass(frozen=True, eq=False)
class Sum(_Op):
    """The sum of branches, which broadcast."""

    subtracts: bool = False
    """Whether it has two inputs, and takes the second from the first."""

    def run(self, *inputs: Floats) -> Floats:
        total: Floats = functools.reduce(np.subtract if self.subtracts else np.add, inputs)
        return total


@dataclass(frozen=True, eq=False)
class Combine(_Op):
    """The product, the maximum or the minimum of two branches, which broadcast."""

    kind: Literal["product", "max", "min"]

    def run(self, *inputs: Floats) -> Floats:
        function = {"product": np.multiply, "max": np.maximum, "min": np.minimum}[self.kind]
        result: Floats = function(*inputs)
        return result


@dataclass(frozen=True, eq=False)
class Blend(_Op):
    """Weighted averages along one or two axes: linear resizing, and adaptive average pooling."""

    axes: tuple[int, ...]
    taps: tuple[Taps, ...]
    resize: Resize | None = None
    """The sizes and the coordinates of a resizing, which also suit other input sizes."""

    def run(self, *inputs: Floats) -> Floats:
        x = inputs[0]
        for axis, taps in zip(self.axes, self.taps, strict=True):
            x = taps.along(x, axis)
        return x


@dataclass(frozen=True, eq=False)
class Rearrange(_Op):
    """Each output element is an element of an input, or a Pad's constant."""

    move: Move
    input_shapes: tuple[SampleShape, ...]

    @classmethod
    def of(
        cls,
        name: str,
        inputs: tuple[str, ...],
        output: str,
        move: Move,
        input_shapes: Sequence[SampleShape],
    ) -> "Rearrange":
        """Works out the output's shape."""
        shape = move(*map(placeholder, input_shapes)).shape[1:]
        return cls(name, inputs, output, shape, move, tuple(input_shapes))

    def places(self) -> Index:
        """For each output element, its place in the inputs laid end to end, or -1 for `fill`."""
        sizes = [math.prod(shape) for shape in self.input_shapes]
        parts = np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1], dtype=int))
        shaped = (x.reshape(1, *shape) for x, shape in zip(parts, self.input_shapes, strict=True))
        return np.array(self.move(*shaped)[0], order="C")

    @functools.cached_property
    def index(self) -> Index | None:
        """The `places`, or None where it only reshapes."""
        places, size = self.places(), math.prod(self.input_shapes[0])
        keeps_order = len(self.inputs) == 1 and np.array_equal(places.ravel(), np.arange(size))
        return None if keeps_order else places

    @property
    def fill(self) -> float | None:
        """The constant that it pads with, if there is one."""
        move = self.move
        is_filled = isinstance(move, Pad) and move.mode == "constant" and np.max(move.widths) > 0
        return move.constant if isinstance(move, Pad) and is_filled else None

    def run(self, *inputs: Floats) -> Floats:
        if self.index is None:
            return inputs[0].reshape(-1, *self.shape)
        fill = np.full((len(inputs[0]), 1), self.fill or 0, np.float32)
        flat = np.concatenate([*(x.reshape(len(x), -1) for x in inputs), fill], axis=1)
        return flat.take(self.index, axis=1)


@dataclass(frozen=True, eq=False)
class Pooling(_Op):
    sweep: Sweep
    kind: Literal["max", "mean"]
    counts_padding: bool = False
    """Whether a mean divides by the padded taps too."""

    @property
    def factors(self) -> Floats:
        """What a mean multiplies the sum of each output pixel by."""
        return (1 / np.outer(*self.sweep.counts(self.counts_padding))).astype(np.float32)

    def run(self, *inputs: Floats) -> Floats:
        match self.kind:
            case "max":
                pixels = self.sweep.windows(inputs[0], -np.inf).max(axis=(3, 4))
            case "mean":
                pixels = self.sweep.windows(inputs[0], 0).sum(axis=(3, 4)) * self.factors[..., None]
            case _:
                assert_never(self.kind)
        return self.sweep.from_pixels(pixels)


@dataclass(frozen=True, eq=False)
class Reduce(_Op):
    """Reduces whole axes. Its shape shows whether they stay, with a size of one."""

    kind: Literal["amax", "mean", "sum"]
    """The function's name in NumPy and in PyTorch."""
    axes: tuple[int, ...]

    def run(self, *inputs: Floats) -> Floats:
        return np.reshape(getattr(np, self.kind)(inputs[0], self.axes), (-1, *self.shape))


@dataclass(frozen=True, eq=False)
class FakeQuant(_Op):
    """A quantizer that edgeq has placed in a float model. Its output is real values."""

    scheme: Scheme
    is_input: bool = False
    grid: Grid | None = None
    """None until calibration sets it."""

    def run(self, *inputs: Floats) -> Floats:
        return self.grid.nearest(inputs[0]) if self.grid else inputs[0]


@dataclass(frozen=True, eq=False)
class Quantize(_Op):
    """A quantizer of the source graph. Its output is integers, which an Elementwise may scale."""

    quantizer: Quantizer

    def run(self, *inputs: Floats) -> Floats:
        return self.quantizer.integers(inputs[0])


@dataclass(frozen=True, eq=False)
class Stepped(Quantize):
    """Sign or Round, with which a float graph quantizes itself. `quantize` keeps it as it is."""

    kind: Literal["bipolar", "step", "ternary", "round"]
    """A "ternary" one gives the sign plus one, and a "step" is 1 above zero."""


@dataclass(frozen=True, eq=False)
class Truncate(_Op):
    """QONNX's Trunc: rounds to the integers of `scale` and `zero`, and drops their low bits. Its
    output is integers too."""

    scale: Floats
    zero: Floats
    divisor: Floats
    rounding: Rounding
    clamp: tuple[int, int] | None


@dataclass(frozen=True, eq=False)
class Softmax(_Op):
    axes: tuple[int, ...]
    """The axes that it normalizes over, which are neighbours."""
    is_log: bool = False

    def run(self, *inputs: Floats) -> Floats:
        x = inputs[0] - inputs[0].max(axis=self.axes, keepdims=True)
        logs: Floats = x - np.log(np.exp(x).sum(axis=self.axes, keepdims=True))
        return logs if self.is_log else np.exp(logs)


@dataclass(frozen=True, eq=False)
class InnerSoftmax(_Op):
    """A Softmax that the host cannot be left with, as a join, a cut or a layer follows it."""

    axes: tuple[int, ...]

    def run(self, *inputs: Floats) -> Floats:
        return self.as_a_softmax().run(*inputs)

    def as_a_softmax(self) -> Softmax:
        return Softmax(self.name, self.inputs, self.output, self.shape, self.axes)


@dataclass(frozen=True, eq=False)
class Rank(_Op):
    """The places of the `count` best along an axis, or their values: ArgMax and TopK."""

    axis: int
    count: int
    is_largest: bool = True
    last_wins: bool = False
    is_values: bool = False

    def run(self, *inputs: Floats) -> Floats:
        x = inputs[0]
        keys = np.flip(x, self.axis) if self.last_wins else x
        order = np.argsort(-keys if self.is_largest else keys, self.axis, kind="stable")
        places = order.take(range(self.count), self.axis)
        places = x.shape[self.axis] - 1 - places if self.last_wins else places
        return (
            np.take_along_axis(x, places, self.axis) if self.is_values else places.astype(x.dtype)
        )


@dataclass(frozen=True, eq=False)
class ReadVariable(_Op):
    """What a variable held when the run began. It has the model's input only to depend on it."""

    variable: int
    initial: Array
    lowest: int | None
    """0 or -128 for a variable of bytes, and None for one of floats."""


@dataclass(frozen=True, eq=False)
class AssignVariable(_Op):
    """Gives a variable its first input for the next run. The second is what that `read` gave."""

    read: ReadVariable


FloatOp = (
    Features
    | Linear
    | Elementwise
    | Sum
    | Combine
    | Blend
    | Rearrange
    | Pooling
    | Reduce
    | InnerSoftmax
)
Op = FloatOp | FakeQuant | Stepped
"""What the quantizer and training work on."""
GraphOp = FloatOp | Quantize | Truncate | Softmax | Rank | ReadVariable | AssignVariable
"""What a Graph is read into, and the lowering works on."""
HostOp = Elementwise | Rearrange | Quantize | Softmax | Rank
"""What may follow a Network's output. The host computes it, or an export's decoder."""


def placeholder(shape: SampleShape, batch: int = 1) -> Array:
    """A tensor that takes no memory, to learn the shape that a move gives it."""
    return np.broadcast_to(np.int8(0), (batch, *shape))
