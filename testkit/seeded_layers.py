"""Writes quantized networks with seeded weights, whose activations use their whole range.

Each batch norm is set from an estimate of its input's mean and spread, as training would set it.
So a deep network's outputs still depend on its inputs, and a kernel that skips zeros gets no more
of them than it would in use.
"""

from dataclasses import dataclass, replace

import numpy as np

from testkit.graphs import Builder

_NEGATIVE_GAMMAS = 0.15


@dataclass(frozen=True)
class Codes:
    """The format of a quantized activation."""

    bits: int
    signed: bool = False
    narrow: bool = False
    """Whether the lowest signed code is left out, which makes two bits -1, 0 and 1."""
    zero: int = 0

    @property
    def span(self):
        """The lowest and the highest real value, at a scale of 1."""
        low = -(2 ** (self.bits - 1)) if self.signed else 0
        return low + self.narrow - self.zero, low + 2**self.bits - 1 - self.zero


@dataclass(frozen=True)
class Value:
    """A tensor of the graph, with estimates for each channel's real values."""

    name: str
    channels: int
    mean: float | np.ndarray
    spread: float | np.ndarray


class SeededNetwork:
    """Each method adds nodes to a QONNX graph, and returns their result."""

    def __init__(self, *shape):
        self.graph, self._random = Builder(*shape), np.random.default_rng(0)

    def input(self, codes):
        return self._quantize("x", self.graph.shape[0], codes, 1.0)

    def conv(self, x, outputs, bits, kernel=(3, 3), stride=1, pads=None, groups=1):
        """The sums of a convolution. Without `pads`, each side is padded by half the kernel."""
        shape = outputs, x.channels // groups, *kernel
        pads = [side // 2 for side in kernel] * 2 if pads is None else pads
        weights = self._weights(shape, bits)
        attributes = {"kernel_shape": kernel, "strides": [stride] * 2, "pads": pads}
        name = self.graph.op(
            "Conv", x.name, self._stored(weights, bits), group=groups, **attributes
        )
        return _sums(name, x, weights.reshape(outputs, -1))

    def dense(self, x, outputs, bits):
        weights = self._weights((outputs, x.channels), bits)
        return _sums(self.graph.op("MatMul", x.name, self._stored(weights.T, bits)), x, weights)

    def normalize(self, sums, mean=0.0, spread=1.0):
        """A batch norm whose results have about this mean and spread."""
        count = sums.channels
        signs = np.where(self._random.random(count) < _NEGATIVE_GAMMAS, -1, 1)
        gamma = spread * signs * self._random.uniform(0.7, 1.3, count)
        beta = mean + spread * self._random.uniform(-0.2, 0.2, count)
        name = self.graph.op(
            "BatchNormalization", sums.name, gamma, beta, sums.mean, sums.spread**2
        )
        return Value(name, count, mean, spread)

    def activate(self, sums, codes, scale=1.0):
        """Batch norm, ReLU where the codes hold nothing negative, and a quantizer."""
        low, high = codes.span
        x = self.normalize(sums, scale * (low + high) / 2, scale * (high - low) / 3)
        return self.quantize(x, codes, scale)

    def quantize(self, x, codes, scale=1.0):
        name = x.name if codes.span[0] < 0 else self.graph.op("Relu", x.name)
        return self._quantize(name, x.channels, codes, scale)

    def add(self, a, b):
        name = self.graph.op("Add", a.name, b.name)
        return Value(name, a.channels, a.mean + b.mean, np.hypot(a.spread, b.spread))

    def concat(self, a, b):
        name = self.graph.op("Concat", a.name, b.name, axis=1)
        return Value(name, a.channels + b.channels, (a.mean + b.mean) / 2, max(a.spread, b.spread))

    def max_pool(self, x):
        """The largest of each 2 x 2 block."""
        name = self.graph.op("MaxPool", x.name, kernel_shape=[2, 2], strides=[2, 2])
        return Value(name, x.channels, x.mean + x.spread, 0.6 * x.spread)

    def average(self, x):
        """Each channel's mean over the whole map, as a vector."""
        return replace(x, name=self.graph.op("Flatten", self.graph.op("GlobalAveragePool", x.name)))

    def upsample(self, x):
        """Twice the height and the width, by repeating each pixel."""
        modes = {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
        name = self.graph.op("Resize", x.name, "", [1, 1, 2, 2], mode="nearest", **modes)
        return replace(x, name=name)

    def flatten(self, x, pixels):
        return replace(x, name=self.graph.op("Flatten", x.name), channels=x.channels * pixels)

    def model(self, output):
        return self.graph.model(output.name)

    def _quantize(self, name, channels, codes, scale):
        flags = int(codes.signed), int(codes.narrow)
        name = self.graph.quant(name, codes.bits, scale, codes.zero, *flags)
        low, high = codes.span
        return Value(name, channels, scale * (low + high) / 2, scale * 0.32 * (high - low))

    def _weights(self, shape, bits):
        if bits == 1:
            return self._random.choice([-1, 1], shape)
        return self._random.integers(1 - 2 ** (bits - 1), 2 ** (bits - 1), shape)

    def _stored(self, weights, bits):
        if bits == 1:
            return self.graph.op("BipolarQuant", weights.astype(np.float32), 1.0)
        return self.graph.quant(weights.astype(np.float32), bits, signed=1, narrow=1)


def _sums(name, x, weights):
    """`weights` has a row for each output channel."""
    spread = x.spread * np.sqrt(np.square(weights).sum(axis=1))
    return Value(name, len(weights), x.mean * weights.sum(axis=1), spread)
