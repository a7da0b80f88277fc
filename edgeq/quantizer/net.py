"""A model as the quantizer sees it, before and after."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.frontend.graph import Graph, Node
from edgeq.quantizer.grids import TINY, Floats, Range
from edgeq.quantizer.ops import Elementwise, Linear, Op, Rearrange, Reduce, Sum

_BATCH_ELEMENTS = 2**21
_LARGEST_BATCH = 128


@dataclass(frozen=True, eq=False)
class Net:
    source: Graph
    constants: dict[str, NDArray[Any]]
    """The source's, and all that it computes from constants alone."""
    ops: tuple[Op, ...]
    tail: tuple[Node, ...]
    """Softmax and the like, with what follows them. They are written back as they are."""
    outputs: tuple[str, ...]
    """For each of the source's outputs, the last tensor before the tail."""

    @property
    def input(self) -> str:
        return self.source.input

    @property
    def layers(self) -> list[Linear]:
        return [op for op in self.ops if isinstance(op, Linear)]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {self.input: self.source.input_shape[1:]} | {op.output: op.shape for op in self.ops}

    @property
    def batch_size(self) -> int:
        """As many samples as keep every temporary array to a few megabytes."""
        patches = (math.prod(x.shape) // x.weights.shape[1] * x.fan_in for x in self.layers)
        largest = max(*patches, *map(math.prod, self.shapes.values()))
        return min(max(_BATCH_ELEMENTS // largest, 1), _LARGEST_BATCH)

    def with_ops(self, ops: Iterable[Op]) -> "Net":
        return replace(self, ops=tuple(ops))

    def reader_counts(self) -> Counter[str]:
        """Being an output counts too."""
        return Counter([*self.outputs, *(name for op in self.ops for name in op.inputs)])

    def run(self, samples: Floats) -> Iterator[dict[str, Floats]]:
        """Every tensor, a batch at a time."""
        size = self.batch_size
        for first in range(0, len(samples), size):
            values = {self.input: samples[first : first + size]}
            for op in self.ops:
                values[op.output] = op.run(*(values[name] for name in op.inputs))
            yield values

    def bounds(
        self, unknown: float = math.inf, input_range: Range | None = None
    ) -> dict[str, Range]:
        """The range that each tensor has from its producer: 0 and up after a Relu, and so on.
        The input and all sums are taken to lie within plus or minus `unknown`."""
        found = {self.input: input_range or (-unknown, unknown)}
        for op in self.ops:
            ends = np.array([found[name] for name in op.inputs]).ravel()
            if isinstance(op, Linear | Sum) or (isinstance(op, Reduce) and op.kind == "sum"):
                ends = np.array([-unknown, unknown])
            elif isinstance(op, Elementwise):
                with np.errstate(invalid="ignore"):  # infinity times zero
                    ends = np.nan_to_num(
                        op.chain(ends.reshape(2, *[1] * len(op.shape))), False, 0, np.inf, -np.inf
                    )
            elif isinstance(op, Rearrange) and op.fill is not None:
                ends = np.append(ends, op.fill)
            found[op.output] = float(ends.min()), float(ends.max())
        return found


def relative_errors(
    source: Net, net: Net, samples: Floats, tensors: Iterable[str]
) -> dict[str, float]:
    """Each tensor's RMS distance from the source's, over the source's RMS."""
    squares = {name: np.zeros(2) for name in tensors}
    for exact, actual in zip(source.run(samples), net.run(samples), strict=True):
        for name, total in squares.items():
            total += error_squares(exact[name], actual[name])
    return {name: relative_error(total) for name, total in squares.items()}


def error_squares(exact: Floats, actual: Floats) -> Floats:
    """Of the difference, and of `exact`. They add up over batches."""
    return np.array([np.square(x, dtype=np.float64).sum() for x in (actual - exact, exact)])


def relative_error(squares: Floats) -> float:
    return math.sqrt(squares[0] / (squares[1] + TINY))


class Names:
    """Hands out names that differ from each other and from those `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def new(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name
