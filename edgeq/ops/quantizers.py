"""A source graph's quantizers, as QONNX's executor defines them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from edgeq.frontend.graph import LiteRtKernel
from edgeq.network import Rounding
from edgeq.ops.grids import Floats

_ROUND: dict[Rounding, Callable[[Floats], Floats]] = {
    Rounding.HALF_EVEN: np.rint,
    Rounding.HALF_UP: lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
    Rounding.HALF_DOWN: lambda x: np.sign(x) * np.ceil(np.abs(x) - 0.5),
    Rounding.FLOOR: np.floor,
    Rounding.CEIL: np.ceil,
    Rounding.UP: lambda x: np.sign(x) * np.ceil(np.abs(x)),
    Rounding.DOWN: np.trunc,
}


@dataclass(frozen=True)
class Quantizer:
    """Maps reals to integers from `low` to `high`, which stand for (integer - zero) x scale."""

    scale: Floats
    zero: Floats
    low: int
    high: int
    rounding: Rounding | None
    """None takes the sign: the integers are -1 and +1, and zero of either sign is +1."""
    rounds_first: bool = False
    """ONNX adds the zero point after rounding, and QONNX before."""
    litert: LiteRtKernel | None = None
    """The kernel whose result it is, in a TFLite model."""

    def integers(self, values: Floats) -> Floats:
        """Computes in the precision of `values`."""
        zero = self.zero.astype(values.dtype)
        with np.errstate(over="ignore"):
            scaled: Floats = values / self.scale.astype(values.dtype)
        if self.rounding is None:
            return np.where(scaled + zero >= 0, 1, -1).astype(values.dtype)
        scaled = _ROUND[self.rounding](scaled) if self.rounds_first else scaled
        return _ROUND[self.rounding](np.minimum(np.maximum(scaled + zero, self.low), self.high))

    def span(self) -> tuple[Floats, Floats]:
        """Values beyond these two give the lowest and the highest integer."""
        return (self.low - self.zero) * self.scale, (self.high - self.zero) * self.scale

    def constants(self) -> tuple[Floats, ...]:
        return self.scale, self.zero

    def spread_by(self, spread: Callable[[Floats], Any]) -> Self:
        return replace(self, scale=spread(self.scale), zero=spread(self.zero))


@dataclass(frozen=True)
class Staircase(Quantizer):
    """Counts the ascending `thresholds` that a value reaches, as FINN's MultiThreshold does."""

    thresholds: tuple[Floats, ...] = ()

    def integers(self, values: Floats) -> Floats:
        return np.asarray(sum(values >= x for x in self.thresholds), values.dtype)

    def span(self) -> tuple[Floats, Floats]:
        """FINN gives an unreachable threshold an enormous value, which is left out here."""
        levels = np.array(self.thresholds)
        levels = np.where(np.abs(levels) < 1e30, levels, 0)
        margin = np.maximum(np.ptp(levels, axis=0) / len(levels), 2.0**-10)
        return levels.min(axis=0) - margin, levels.max(axis=0) + margin

    def constants(self) -> tuple[Floats, ...]:
        return self.thresholds

    def spread_by(self, spread: Callable[[Floats], Any]) -> Self:
        return replace(super().spread_by(spread), thresholds=tuple(map(spread, self.thresholds)))
