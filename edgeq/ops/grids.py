"""The evenly spaced values that a quantized tensor may take."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Range = tuple[float, float]

TINY = 1e-20
"""The least scale. QONNX needs a positive one even for a channel of zeros."""


@dataclass(frozen=True)
class Scheme:
    bits: int
    is_signed: bool = False
    is_symmetric: bool = False

    @property
    def levels(self) -> int:
        """The distance from the lowest integer to the highest."""
        return (1 << self.bits) - 1

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.is_signed else 0

    @property
    def high(self) -> int:
        return self.low + self.levels

    def grid(self, low: float, high: float) -> "Grid":
        """The grid that covers the range, widened to hold zero. A range of 0..0 counts as 0..1."""
        low, high = min(low, 0.0), max(high, 0.0)
        if low == high:
            high = 1.0
        if self.is_symmetric:
            return Grid(self, max(-low / self.high, high / self.high, TINY), 0)
        zero = math.floor(-low * self.levels / (high - low) + 0.5)
        return Grid(self, max((high - low) / self.levels, TINY), zero + self.low)


@dataclass(frozen=True)
class Grid:
    """A value becomes (integer - zero) x scale, once `shift` has been added to it."""

    scheme: Scheme
    scale: float
    zero: int
    shift: float = 0.0

    def nearest(self, values: Floats) -> Floats:
        """Rounds as QONNX's Quant does."""
        scale = np.float32(self.scale)
        scaled: Floats = (values + self.shift) / scale + self.zero
        np.rint(np.clip(scaled, self.scheme.low, self.scheme.high, out=scaled), out=scaled)
        return (scaled - self.zero) * scale


DEFAULT_SCHEME = "asymmetric-u8"
SCHEMES = {
    DEFAULT_SCHEME: Scheme(8),
    "asymmetric-s8": Scheme(8, is_signed=True),
    "symmetric-s8": Scheme(8, is_signed=True, is_symmetric=True),
    "symmetric-s16": Scheme(16, is_signed=True, is_symmetric=True),
}
