"""What a tensor of the source graph stands for while it is being lowered.

A value has an `index`: an array of the source tensor's shape, without
the batch, that gives each element's place in the integer tensor behind it. Reshapes and transposes
only rearrange the index, and cost nothing at run time.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgeq.network import Shape, Tensor
from edgeq.ops import HostOp
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Index
from edgeq.ops.problems import PerPixelError, UnsupportedError

Meaning = Literal["scores", "classes", "other"]


@dataclass(frozen=True)
class FloatInput:
    """The model's input before its quantizer. The chain has an operand for every element."""

    index: Index
    chain: Chain

    def spread(self, constant: NDArray[Any]) -> Floats:
        """A constant that broadcasts against this value, as an operand of its chain."""
        return in_storage_order(self.index, constant)


@dataclass(frozen=True)
class Activation:
    """Real values: chain(sum of gain x tensor), with a gain and a chain for each channel.

    A single term has a gain of one.
    """

    index: Index
    chain: Chain
    terms: tuple[tuple[Tensor, Floats], ...]

    @classmethod
    def of(cls, tensor: Tensor, chain: Chain, index: Index) -> "Activation":
        return cls(index, chain, ((tensor, np.ones(tensor.channels)),))

    @property
    def shape(self) -> Shape:
        return self.terms[0][0].shape

    @property
    def is_float(self) -> bool:
        return any(tensor.is_float for tensor, _ in self.terms)

    def with_elementwise(self, later: Chain) -> "Activation":
        """The value after a chain whose operands broadcast against the source tensor."""
        return replace(self, chain=self.chain + later.with_operands(self.spread))

    def spread(self, constant: NDArray[Any]) -> Floats:
        """A constant that broadcasts against this value, as one number for each channel."""
        pixels = in_storage_order(self.index, constant).reshape(-1, self.shape[2])
        if (pixels != pixels[0]).any():
            raise PerPixelError(
                "its constant differs from pixel to pixel. Use one value for each channel."
            )
        return np.array(pixels[0])


@dataclass(frozen=True)
class Tail:
    """What the host computes from an output of the Network."""

    source: Activation
    """The output: one tensor, with one scale and offset."""
    ops: tuple[HostOp, ...] = ()
    meaning: Meaning = "scores"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ops[-1].shape if self.ops else self.source.index.shape

    def then(self, op: HostOp) -> "Tail":
        return replace(self, ops=(*self.ops, op))


Dynamic = FloatInput | Activation
Value = Dynamic | Tail


def in_storage_order(index: Index, constant: NDArray[Any]) -> Floats:
    if not np.isfinite(constant).all():
        raise UnsupportedError("it has a constant that is not finite. Train and export it again.")
    full = np.broadcast_to(constant, (1, *index.shape))
    stored = np.empty(index.size)
    stored[index.ravel()] = full.ravel()
    return stored


def whole(values: Floats) -> Floats:
    """Removes the rounding error from values that are meant to be whole."""
    return np.where(
        np.isclose(values, np.rint(values), rtol=1e-14, atol=1e-9), np.rint(values), values
    )


def channels_first(shape: Shape, axes: int) -> Index:
    """The index that shows a tensor as ONNX lays it out, with one to three axes."""
    index = np.arange(np.prod(shape)).reshape(shape).transpose(2, 0, 1)
    return index.reshape(shape[2], *shape[3 - axes : 2])
