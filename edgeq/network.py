"""The integer Network: the one definition of what a model computes.

The reference kernels and every runtime give the same integers for it. Layers that the user left in
float are the one exception. Nothing here is packed or fused; that is the planner's work.
"""

import dataclasses
import enum
import hashlib
import itertools
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Values = NDArray[Any]
"""A tensor's integers, or its floats."""
Flags = NDArray[np.bool_]
Shape = tuple[int, int, int]
Curve = Literal[
    "hard_swish", "silu", "gelu", "gelu_tanh", "mish", "elu", "softplus", "erf", "exp", "square"
]
"""The functions that only the curve_float kernel has."""
FloatFunction = Literal["add", "mul", "div", "max", "min", "leaky", "sigmoid", "tanh", Curve]
"""The functions that the runtime computes in float32. eq_params.h numbers them."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """Integers from `low` to `high`, as (height, width, channels). A vector is one pixel."""

    shape: Shape
    low: int
    high: int
    is_codes: bool = False
    """Whether these are a quantizer's unsigned codes, of up to 8 bits, and not 32-bit sums."""
    is_float: bool = False
    """Whether it holds float32. It then has no range."""

    @classmethod
    def floats(cls, shape: Shape) -> "Tensor":
        return cls(shape, 0, 0, is_float=True)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements in the caller's output."""
        return np.dtype("<f4" if self.is_float else "u1" if self.is_codes else "<i4")

    @property
    def channels(self) -> int:
        return self.shape[2]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]

    @property
    def bits(self) -> int:
        """The width that holds an element: 2, 8 or 32."""
        return 32 if not self.is_codes else 2 if self.high <= 3 else 8


@dataclass(frozen=True)
class Window:
    """A window that slides over a map. The output's shape says how far it goes."""

    height: int
    width: int
    stride_y: int = 1
    stride_x: int = 1
    pad_top: int = 0
    pad_left: int = 0
    dilation_y: int = 1
    dilation_x: int = 1

    @property
    def rows(self) -> int:
        """The rows that it reaches over."""
        return (self.height - 1) * self.dilation_y + 1

    @property
    def columns(self) -> int:
        return (self.width - 1) * self.dilation_x + 1


class Rounding(enum.Enum):
    HALF_EVEN = enum.auto()
    HALF_UP = enum.auto()  # ties away from zero
    HALF_DOWN = enum.auto()  # ties toward zero
    FLOOR = enum.auto()
    CEIL = enum.auto()
    UP = enum.auto()  # away from zero
    DOWN = enum.auto()  # toward zero


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    """The name of the node that it came from."""
    inputs: tuple[Tensor, ...]
    output: Tensor


@dataclass(frozen=True, eq=False)
class Convolution(Layer):
    """The sum of weight x input over a window. A dense layer's window is its whole input.

    With groups, each share of the output channels reads its own share of the input channels.
    """

    weights: Values
    """(output channel, window row, window column, input channel of the group)"""
    window: Window

    @property
    def groups(self) -> int:
        return self.inputs[0].channels // int(self.weights.shape[3])

    @property
    def macs(self) -> int:
        return self.output.shape[0] * self.output.shape[1] * self.weights.size


@dataclass(frozen=True, eq=False)
class Conv(Convolution):
    """A convolution of codes with int16 weights. Codes outside the map are `pad_code`."""

    pad_code: int = 0

    @property
    def is_binary(self) -> bool:
        return bool((np.abs(self.weights) == 1).all())

    @property
    def is_dense(self) -> bool:
        whole = Window(*self.inputs[0].shape[:2], self.window.stride_y, self.window.stride_x)
        return self.window == whole and self.output.shape[:2] == (1, 1) and self.groups == 1


@dataclass(frozen=True, eq=False)
class FloatConv(Convolution):
    """A convolution in float32, summed in the order of the weights. Padding is zero."""


@dataclass(frozen=True, eq=False)
class Pool(Layer):
    """The maximum over the part of a window that is inside the map."""

    window: Window
    minimum: Flags
    """The channels that take the minimum instead."""
    only_whole_windows: bool = False
    """Whether no window reaches past the map's end, whatever the map's size."""


@dataclass(frozen=True, eq=False)
class SumPool(Layer):
    """The sum of value - `zero` over the part of a window that is inside the map, times the factors
    of the output's row and column. It is an average whose division is left to its scale."""

    window: Window
    zero: int
    row_factors: NDArray[np.int64]
    column_factors: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Mean(Layer):
    """The average of (value - the input's `low`) x 2^shift over a whole map, rounded half up.

    It takes the place of a SumPool where the map's size varies, since its scale does not.
    """

    shift: int


@dataclass(frozen=True, eq=False)
class Lookup(Layer):
    """Turns 8-bit codes into other codes: raw input, or those of a chain that is not monotonic."""

    tables: NDArray[np.uint8]
    """(channel, 256)"""


@dataclass(frozen=True, eq=False)
class Gather(Layer):
    """Copies elements of its inputs to other places."""

    index: NDArray[np.intp]
    """For each output, its place in the inputs laid end to end; or -1, for its channel's `fill`."""
    fill: Values


@dataclass(frozen=True, eq=False)
class Constant(Layer):
    """A tensor that has no inputs."""

    values: Values


@dataclass(frozen=True, eq=False)
class Recall(Layer):
    """What a variable held when the run began. The variables are the network's state."""

    variable: int
    initial: Values
    """What it holds before the first run of a stream."""


@dataclass(frozen=True, eq=False)
class Store(Layer):
    """Gives a variable its value for the next run. Nothing reads its output.

    What a Recall gives is never a Store's input, nor an output of the network.
    """

    variable: int


@dataclass(frozen=True, eq=False)
class Pairwise(Layer):
    """Combines two tensors of integers, or two of floats. A size of one is repeated."""

    kind: Literal["product", "max", "min"]
    zeros: tuple[int, int] = (0, 0)
    """What a product of integers first takes from each input."""


@dataclass(frozen=True, eq=False)
class Resample(Layer):
    """The sum of row weight x column weight x input, over the taps of the output's row and those of
    its column. The weights are float32 for floats, which are summed in that order."""

    row_places: NDArray[np.intp]
    """(output row, tap), as are the weights"""
    row_weights: Values
    column_places: NDArray[np.intp]
    column_weights: Values


@dataclass(frozen=True, eq=False)
class Spectrogram(Layer):
    """The features of each frame of 16-bit PCM, whose codes are sample + 32768, along a row.

    edgeq/reference/spectrogram.py has the arithmetic. Unless it normalizes, a frame's features
    depend on its own samples alone.
    """

    window: Window
    """Its width is a frame's samples, and its stride the hop. It has no padding."""
    taper: NDArray[np.int16]
    twiddles: NDArray[np.int16]
    """(k, 2): the cosine and the sine of k turns over the FFT's size, times 2^14"""
    filters: NDArray[np.int16]
    """(band, bin)"""
    basis: NDArray[np.int16]
    """(feature, band); or no rows, where the bands are the features"""
    is_power: bool
    normalize: Literal["none", "peak", "max"]
    peak_samples: int
    """The length of the clip whose peak it normalizes by, or 0."""
    floor: tuple[int, int]
    """Each band is raised by the level times the first number, shifted right by the second."""


@dataclass(frozen=True, eq=False)
class FloatMap(Layer):
    """The sum of gain x input, and then element-wise functions, in float32.

    An integer output takes the floor.
    """

    gains: NDArray[np.float32]
    """(channel, input)"""
    kinds: tuple[FloatFunction, ...]
    operands: NDArray[np.float32]
    """(channel, function)"""


@dataclass(frozen=True, eq=False)
class FloatSoftmax(Layer):
    """The softmax over each pixel's channels, in float32."""


@dataclass(frozen=True, eq=False)
class Threshold(Layer):
    """The number of its channel's thresholds that a value reaches (is at or above)."""

    thresholds: NDArray[np.int64]
    """(channel, level), ascending along the levels"""
    negate: Flags
    """The channels whose value is negated first."""


@dataclass(frozen=True, eq=False)
class Affine(Layer):
    """clamp(round((bias + sum of multiplier x input) / 2^shift), low, high) + offset

    The inputs have one shape. The multipliers fit 32 bits, and the sum stays inside 64. Before it
    is divided, it is rounded half up to a multiple of 2^guard.
    """

    multipliers: NDArray[np.int64]
    """(channel, input); the next five have one value for each channel"""
    bias: NDArray[np.int64]
    shift: NDArray[np.int64]
    guard: NDArray[np.int64]
    low: NDArray[np.int64]
    high: NDArray[np.int64]
    rounding: Rounding = Rounding.HALF_EVEN
    offset: int = 0
    input_shifts: tuple[int, ...] = (0,)
    """Each input is first shifted left by its own, so that no multiplier is left with few bits."""


@dataclass(frozen=True, eq=False)
class Network:
    input: Tensor
    input_low: int
    """A caller gives the input quantizer's own integers. This one of them is code 0."""
    layers: tuple[Layer, ...]
    """Each comes after those whose outputs it reads. A tensor may have several readers."""
    outputs: tuple[Tensor, ...]
    input_name: str = "input"
    output_names: tuple[str, ...] = ("output",)

    @cached_property
    def input_dtype(self) -> np.dtype[Any]:
        if self.input.is_float:
            return self.input.dtype
        return np.dtype(f"<{'i' if self.input_low < 0 else 'u'}{1 if self.input.is_codes else 2}")

    @cached_property
    def output_offsets(self) -> list[int]:
        """Where each output starts in the caller's bytes, and then where the last one ends."""
        return [0, *itertools.accumulate(t.size * t.dtype.itemsize for t in self.outputs)]

    @cached_property
    def has_state(self) -> bool:
        return any(isinstance(layer, Recall) for layer in self.layers)

    def split_outputs(self, data: NDArray[np.uint8]) -> list[Values]:
        """Each output's elements, from the bytes along the last axis of `data`."""
        parts = (data[..., start:end] for start, end in itertools.pairwise(self.output_offsets))
        return [part.copy().view(t.dtype) for part, t in zip(parts, self.outputs, strict=True)]

    def reader_counts(self) -> Counter[Tensor]:
        """How often each tensor is read. Being an output counts too."""
        return Counter([*self.outputs, *(t for layer in self.layers for t in layer.inputs)])

    def digest(self) -> bytes:
        """Eight bytes that identify what the network computes. Names take no part."""
        numbers = {self.input: 0} | {layer.output: i + 1 for i, layer in enumerate(self.layers)}
        digest = hashlib.sha256(
            repr((self.input, self.input_low, [numbers[t] for t in self.outputs])).encode()
        )
        for layer in self.layers:
            digest.update(f"{type(layer).__name__}{[numbers[t] for t in layer.inputs]}".encode())
            for field in dataclasses.fields(layer):
                value = getattr(layer, field.name)
                if isinstance(value, np.ndarray):
                    digest.update(
                        value.astype("<f8" if value.dtype.kind == "f" else "<i8").tobytes()
                    )
                elif field.name not in ("name", "inputs"):
                    digest.update(repr(value).encode())
        return digest.digest()[:8]


def sum_range(weights: Integers, max_code: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The least and the greatest sum of each output channel, over codes from 0 to `max_code`."""
    rows = weights.reshape(len(weights), -1)
    return (
        np.minimum(rows, 0).sum(axis=1, dtype=np.int64) * max_code,
        np.maximum(rows, 0).sum(axis=1, dtype=np.int64) * max_code,
    )


def sums_tensor(height: int, width: int, weights: Integers, max_code: int) -> Tensor:
    """The output of a Conv, with its true worst-case range."""
    low, high = sum_range(weights, max_code)
    return Tensor((height, width, len(weights)), int(low.min()), int(high.max()))
