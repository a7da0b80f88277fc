"""How a sample is read as a map: positions to slide over, and channels at each position."""

import math
from dataclasses import dataclass

import numpy as np

from edgeq.features import FrontEnd
from edgeq.ops.grids import Floats

FAMILIES = FLAT, SERIES, PICTURE = "flat", "1d", "2d"
"""The families of networks, in the order of their number of axes."""


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    """The shape of one sample, as the model takes it."""
    sides: tuple[int, ...]
    """The map's height and width, its length, or nothing for a flat sample."""
    is_channels_last: bool = True
    front_end: FrontEnd | None = None
    """What makes the map of a sample of sound."""

    def __str__(self) -> str:
        if not self.sides:
            return f"{self.channels:,} values"
        plural = "" if self.channels == 1 else "s"
        return f"{' x '.join(map(str, self.sides))} with {self.channels} channel{plural}"

    @property
    def family(self) -> str:
        return FAMILIES[len(self.sides)]

    @property
    def channels(self) -> int:
        if self.front_end:
            return self.front_end.features
        return math.prod(self.shape) // math.prod(self.sides)

    def to_maps(self, samples: Floats) -> Floats:
        """The samples as (sample, *sides, channel): a view, or the features of sound."""
        if self.front_end:
            return self.front_end(samples)
        if self.is_channels_last:
            return samples.reshape(-1, *self.sides, self.channels)
        return np.moveaxis(samples.reshape(-1, self.channels, *self.sides), 1, -1)

    def to_samples(self, maps: Floats) -> Floats:
        return (maps if self.is_channels_last else np.moveaxis(maps, -1, 1)).reshape(
            -1, *self.shape
        )

    def statistics(self, samples: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each channel. A constant channel's is 1."""
        rows = self.to_maps(samples).reshape(-1, self.channels)
        mean, std = rows.mean(0, np.float64), rows.std(0, np.float64)
        std[np.ptp(rows, axis=0) == 0] = 1
        return mean.astype(np.float32), std.astype(np.float32)
