"""The ways to rearrange elements. Each is called with whole tensors, whose axis 0 is the batch.

A move holds its arguments and not their effect at one size, so that a model which is written from
it still suits other input sizes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = NDArray[np.intp]

FILL = -1
"""What a Pad puts in place of its constant."""


@dataclass(frozen=True)
class Identity:
    def __call__(self, x: Array) -> Array:
        return x


@dataclass(frozen=True)
class Reshape:
    sizes: tuple[int, ...]
    """The new sizes. As in ONNX, 0 keeps an axis's size, and -1 takes what is left."""

    def __call__(self, x: Array) -> Array:
        return x.reshape([size or x.shape[axis] for axis, size in enumerate(self.sizes)])


@dataclass(frozen=True)
class Transpose:
    order: tuple[int, ...]

    def __call__(self, x: Array) -> Array:
        return x.transpose(self.order)


@dataclass(frozen=True)
class Squeeze:
    axes: tuple[int, ...]

    def __call__(self, x: Array) -> Array:
        return x.squeeze(self.axes)


@dataclass(frozen=True)
class Unsqueeze:
    axes: tuple[int, ...]

    def __call__(self, x: Array) -> Array:
        return np.expand_dims(x, self.axes)


@dataclass(frozen=True)
class Shuffle:
    """DepthToSpace, or SpaceToDepth."""

    block: int
    to_space: bool
    is_depth_last: bool
    """ONNX's mode DCR, where the channels vary faster than the places in a block."""

    def __call__(self, x: Array) -> Array:
        block, (batch, _, height, width) = self.block, x.shape
        if not self.to_space:
            x = x.reshape(batch, -1, height // block, block, width // block, block)
            x = x.transpose((0, 3, 5, 1, 2, 4) if self.is_depth_last else (0, 1, 3, 5, 2, 4))
            return x.reshape(batch, -1, height // block, width // block)
        if self.is_depth_last:
            x = x.reshape(batch, block, block, -1, height, width).transpose(0, 3, 4, 1, 5, 2)
        else:
            x = x.reshape(batch, -1, block, block, height, width).transpose(0, 1, 4, 2, 5, 3)
        return x.reshape(batch, -1, height * block, width * block)


@dataclass(frozen=True)
class Concat:
    axis: int

    def __call__(self, *parts: Array) -> Array:
        return np.concatenate(parts, self.axis)


@dataclass(frozen=True, eq=False)
class Take:
    """ONNX's Gather, or one part of a Split."""

    axis: int
    indices: Index

    def __call__(self, x: Array) -> Array:
        return np.take(x, self.indices, self.axis)


@dataclass(frozen=True)
class Slice:
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    axes: tuple[int, ...]
    strides: tuple[int, ...]

    def __call__(self, x: Array) -> Array:
        cuts = [slice(None)] * x.ndim
        bounds = zip(self.axes, self.starts, self.ends, self.strides, strict=True)
        for axis, start, end, stride in bounds:
            # Python's slice is empty if it goes backwards from before the start, and ONNX's is not.
            cuts[axis] = slice(max(start, -x.shape[axis]), end, stride)
        return np.asarray(x[tuple(cuts)])


@dataclass(frozen=True)
class Tile:
    repeats: tuple[int, ...]

    def __call__(self, x: Array) -> Array:
        return np.tile(x, self.repeats)


@dataclass(frozen=True)
class Pad:
    widths: tuple[tuple[int, int], ...]
    """The elements before and after each axis. A negative number cuts."""
    mode: str = "constant"
    """ONNX's constant, reflect, edge or wrap; or TFLite's symmetric."""
    constant: float = 0.0

    def __call__(self, x: Array) -> Array:
        cuts = np.maximum(-np.array(self.widths), 0)
        x = x[tuple(slice(a, size - b) for (a, b), size in zip(cuts, x.shape, strict=True))]
        options = {"constant_values": FILL} if self.mode == "constant" else {}
        return np.asarray(np.pad(x, np.maximum(self.widths, 0), self.mode, **options))  # type: ignore[call-overload]


# The source coordinate of output x, by ONNX's name for the rule. `shrink` divides by the factor.
COORDINATES: dict[str, Callable[[Any, Callable[[Any], Any], int, int], Any]] = {
    "asymmetric": lambda x, shrink, old, new: shrink(x),
    "half_pixel": lambda x, shrink, old, new: shrink(x + 0.5) - 0.5,
    "pytorch_half_pixel": lambda x, shrink, old, new: shrink(x + 0.5) - 0.5 if new > 1 else x,
    "tf_half_pixel_for_nn": lambda x, shrink, old, new: shrink(x + 0.5),
    "align_corners": lambda x, shrink, old, new: x * (old - 1) / max(new - 1, 1),
}
NEAREST: dict[str, Callable[[Any], Any]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
}


@dataclass(frozen=True)
class Resize:
    """Takes the nearest element. It has either `factors` or `sizes`, for every axis."""

    factors: tuple[float, ...] | None
    sizes: tuple[int, ...] | None
    """The new sizes, where 0 keeps an axis's own."""
    coordinates: str
    """A key of COORDINATES."""
    nearest: tuple[str, ...]
    """A key of NEAREST for each axis."""

    def resized(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Factors count in float32, as PyTorch and onnxruntime have it."""
        if self.sizes is not None:
            return tuple(new or old for new, old in zip(self.sizes, shape, strict=True))
        return tuple(map(int, np.floor(np.array(shape, "f4") * np.array(self.factors, "f4"))))

    def __call__(self, x: Array) -> Array:
        for axis, new in list(enumerate(self.resized(x.shape)))[1:]:
            x = x.take(self._sources(axis, x.shape[axis], new), axis, mode="clip")
        return x

    def coordinates_along(self, axis: int, old: int, new: int) -> Array:
        """Where each output lies among the inputs."""

        def shrink(x: Array) -> Any:
            if self.factors is None:
                return x * old / new
            return x.astype(np.float32) / np.float32(self.factors[axis])

        return np.asarray(COORDINATES[self.coordinates](np.arange(new), shrink, old, new))

    def _sources(self, axis: int, old: int, new: int) -> Index:
        places = self.coordinates_along(axis, old, new)
        return np.asarray(NEAREST[self.nearest[axis]](places), np.intp)


View = Identity | Reshape | Transpose | Squeeze | Unsqueeze
"""The moves that only reorder, join or divide axes."""
Move = View | Shuffle | Concat | Take | Slice | Tile | Pad | Resize
