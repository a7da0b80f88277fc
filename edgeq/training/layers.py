"""A convolution or dense layer whose weights are trained through their quantizer."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeq.network import Window
from edgeq.ops import Linear
from edgeq.ops.grids import TINY, Floats
from edgeq.ops.precision import FP16
from edgeq.quantizer.weights import top_integer, weight_scale, with_integers
from edgeq.training.plain import layer_sums

_LEAST_LATENT = 0.1
"""Where calibration went against a float weight's sign, it starts at this share of the mean."""
_FIRST_GAIN, _FIRST_OFFSET = 1.2, 0.3
"""A new layer's norm spreads its sums over the codes 0 to 3 with these."""


class TrainedLayer(nn.Module):
    """unit x (gain x normalized sums + offset)

    Exporters fold batch norm away, and it is put back here, except in a last layer. Latent weights
    and `unit` are scaled so that one learning rate suits every layer of every model.
    """

    mean: Tensor
    variance: Tensor
    unit: Tensor
    emphasis: Tensor | None

    def __init__(self, layer: Linear, latent: Floats, has_norm: bool) -> None:
        """`latent` has a row of float weights for each output channel."""
        super().__init__()
        self.op, self.has_norm, self._epsilon = layer, has_norm, 0.0
        self.fade = 1.0
        """How far the weights have gone from their float values to their quantized ones."""
        self._pool: Window | None = None
        self.suits_muon = has_norm and layer.groups == 1 and layer.precision.weight_bits <= 2
        channels, size = len(layer.bias), 1 / math.sqrt(layer.fan_in)
        self.weight = nn.Parameter(torch.tensor(latent / _magnitude(latent) * size))
        self.gain = nn.Parameter(torch.ones(channels))
        self.offset = nn.Parameter(torch.zeros(channels))
        for name in "mean", "variance", "unit":
            self.register_buffer(name, torch.full((channels,), float(name != "mean")))
        self.register_buffer("emphasis", None, persistent=False)

    @classmethod
    def calibrated(cls, layer: Linear, source: Linear, has_norm: bool) -> "TrainedLayer":
        """Has the weights of `layer`, which was calibrated from `source`. `start_from` is next."""
        latent = layer.weights.reshape(len(layer.bias), -1)
        if layer.precision.weight_bits == 1:
            signs, floats = np.sign(latent), source.weights.reshape(latent.shape)
            latent = signs * np.maximum(floats * signs / _magnitude(floats), _LEAST_LATENT)
        return cls(layer, latent, has_norm)

    @classmethod
    def untrained(
        cls,
        layer: Linear,
        has_norm: bool,
        pool: Window | None,
        random: np.random.Generator,
    ) -> "TrainedLayer":
        """Has random weights. It takes on the max-pool behind it, if `pool` gives its window:
        pooling in front of the norm gives the same result with a fraction of the work."""
        rows = layer.weights.reshape(len(layer.bias), -1)
        self = cls(layer, random.standard_normal(rows.shape, np.float32), has_norm)
        self._pool, self._epsilon, self.suits_muon = pool, 1e-5, has_norm
        with torch.no_grad():
            self.weight.div_(self.weight.norm(dim=1, keepdim=True))
            if has_norm:
                self.gain.fill_(_FIRST_GAIN)
                self.offset.fill_(_FIRST_OFFSET)
            else:
                self.unit.copy_(torch.tensor(np.linalg.norm(rows, axis=1)))
                self.offset.copy_(torch.tensor(layer.bias) / self.unit)
        return self

    def even_out(self, stds: Floats) -> None:
        """Makes input channels whose standard deviations are `stds` learn equally fast."""
        taps = self.op.fan_in // len(stds)
        self.emphasis = torch.tensor(1 / np.tile(stds, taps))

    @torch.no_grad()
    def start_from(self, x: Tensor) -> None:
        """Sets the norm from a batch, so that the layer computes what the calibrated one does."""
        weights = self._rounded_weights()
        sums = self._rows(layer_sums(self.op, x, weights))
        calibrated = torch.tensor(self.op.weights).view_as(weights)
        factor = (calibrated * weights).sum(1) / weights.square().sum(1).clip(min=TINY)
        variance, mean = torch.var_mean(sums, dim=0, correction=0)
        typical = variance.mean().item() or 1.0
        if self.has_norm:
            self.mean.copy_(mean)
            self.variance.copy_(variance)
        else:
            self.variance.fill_(typical)
        self._epsilon = 1e-5 * typical
        gain = factor * (self.variance + self._epsilon).sqrt()
        self.unit.fill_(gain.square().mean().sqrt().clip(min=TINY))
        self.gain.copy_(gain / self.unit)
        self.offset.copy_((factor * self.mean + torch.tensor(self.op.bias)) / self.unit)

    def _rows(self, sums: Tensor) -> Tensor:
        return (sums.movedim(1, -1) if self.op.sweep else sums).reshape(-1, len(self.gain))

    def _latent(self) -> Tensor:
        return self.weight if self.emphasis is None else self.weight * self.emphasis

    def _integers(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        bits, sizes = self.op.precision.weight_bits, latent.abs()
        if bits == 1:  # a weight of exactly 0 counts as positive
            return (latent + TINY).sign_(), sizes.mean(1, keepdim=True).clip(min=TINY)
        scale = weight_scale(sizes.mean(1, keepdim=True), sizes.amax(1, keepdim=True), bits)
        return (latent / scale).round().clamp(-top_integer(bits), top_integer(bits)), scale

    def _rounded_weights(self) -> Tensor:
        latent = self._latent()
        if self.op.precision.is_float:
            return latent
        fixed = latent.detach()
        return torch.lerp(fixed, torch.mul(*self._integers(fixed)), self.fade) + (latent - fixed)

    def _gain(self) -> Tensor:
        """A negative gain would turn a max-pool in front of the norm into a minimum."""
        return self.unit * (self.gain.abs() if self._pool else self.gain)

    def _line(self) -> tuple[Tensor, Tensor]:
        gain = self._gain() * (self.variance + self._epsilon).rsqrt()
        return gain, self.unit * self.offset - gain * self.mean

    def forward(self, x: Tensor) -> Tensor:
        weights, sweep = self._rounded_weights(), self.op.sweep
        if self.training and self.has_norm:
            sums = layer_sums(self.op, x, weights)
            if sweep is None:
                return self._normalized(self._rows(sums)).view_as(sums)
            return self._normalized(self._pooled(sums)).squeeze(() if sweep.sides == 2 else 2)
        gain, offset = self._line()
        weights = weights * gain[:, None]
        if self.op.precision == FP16 and not self.training:
            weights = weights.half().float()
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 is too coarse for outputs
            sums = layer_sums(self.op, x.float(), weights, offset)
        return self._pooled(sums).squeeze(() if sweep.sides == 2 else 2) if sweep else sums

    def _normalized(self, sums: Tensor) -> Tensor:
        gain, offset = self._gain(), self.unit * self.offset
        return functional.batch_norm(
            sums, self.mean, self.variance, gain, offset, training=True, eps=self._epsilon
        )

    def _pooled(self, sums: Tensor) -> Tensor:
        """Gives a 2-D map in any case, as only on those is PyTorch quick with the channels last."""
        maps, pool = sums if sums.ndim == 4 else sums[:, :, None], self._pool
        return functional.max_pool2d(maps, (pool.height, pool.width)) if pool else maps

    @torch.no_grad()
    def layer(self) -> Linear:
        """The trained op, with the norm folded in."""
        layer, (gain, offset) = self.op, self._line()
        if layer.precision.is_float:
            weights = self._latent() * gain[:, None]
            weights = weights.half() if layer.precision == FP16 else weights
            return replace(
                layer, weights=_array(weights).reshape(layer.weights.shape), bias=_array(offset)
            )
        integers, scale = self._integers(self._latent())
        integers = torch.where(gain[:, None] < 0, -integers, integers)
        return with_integers(layer, *map(_array, (integers, scale[:, 0] * gain.abs(), offset)))


def _magnitude(weights: Floats) -> Floats:
    return np.asarray(np.abs(weights).mean(axis=1, keepdims=True).clip(min=TINY))


def _array(tensor: Tensor) -> Floats:
    return np.asarray(tensor.numpy(force=True), np.float32)
