"""The networks that `train` chooses among: plain chains, made for the W1A2 kernels.

Each starts with an 8-bit stem. Its multiplications cost ten times as much as the others', so it
strides. Stages of 1-bit convolutions follow, each ending in a max-pool, and widen as the map
shrinks. The table kernel reads 16 channels at a time, and is at its best from 48.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from edgeq.errors import EdgeqError, choice
from edgeq.ops.grids import Floats
from edgeq.training.layout import FAMILIES, FLAT, PICTURE, SERIES, Layout

NARROWEST, WIDEST = 16, 256
"""The range of a design's width, which is the number of channels in its first stage."""
_MOST_CHANNELS = 512
_ELONGATED = 1.5
_SHORTEST_SERIES = 64
_GOOD_MAP_WIDTH = 48
_LISTENING_KERNEL, _FEWEST_AVERAGED = 3, 3
_STREAMED_CHANNELS = 32
"""A stream's kernels count so many outputs at a time."""
MAP_STRIDE = 8
"""The most pixels along a side that a position of a new detector or segmenter stands for."""


@dataclass(frozen=True)
class Block:
    """A convolution or dense layer, with its max-pool and its 2-bit quantizer."""

    channels: int
    kernel: tuple[int, ...] = ()
    """This and the rest have a number for each side of the map."""
    stride: tuple[int, ...] = ()
    pool: tuple[int, ...] = ()
    is_padded: bool = True

    def __str__(self) -> str:
        """As in "64k4s2" and "96k3 P"."""
        kernel = f"k{max(self.kernel)}" if self.kernel else ""
        stride = f"s{max(self.stride)}" if max(self.stride, default=1) > 1 else ""
        return f"{self.channels}{kernel}{stride}{' P' if self.pool else ''}"


@dataclass(frozen=True)
class _Family:
    stem: float
    """The stem's channels over the first stage's."""
    kernel: int
    growth: tuple[float, ...]
    """Each stage's channels over the first's. The last number repeats."""
    last_side: int
    """A side is pooled until it is no longer than this."""
    least_side: int
    """No stem strides so far that it leaves less."""
    usual_side: int
    """A longer map behind the stem is worth its cycles only in a network of twice `good_width`."""
    good_width: int


_FAMILIES = {
    SERIES: _Family(
        0.6, 5, (1, 1.25, 1.5), last_side=16, least_side=8, usual_side=32, good_width=48
    ),
    PICTURE: _Family(
        0.5, 3, (1, 2, 3.5, 4), last_side=5, least_side=4, usual_side=18, good_width=32
    ),
}


Form = Literal["vector", "map", "copy"]
"""What the network gives: values for the whole sample, values for each place, or the sample."""


@dataclass(frozen=True)
class Resolution:
    """How closely a network looks at a sample: the sample's size, and the stride of the stem."""

    layout: Layout
    stride: int = 1
    form: Form = "vector"

    @property
    def strides(self) -> tuple[int, ...]:
        """A short side takes a shorter stride."""
        if self.form == "map":
            return (self.stride,) * len(self.layout.sides)
        longest = max(self.layout.sides, default=1)
        return tuple(
            min(self.stride, max(round(2 * self.stride * side / longest), 1), side)
            for side in self.layout.sides
        )

    @property
    def sides(self) -> tuple[int, ...]:
        """The map behind the stem."""
        return tuple(
            -(-side // by) for side, by in zip(self.layout.sides, self.strides, strict=True)
        )

    @property
    def good_width(self) -> int:
        """If the budget does not allow this width, a coarser resolution serves it better."""
        if self.layout.family == FLAT:
            return NARROWEST
        family = _FAMILIES[self.layout.family]
        if self.form != "vector":
            return _GOOD_MAP_WIDTH
        return family.good_width * (2 if max(self.sides) > family.usual_side else 1)

    def blocks(self, width: int) -> tuple[Block, ...]:
        if self.layout.family == FLAT:
            wide = Block(_channels(2 * width - NARROWEST))
            return Block(_channels(width / 2, 8)), wide, *self._bottleneck((), ()), wide
        family, sides = _FAMILIES[self.layout.family], self.sides
        stem = tuple({1: 3, 2: 4}.get(by, by) for by in self.strides)
        blocks = [Block(_channels(family.stem * width, 8), stem, self.strides)]
        if self.layout.front_end:
            return self._for_listening(blocks[0], width, family)
        if self.form != "vector":
            return *blocks, *self._map_blocks(width, family.kernel)
        pools = max(math.ceil(math.log2(max(sides) / (family.last_side + 0.99))), 0)
        for stage in range(pools + 1):
            channels = _channels(width * family.growth[min(stage, len(family.growth) - 1)])
            kernel = tuple(min(family.kernel, 2 * side - 1) for side in sides)
            ones, is_last = (1,) * len(sides), stage == pools
            pool = () if is_last else tuple(2 if 2 * x > family.last_side else 1 for x in sides)
            # Large maps cost the most cycles for each weight, so they get one layer.
            if stage >= pools - 1:
                blocks.append(Block(channels, kernel, ones))
            blocks.append(Block(channels, kernel, ones, pool))
            sides = tuple(side // by for side, by in zip(sides, pool or ones, strict=True))
        return tuple(blocks)

    def _for_listening(self, stem: Block, width: int, family: _Family) -> tuple[Block, ...]:
        """No layer pads, so that each hop of a stream gives a clip's own scores."""
        blocks, stage = [replace(stem, is_padded=False)], 0
        side = (self.layout.sides[0] - stem.kernel[0]) // self.stride + 1
        while stage == 0 or blocks[-1].pool:
            wanted = width * family.growth[min(stage, len(family.growth) - 1)]
            channels = _channels(wanted, _STREAMED_CHANNELS if wanted > _STREAMED_CHANNELS else 16)
            has_pool = side > family.last_side
            for pool in [(), (2,) if has_pool else ()][side > 2 * family.last_side :]:
                kernel = int(np.clip(side - _FEWEST_AVERAGED + 1, 1, _LISTENING_KERNEL))
                blocks.append(Block(channels, (kernel,), (1,), pool, is_padded=False))
                side = (side - kernel + 1) // math.prod(pool)
            stage += 1
        return tuple(blocks)

    def _map_blocks(self, width: int, size: int) -> list[Block]:
        """One more stride, and then layers that keep the map."""
        kernel, ones, twos = ((x,) * len(self.sides) for x in (size, 1, 2))
        plain = Block(_channels(width), kernel, ones)
        return [Block(plain.channels, kernel, twos), plain, *self._bottleneck(kernel, ones), plain]

    def _bottleneck(self, kernel: tuple[int, ...], stride: tuple[int, ...]) -> list[Block]:
        """An autoencoder must not be able to copy what it has never seen, so one layer has about
        half a bit for each value of a map, and one for each of a row."""
        if self.form != "copy":
            return []
        values = self.layout.channels * math.prod(2 * x for x in self.strides)
        return [Block(int(np.clip(values // (4 if kernel else 2), 2, 32)), kernel, stride)]


def _channels(wanted: float, multiple: int = 16) -> int:
    return min(max(round(wanted / multiple), 1) * multiple, _MOST_CHANNELS)


def resolutions(layout: Layout, form: Form = "vector") -> list[Resolution]:
    """The strides that suit a sample, from the finest to the coarsest."""
    if layout.family == FLAT:
        return [Resolution(layout, 1, form)]
    family, longest = _FAMILIES[layout.family], max(layout.sides)
    first = 1 if longest <= family.usual_side else 2
    strides = [first, *(x for x in (2, 4, 8, 16, 32) if first < x <= longest / family.least_side)]
    if form == "copy":
        strides = [x for x in strides if 2 * x >= MAP_STRIDE] or strides[-1:]
    return [Resolution(layout, stride, form) for stride in strides]


def layout_of(
    probes: Floats, is_channels_last: bool, suggested: str | None, stated: str | None
) -> Layout:
    """How to read samples like the `probes`. `suggested` is the family that their source implies,
    as picture files do, and `stated` the user's choice."""
    shape = probes.shape[1:]
    axes = tuple(size for size in shape if size > 1)
    family = choice("family", stated, FAMILIES) if stated else suggested or _likely(probes, axes)
    extra = len(axes) - FAMILIES.index(family)
    if family == FLAT or not (axes or stated):
        return Layout(shape, ())
    if extra == 0:
        return Layout(shape, axes)
    if extra != 1:
        raise EdgeqError(
            f"Samples of the shape {shape} do not suit a {family} network. Reshape them, or give "
            f"--family {FLAT}."
        )
    if len(axes) < len(shape) and shape[-1 if is_channels_last else 0] == 1:
        # The axis of the channels is empty, as in a spectrogram: its bands take their place.
        is_channels_last = axes[-1] <= axes[0]
    return Layout(shape, axes[:-1] if is_channels_last else axes[1:], is_channels_last)


def _likely(probes: Floats, axes: tuple[int, ...]) -> str:
    if len(axes) == 2:
        return SERIES if max(axes) >= _ELONGATED * min(axes) else PICTURE
    if len(axes) == 1:
        return SERIES if probes.ndim > 2 or _is_signal(probes) else FLAT
    return PICTURE if axes else FLAT


def _is_signal(rows: Floats) -> bool:
    """Whether neighbouring values move together and all vary alike, as unrelated features and
    flattened pictures do not."""
    spread = rows.std(axis=0)
    if rows.shape[1] < _SHORTEST_SERIES or spread.min() <= spread.max() / 3:
        return False
    scaled = (rows - rows.mean(axis=0)) / spread
    return bool(np.mean(scaled[:, 1:] * scaled[:, :-1]) > 0.5)
