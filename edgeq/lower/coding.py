"""Between the source graph's real values and the Network's integers, at either end."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeq.lower.values import Meaning
from edgeq.network import Values
from edgeq.ops import HostOp
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Index
from edgeq.ops.quantizers import Quantizer
from edgeq.preprocessing import Preprocessing


@dataclass(frozen=True)
class InputCoding:
    """The nodes up to and including the input quantizer, which run on the host."""

    shape: tuple[int, ...]
    """The shape of one sample, as the source graph takes it."""
    chain: Chain
    quantizer: Quantizer | None
    """None where the Network takes floats."""
    order: Index
    """For each element of the Network's input, its place in a flattened sample."""
    preprocessing: Preprocessing | None = None
    """The scaling of raw data, where the Network takes that and does these nodes' work itself."""
    raw_is_code: bool = False
    """Whether it needs no layer for that."""
    shows_layout: bool = True
    """Whether a convolution or a pool shows which axis holds the channels. Where none does, the
    Network takes the source's own order."""

    @property
    def is_in_source_order(self) -> bool:
        return bool((self.order.ravel() == np.arange(self.order.size)).all())

    @property
    def is_channels_last(self) -> bool:
        """Whether the Network's channels are the last axis of the source graph's input."""
        is_map = len(self.shape) > 1
        return is_map and self.is_in_source_order and self.order.shape[2] == self.shape[-1]

    def encode(self, samples: Floats) -> Values:
        """The Network's input: raw data, or the quantizer's own integers. Float32 arithmetic
        gives the source graph's, exactly."""
        if self.preprocessing and not self.raw_is_code:
            return self.preprocessing.nearest_raw(samples).reshape(len(samples), -1)[:, self.order]
        flat = self.chain(samples.reshape(len(samples), -1).astype(np.float32))
        if self.quantizer is None:
            return flat[:, self.order]
        integers = self.quantizer.integers(flat).take(self.order, axis=1).astype(np.int64)
        if self.preprocessing:
            integers += np.iinfo(str(self.preprocessing.raw_type)).min - self.quantizer.low
        return integers

    def can_encode(self, samples: Floats) -> bool:
        """Floats that lie between raw values, or beyond them, may have no raw form."""
        scaling = self.preprocessing
        return not scaling or self.raw_is_code or scaling.come_from_raw(samples)

    def span(self) -> tuple[Floats, Floats]:
        """The inputs that give the least and the greatest integer, each shaped as a sample.

        Without a quantizer, or with a curve before it, they are -1 and 1.
        """
        size = self.order.size
        if self.quantizer is None or self.chain.is_curved:
            return np.full(self.shape, -1.0), np.ones(self.shape)
        line = self.chain.line(size)
        gain = np.where(line.gain == 0, 1, line.gain)
        low, high = ((end - line.offset) / gain for end in self.quantizer.span())
        return low.reshape(self.shape), high.reshape(self.shape)


@dataclass(frozen=True)
class OutputCoding:
    """A real output is tail(value x scale + offset), for the values of one of the Network's."""

    name: str
    number: int
    """Which of the Network's outputs it reads. The two outputs of a TopK come from one."""
    scale: float
    offset: float
    index: Index
    shape: tuple[int, ...]
    tail: tuple[HostOp, ...]
    """Softmax and the like, which the host computes."""
    meaning: Meaning

    @property
    def class_count(self) -> int:
        """The number of scores behind it, or 0 if it does not tell one class from several."""
        sizes = [size for size in self.index.shape if size > 1]
        return sizes[0] if len(sizes) == 1 and self.meaning != "other" else 0

    def decode(self, outputs: list[Values]) -> NDArray[np.float32]:
        """Real values in the source graph's layout, from each output as (sample, element)."""
        values = outputs[self.number][:, self.index]
        real: Floats = values.astype(np.float64) * self.scale + self.offset
        for op in self.tail:  # in C order, so that no sum's order depends on the batch's size
            real = op.run(np.ascontiguousarray(real))
        with np.errstate(over="ignore"):  # to infinity, as in the source graph
            return real.astype(np.float32, order="C")

    def top_classes(self, outputs: NDArray[np.float32]) -> NDArray[np.int64]:
        flat = outputs.reshape(len(outputs), -1)
        return np.asarray(
            flat[:, 0] if self.meaning == "classes" else flat.argmax(axis=1), np.int64
        )
