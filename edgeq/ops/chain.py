"""The element-wise functions between two quantizers: scaling, bias, batch norm and activations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeq.network import FloatFunction
from edgeq.ops.curves import CURVES, sigmoid
from edgeq.ops.grids import Floats

Kind = FloatFunction


@dataclass(frozen=True)
class Formula:
    """What one kind of function computes from a value and its operand."""

    apply: Callable[[Floats, Floats], Floats]
    neutral: float
    """The operand with which it does nothing."""
    turns: Callable[[Floats], tuple[float, ...]]
    """For an operand, the values at which it changes between rising and falling."""
    is_curve: bool = False
    """Whether it is more than a line or a clamp. A monotonic curve never falls."""


def monotonic(operand: Floats) -> tuple[float, ...]:
    """The `turns` of a function that has none."""
    return ()


def _curve(function: Callable[[Floats], Floats], turns: tuple[float, ...] = ()) -> Formula:
    """A curve that applies where its operand is not zero."""
    return Formula(lambda x, is_on: np.where(is_on, function(x), x), 0, lambda _: turns, True)


FORMULAS: dict[Kind, Formula] = {
    "add": Formula(np.add, 0, monotonic),
    "mul": Formula(np.multiply, 1, monotonic),
    "div": Formula(np.divide, 1, monotonic),
    "max": Formula(np.maximum, -np.inf, monotonic),
    "min": Formula(np.minimum, np.inf, monotonic),
    "leaky": Formula(
        lambda x, slope: np.where(x < 0, x * slope, x),
        1,
        lambda slope: (0.0,) if (slope < 0).any() else (),
        is_curve=True,
    ),
    "sigmoid": _curve(sigmoid),
    "tanh": _curve(np.tanh),
    **{name: _curve(*curve) for name, curve in CURVES.items()},
}


class Function(NamedTuple):
    kind: Kind
    operand: Floats

    def __call__(self, values: Floats) -> Floats:
        """Computes in the precision of `values`, as the source graph does."""
        with np.errstate(over="ignore"):
            return FORMULAS[self.kind].apply(values, self.operand.astype(values.dtype))

    @property
    def is_curve(self) -> bool:
        return FORMULAS[self.kind].is_curve

    @property
    def runs_along_several_axes(self) -> bool:
        """Whether the operand varies along more than one, unlike one for each channel."""
        return sum(np.ptp(self.operand, axis).any() for axis in range(self.operand.ndim)) > 1

    @property
    def turns(self) -> tuple[float, ...]:
        return FORMULAS[self.kind].turns(self.operand)


@dataclass(frozen=True)
class Line:
    """clamp(gain x value + offset, low, high), for each channel."""

    gain: Floats
    offset: Floats
    low: Floats
    high: Floats

    @property
    def is_clamped(self) -> bool:
        return bool(np.isfinite(self.low).any() or np.isfinite(self.high).any())


@dataclass(frozen=True)
class Chain:
    """Functions that are applied in turn. Their operands broadcast against the values."""

    functions: tuple[Function, ...] = ()

    @classmethod
    def of(cls, *functions: tuple[Kind, NDArray[Any] | float]) -> "Chain":
        """Keeps every function, even one that does nothing."""
        return cls(tuple(Function(kind, np.asarray(x, np.float64)) for kind, x in functions))

    def then(self, kind: Kind, operand: NDArray[Any] | float) -> "Chain":
        """The chain with one more function, unless that does nothing."""
        is_neutral = np.all(np.equal(operand, FORMULAS[kind].neutral))
        return self if is_neutral else self + Chain.of((kind, operand))

    def __add__(self, later: "Chain") -> "Chain":
        return Chain(self.functions + later.functions)

    def __call__(self, values: Floats) -> Floats:
        for function in self.functions:
            values = function(values)
        return values

    @property
    def is_curved(self) -> bool:
        return any(function.is_curve for function in self.functions)

    @property
    def is_monotonic(self) -> bool:
        return not any(function.turns for function in self.functions)

    @property
    def is_affine(self) -> bool:
        return all(kind in ("add", "mul", "div") for kind, _ in self.functions)

    def at_first_curve(self) -> tuple["Chain", "Chain"]:
        """The functions before the first curve, and the rest."""
        count = [*(function.is_curve for function in self.functions), True].index(True)
        return Chain(self.functions[:count]), Chain(self.functions[count:])

    def operands(self, channels: int) -> Floats:
        """The operands as (channel, function)."""
        columns = [np.broadcast_to(operand, channels) for _, operand in self.functions]
        return np.array(columns).reshape(len(columns), channels).T

    def with_operands(self, change: Callable[[Floats], NDArray[Any]]) -> "Chain":
        """The chain with each operand changed, less the functions that then do nothing."""
        chain = Chain()
        for kind, operand in self.functions:
            chain = chain.then(kind, change(operand))
        return chain

    def select(self, channels: NDArray[Any]) -> "Chain":
        """The chain of the given channels, in that order and shape."""
        return self.with_operands(lambda operand: operand[channels] if operand.ndim else operand)

    @staticmethod
    def side_by_side(chains: Sequence["Chain"], sizes: Sequence[int]) -> "Chain":
        """One chain over the channels of them all. Functions of a kind join where they can."""
        waiting, joined = [list(chain.functions) for chain in chains], Chain()
        while any(waiting):
            kind = next(rest[0].kind for rest in waiting if rest)
            neutral = FORMULAS[kind].neutral
            parts = [
                np.broadcast_to(
                    rest.pop(0).operand if rest and rest[0].kind == kind else neutral, size
                )
                for rest, size in zip(waiting, sizes, strict=True)
            ]
            joined = joined.then(kind, np.concatenate(parts))
        return joined

    def bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest result for values from `low` to `high`, which may be infinite.
        A function has its extremes at the ends or at its turns."""
        for function in self.functions:
            points = low, high, *(np.clip(turn, low, high) for turn in function.turns)
            with np.errstate(invalid="ignore"):
                results = np.array([function(np.asarray(point)) for point in points])
            results[np.isnan(results)] = 0  # infinity times zero
            low, high = results.min(axis=0), results.max(axis=0)
        return low, high

    def falls(self, channels: int) -> NDArray[np.bool_]:
        """Whether each channel's result falls as its value rises. The chain is monotonic."""
        assert self.is_monotonic
        flips = [
            np.broadcast_to(x < 0, channels) for kind, x in self.functions if kind in ("mul", "div")
        ]
        return np.asarray(sum(flips, np.zeros(channels, int)) % 2 == 1)

    def line(self, channels: int) -> Line:
        """The same function in closed form, equal up to rounding. The chain has no curve."""
        assert not self.is_curved
        gain: Floats = np.ones(channels)
        offset: Floats = np.zeros(channels)
        ends: Floats = np.array([[-np.inf], [np.inf]]).repeat(channels, axis=1)
        for function in self.functions:
            with np.errstate(invalid="ignore"):
                ends = function(ends)
            # Infinity times zero: the gain is now zero, so no clamp is needed.
            ends = np.sort(np.where(np.isnan(ends), [[-np.inf], [np.inf]], ends), axis=0)
            if function.kind in ("add", "mul", "div"):
                offset = function(offset)
            if function.kind in ("mul", "div"):
                gain = function(gain)
        return Line(gain, offset, ends[0], ends[1])
