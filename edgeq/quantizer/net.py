"""A model as the quantizer sees it, before and after."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import assert_never

import numpy as np

from edgeq.ops import Elementwise, Linear, Op, Rank, Rearrange, Reduce, Softmax, Stepped
from edgeq.ops.grids import TINY, Floats, Range
from edgeq.ops.types import SampleShape
from edgeq.quantizer.roles import Role, role_of

TailOp = Elementwise | Rearrange | Softmax | Rank

_BATCH_ELEMENTS = 2**21
_LARGEST_BATCH = 128


@dataclass(frozen=True, eq=False)
class Net:
    input: str
    input_shape: SampleShape
    ops: tuple[Op, ...]
    outputs: tuple[str, ...]
    """For each of the model's outputs, the last tensor before the tail."""
    tail: tuple[TailOp, ...] = ()
    """Softmax and the like, with what follows them. They are neither quantized nor trained."""
    results: tuple[str, ...] = ()
    """The model's outputs, after the tail. Left out, they are the `outputs`."""
    batch: int = 1
    """The batch size that its file states."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The name of each layer by the longer one that its source file has for it."""
    origin: object = field(default_factory=object)
    """A token that every Net which is derived from this one shares."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "results", self.results or self.outputs)

    @property
    def layers(self) -> list[Linear]:
        return [op for op in self.ops if isinstance(op, Linear)]

    @property
    def shapes(self) -> dict[str, SampleShape]:
        return {self.input: self.input_shape} | {op.output: op.shape for op in self.ops}

    @property
    def batch_size(self) -> int:
        """The most samples that keep every temporary array to a few megabytes."""
        patches = (math.prod(x.shape) // x.weights.shape[1] * x.fan_in for x in self.layers)
        largest = max(*patches, *map(math.prod, self.shapes.values()))
        return min(max(_BATCH_ELEMENTS // largest, 1), _LARGEST_BATCH)

    def with_ops(self, ops: Iterable[Op]) -> "Net":
        return replace(self, ops=tuple(ops))

    def reader_counts(self) -> Counter[str]:
        """How often each tensor is read. Being an output counts too."""
        return Counter([*self.outputs, *(name for op in self.ops for name in op.inputs)])

    def run(self, samples: Floats) -> Iterator[dict[str, Floats]]:
        """Gives every tensor's values, a batch at a time."""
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
            match role := role_of(op):
                case Role.FRONT_END | Role.LAYER | Role.SUM | Role.PRODUCT:
                    ends = np.array([-unknown, unknown])
                case Role.AVERAGE:
                    is_total = isinstance(op, Reduce) and op.kind == "sum"
                    ends = np.array([-unknown, unknown]) if is_total else ends
                case Role.FUNCTION:
                    assert isinstance(op, Elementwise)
                    ends = np.array(op.chain.bounds(*ends))
                case Role.SELECTION | Role.FILL:
                    if isinstance(op, Rearrange) and op.fill is not None:
                        ends = np.append(ends, op.fill)
                case Role.SOFTMAX:
                    ends = np.array([0, 1])
                case Role.QUANTIZER if isinstance(op, Stepped):
                    ends = np.array([op.quantizer.low, op.quantizer.high])
                case Role.QUANTIZER:
                    pass
                case _:
                    assert_never(role)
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
    """The sums of squares of the difference and of `exact`. They add up over batches."""
    return np.array([np.square(x, dtype=np.float64).sum() for x in (actual - exact, exact)])


def relative_error(squares: Floats) -> float:
    return math.sqrt(squares[0] / (squares[1] + TINY))
