"""Rounds a layer's weights: plainly, or so that its outputs stay near the float model's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from edgeq.ops import Linear
from edgeq.ops.grids import TINY, Floats
from edgeq.ops.precision import FP16
from edgeq.quantizer.spool import Spool

_WIDEST_BLOCK = 3072
"""The most inputs whose covariance is held and inverted at once."""
_MOST_ROWS = 2**17
"""Output pixels beyond these no longer change a covariance."""
_DAMPING = 0.01
_SCARCITY_DAMPING = 1.0
"""The damping that is added, times inputs over rows, where there are few rows for each unknown."""
_SWEEPS = 3
_GAINS = 0.05, 20
"""How far a fit may move a channel's scale."""


def top_integer(bits: int) -> int:
    """Weights run from minus this to plus this. At one bit there is no zero."""
    return max((1 << bits - 1) - 1, 1)


def weight_scale(mean: Any, peak: Any, bits: int) -> Any:
    """Each channel's scale, from its mean and largest magnitude as arrays or PyTorch tensors.

    For 2 to 4 bits it is near the scale with the least squared error on bell-shaped weights.
    """
    if bits == 1:
        return mean.clip(min=TINY)
    scale = peak / top_integer(bits)
    if bits <= 4:
        scale = scale.clip(max=1.53 * mean / top_integer(bits) ** 0.62)
    return scale.clip(min=TINY)


def _scale(weights: Floats, bits: int) -> Floats:
    return np.asarray(weight_scale(np.abs(weights).mean(-1), np.abs(weights).max(-1), bits))


def _integers(scaled: Floats, bits: int) -> Floats:
    if bits == 1:
        return np.where(scaled >= 0, 1.0, -1.0)
    return np.clip(np.rint(scaled), -top_integer(bits), top_integer(bits))


def with_integers(layer: Linear, integers: Floats, scale: Floats, bias: Floats) -> Linear:
    scale = np.maximum(scale.ravel(), TINY).astype(np.float32)
    weights = integers.reshape(layer.weights.shape) * scale.reshape(layer.groups, -1, 1)
    return replace(layer, weights=weights.astype("f4"), scale=scale, bias=bias.astype("f4"))


def rounded(layer: Linear) -> Linear:
    """Each weight goes to its nearest value."""
    if layer.scale is not None:
        return layer
    if layer.precision.is_float:
        dtype = np.float16 if layer.precision == FP16 else np.float32
        return replace(layer, weights=layer.weights.astype(dtype).astype(np.float32))
    bits = layer.precision.weight_bits
    scale = _scale(layer.weights, bits)
    return with_integers(
        layer, _integers(layer.weights / scale[..., None], bits), scale, layer.bias
    )


def compensated(layer: Linear, inputs: Spool, targets: Spool) -> Linear:
    """Fits float weights from the quantized `inputs` to the float model's `targets`, and rounds
    them one input at a time, making up for each error with the inputs still to come (GPTQ)."""
    bits, count = layer.precision.weight_bits, math.ceil(layer.fan_in / _WIDEST_BLOCK)
    weights = layer.weights.astype(np.float64)
    scale, integers = _scale(weights, bits), np.empty(weights.shape)
    edges = np.linspace(0, layer.fan_in, count + 1).astype(int)
    for block in map(slice, edges[:-1], edges[1:]):
        covariance, with_targets, rows = _covariances(layer, inputs, targets, block)
        share = _DAMPING + _SCARCITY_DAMPING * covariance.shape[1] / rows
        damping = np.einsum("gii->gi", covariance).mean(axis=1)[:, None, None] * share
        damping[damping <= 0] = 1
        covariance += damping * np.eye(covariance.shape[1])
        if count == 1:  # a block of the inputs alone cannot explain the targets
            wanted = with_targets + damping * weights.swapaxes(1, 2)
            weights = np.linalg.solve(covariance, wanted).swapaxes(1, 2)
            scale = _scale(weights, bits)
        scaled = weights[..., block] / scale[..., None]
        integers[..., block] = _in_turn(scaled, covariance, bits)
        for _ in range(_SWEEPS if bits < 8 else 0):
            _reconsider(integers[..., block], scaled, covariance, bits)
    return with_integers(layer, integers, scale, layer.bias)


def _covariances(
    layer: Linear, inputs: Spool, targets: Spool, block: slice
) -> tuple[Floats, Floats, int]:
    """Each group's covariance of a block of the inputs with itself and with the targets, and
    the number of rows behind them."""
    random = np.random.default_rng(0)
    share = _MOST_ROWS / (inputs.samples * math.prod(layer.shape) / len(layer.bias))
    products: Any = 0
    totals: Any = 0
    rows, origin = 0, None
    for x, z in zip(inputs, targets, strict=True):
        patches = layer.patches(x)[..., block]
        wanted = layer.rows(z).reshape(patches.shape[1], layer.groups, -1).swapaxes(0, 1)
        if share < 1:
            kept = random.permutation(patches.shape[1])[: math.ceil(share * patches.shape[1])]
            patches, wanted = patches[:, kept], wanted[:, kept]
        both = np.concatenate([patches, wanted], axis=2)
        # Near the mean, so that float32 products keep the digits that the covariance needs.
        origin = both.mean(axis=1, keepdims=True) if origin is None else origin
        both -= origin
        products += (both.swapaxes(1, 2) @ both).astype(np.float64)
        totals += both.sum(axis=1, dtype=np.float64)
        rows += both.shape[1]
    covariance = (products - totals[:, :, None] * totals[:, None] / rows) / rows
    size = block.stop - block.start
    return covariance[:, :size, :size], covariance[:, :size, size:], rows


def _in_turn(scaled: Floats, covariance: Floats, bits: int) -> Floats:
    """The inputs that vary most go first, while there are still many to take up their errors."""
    order = np.argsort(-np.einsum("gii->i", covariance), kind="stable")
    spread = np.linalg.cholesky(np.linalg.inv(covariance[:, order][:, :, order]))
    integers, errors = np.empty(scaled.shape), np.zeros(scaled.shape).swapaxes(1, 2).copy()
    for turn, column in enumerate(order):
        wanted = scaled[..., column] - (spread[:, turn, None, :turn] @ errors[:, :turn])[:, 0]
        integers[..., column] = _integers(wanted, bits)
        errors[:, turn] = (wanted - integers[..., column]) / spread[:, turn, turn, None]
    return integers


def _reconsider(integers: Floats, scaled: Floats, covariance: Floats, bits: int) -> None:
    """Gives each weight, in place, its best value with all the others as they now are."""
    weighted = integers @ covariance
    gain = (weighted * scaled).sum(-1) / ((weighted * integers).sum(-1) + TINY)
    errors = scaled / gain.clip(*_GAINS)[..., None] - integers
    for column in range(integers.shape[-1]):
        pull = (errors @ covariance[:, column, :, None])[..., 0] / covariance[
            :, column, column, None
        ]
        change = _integers(integers[..., column] + pull, bits) - integers[..., column]
        integers[..., column] += change
        errors[..., column] -= change


def matched(layer: Linear, outputs: Spool, targets: Spool) -> tuple[Floats, Floats]:
    """The gain and the offset of each channel that bring `outputs` closest to `targets`. Only
    narrow weights get a gain."""
    sums, rows = np.zeros((4, len(layer.bias))), 0
    for y, z in zip(outputs, targets, strict=True):
        y, z = layer.rows(y).astype(np.float64), layer.rows(z).astype(np.float64)
        sums += y.sum(0), z.sum(0), np.einsum("rc,rc->c", y, y), np.einsum("rc,rc->c", y, z)
        rows += len(y)
    mean, target_mean, square, product = sums / rows
    variance, gain = square - mean**2, np.ones(len(mean))
    if layer.precision.weight_bits < 8:
        varies = variance > 1e-10 * square
        gain[varies] = (product - mean * target_mean)[varies] / variance[varies]
        gain = gain.clip(*_GAINS)
    return gain.astype(np.float32), (target_mean - gain * mean).astype(np.float32)
