"""The way of a convolution's or a pool's window over a map. A 1-D map is one row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeq.csource import FORMAT
from edgeq.network import Window
from edgeq.ops.grids import Floats
from edgeq.ops.problems import UnsupportedError

Counts = NDArray[np.int64]
Pair = tuple[int, int]

_SAME = ("SAME_UPPER", "SAME_LOWER")


@dataclass(frozen=True)
class Sweep:
    window: Window
    size: Pair
    """The output's height and width."""
    source: Pair
    """The input's height and width."""
    sides: int
    """1 for a 1-D map, and 2 for a 2-D one."""
    trailing: Pair
    """The padding below and to the right. Automatic padding reaches as far as any window does."""
    auto_pad: str | None
    """ONNX's SAME_UPPER or SAME_LOWER, where the padding follows from the input's size."""
    ceil_mode: bool

    @classmethod
    def over(
        cls,
        shape: Sequence[int],
        kernel: Sequence[int],
        strides: Sequence[int] | None = None,
        pads: Sequence[int] | None = None,
        dilations: Sequence[int] | None = None,
        auto_pad: str = "NOTSET",
        ceil_mode: bool = False,
    ) -> "Sweep":
        """`shape` is that of one channels-first sample. The other arguments are ONNX's."""
        sides = len(kernel)
        strides, dilations = strides or [1] * sides, dilations or [1] * sides
        pads = pads or [0] * 2 * sides
        _check(kernel, strides, pads, dilations)
        if auto_pad not in ("NOTSET", "VALID", *_SAME):
            raise UnsupportedError(f"its auto_pad {auto_pad!r} is unknown. Give explicit pads.")
        if sides == 1:
            kernel, strides, dilations = [1, *kernel], [1, *strides], [1, *dilations]
            pads = [0, pads[0], 0, pads[1]]
        if auto_pad == "VALID":
            pads = [0] * 4
        source = (1, shape[1]) if sides == 1 else (shape[1], shape[2])
        window = Window(kernel[0], kernel[1], strides[0], strides[1], 0, 0, *dilations)
        reach = window.rows, window.columns
        (top, height), (left, width) = (
            _side(source[i], reach[i], strides[i], pads[i::2], auto_pad, ceil_mode) for i in (0, 1)
        )
        if height < 1 or width < 1:
            raise UnsupportedError(
                f"its {window.rows} x {window.columns} window is larger than its {source[0]} x "
                f"{source[1]} input. Add padding, or use a larger input."
            )
        window, same = replace(window, pad_top=top, pad_left=left), auto_pad in _SAME
        trailing = reach if same else (pads[2], pads[3])
        return cls(
            window, (height, width), source, sides, trailing, auto_pad if same else None, ceil_mode
        )

    def output_shape(self, channels: int) -> tuple[int, ...]:
        return channels, *self.size[-self.sides :]

    def pads(self) -> tuple[Pair, Pair]:
        """The padding before and after each side, as far as any window reaches."""
        window, (height, width) = self.window, self.source
        below = (self.size[0] - 1) * window.stride_y + window.rows - window.pad_top - height
        right = (self.size[1] - 1) * window.stride_x + window.columns - window.pad_left - width
        return (window.pad_top, max(below, 0)), (window.pad_left, max(right, 0))

    def counts(self, with_padding: bool) -> list[Counts]:
        """The taps that lie on the map, or also on its padding: along the height for each output
        row, and along the width for each output column."""
        window, found = self.window, []
        for side, (kernel, stride, before) in enumerate(
            [
                (window.height, window.stride_y, window.pad_top),
                (window.width, window.stride_x, window.pad_left),
            ]
        ):
            first, end = 0, self.source[side]
            if with_padding:
                first, end = -before, end + self.trailing[side]
            starts = np.arange(self.size[side], dtype=np.int64) * stride - before
            found.append(np.minimum(starts + kernel, end) - np.maximum(starts, first))
        return found

    def windows(self, x: Floats, fill: float) -> Floats:
        """A view of a batch as (sample, y, x, window row, window column, channel)."""
        window, pixels = self.window, np.moveaxis(x if x.ndim == 4 else x[:, :, None], 1, -1)
        pads = (0, 0), *self.pads(), (0, 0)
        padded = np.pad(np.ascontiguousarray(pixels), pads, constant_values=fill)
        view = np.moveaxis(
            sliding_window_view(padded, (window.rows, window.columns), (1, 2)), 3, -1
        )
        view = view[:, :: window.stride_y, :: window.stride_x][:, : self.size[0], : self.size[1]]
        return view[:, :, :, :: window.dilation_y, :: window.dilation_x]

    def from_pixels(self, pixels: Floats) -> Floats:
        """A channels-first view of a batch of output pixels. The channels stay last in memory,
        which is what the next window wants."""
        return np.moveaxis(pixels.reshape(-1, *self.size[-self.sides :], pixels.shape[-1]), -1, 1)


def _check(
    kernel: Sequence[int], strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int]
) -> None:
    sides = len(kernel)
    lengths_agree = (len(strides), len(dilations), len(pads)) == (sides, sides, 2 * sides)
    if not lengths_agree or min(*kernel, *dilations) < 1:
        raise UnsupportedError("its kernel, strides and pads disagree. Export the model again.")
    if not all(1 <= stride <= FORMAT["MAX_STRIDE"] for stride in strides):
        raise UnsupportedError(f"its strides are {strides}. Use 1 to {FORMAT['MAX_STRIDE']}.")
    if min(pads) < 0 or max(*pads, max(kernel) * max(dilations)) > FORMAT["MAX_DIM"]:
        raise UnsupportedError(
            f"its pads or kernel are out of range. Use 0 to {FORMAT['MAX_DIM']}."
        )


def _side(
    size: int, reach: int, stride: int, pads: Sequence[int], auto_pad: str, ceil_mode: bool
) -> Pair:
    """The padding before one side, and the number of outputs along it."""
    if auto_pad in _SAME:
        outputs = -(-size // stride)
        padding = max((outputs - 1) * stride + reach - size, 0)
        return (padding + 1 if auto_pad == "SAME_LOWER" else padding) // 2, outputs
    before, after = pads
    room = size + before + after - reach
    if not ceil_mode:
        return before, room // stride + 1
    # A last, partial window counts only if it starts before the trailing padding.
    return before, min(-(-room // stride) + 1, -(-(size + before) // stride))
