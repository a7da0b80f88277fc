"""A convolution or dense layer whose weights are trained through their quantizer."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeq.ops import Linear
from edgeq.ops.grids import TINY, Floats
from edgeq.ops.precision import FP16
from edgeq.quantizer.weights import top_integer, weight_scale, with_integers
from edgeq.training.plain import layer_sums

_LEAST_LATENT = 0.1
"""Of the mean magnitude: where calibration went against a float weight's sign, it starts here."""


class TrainedLayer(nn.Module):
    """unit x (gain x normalized sums + offset)

    Exporters fold batch norm away, and it is put back here, except in a last layer. Latent weights
    and `unit` are scaled so that one learning rate suits every layer of every model.
    """

    mean: Tensor
    variance: Tensor
    unit: Tensor

    def __init__(self, layer: Linear, source: Linear, has_norm: bool) -> None:
        super().__init__()
        self._layer, self._has_norm, self._epsilon = layer, has_norm, 0.0
        channels = len(layer.bias)
        calibrated = latent = layer.weights.reshape(channels, -1)
        if layer.precision.weight_bits == 1:
            signs, floats = np.sign(calibrated), source.weights.reshape(channels, -1)
            latent = signs * np.maximum(floats * signs / _magnitude(floats), _LEAST_LATENT)
        size = 1 / math.sqrt(layer.fan_in)
        self.weight = nn.Parameter(torch.tensor(latent / _magnitude(latent) * size))
        self.gain = nn.Parameter(torch.ones(channels))
        self.offset = nn.Parameter(torch.zeros(channels))
        for name in "mean", "variance", "unit":
            self.register_buffer(name, torch.full((channels,), float(name != "mean")))

    @torch.no_grad()
    def start_from(self, x: Tensor) -> None:
        """Sets the norm from a batch, so that the layer computes what the calibrated one does."""
        weights = self._rounded_weights()
        sums = self._rows(layer_sums(self._layer, x, weights))
        calibrated = torch.tensor(self._layer.weights).view_as(weights)
        factor = (calibrated * weights).sum(1) / weights.square().sum(1).clip(min=TINY)
        variance, mean = torch.var_mean(sums, dim=0, correction=0)
        typical = variance.mean().item() or 1.0
        if self._has_norm:
            self.mean.copy_(mean)
            self.variance.copy_(variance)
        else:
            self.variance.fill_(typical)
        self._epsilon = 1e-5 * typical
        gain = factor * (self.variance + self._epsilon).sqrt()
        self.unit.fill_(gain.square().mean().sqrt().clip(min=TINY))
        self.gain.copy_(gain / self.unit)
        self.offset.copy_((factor * self.mean + torch.tensor(self._layer.bias)) / self.unit)

    def _rows(self, sums: Tensor) -> Tensor:
        return (sums.movedim(1, -1) if self._layer.sweep else sums).reshape(-1, len(self.gain))

    def _integers(self) -> tuple[Tensor, Tensor]:
        weights, bits = self.weight.detach(), self._layer.precision.weight_bits
        sizes = weights.abs()
        scale = weight_scale(sizes.mean(1, keepdim=True), sizes.amax(1, keepdim=True), bits)
        if bits == 1:
            return torch.where(weights >= 0, 1.0, -1.0), scale
        return (weights / scale).round().clamp(-top_integer(bits), top_integer(bits)), scale

    def _rounded_weights(self) -> Tensor:
        if self._layer.precision.is_float:
            return self.weight
        return torch.mul(*self._integers()) + (self.weight - self.weight.detach())

    def _line(self) -> tuple[Tensor, Tensor]:
        gain = self.unit * self.gain * (self.variance + self._epsilon).rsqrt()
        return gain, self.unit * self.offset - gain * self.mean

    def forward(self, x: Tensor) -> Tensor:
        weights = self._rounded_weights()
        if not (self.training and self._has_norm):
            gain, offset = self._line()
            weights = weights * gain[:, None]
            if self._layer.precision == FP16 and not self.training:
                weights = weights.half().float()
            return layer_sums(self._layer, x, weights, offset)
        sums = layer_sums(self._layer, x, weights)
        normalized = functional.batch_norm(
            sums if self._layer.sweep else self._rows(sums),
            *(self.mean, self.variance, self.unit * self.gain, self.unit * self.offset),
            training=True,
            eps=self._epsilon,
        )
        return normalized if self._layer.sweep else normalized.view_as(sums)

    @torch.no_grad()
    def layer(self) -> Linear:
        """With the norm folded in."""
        layer, (gain, offset) = self._layer, self._line()
        if layer.precision.is_float:
            weights = self.weight * gain[:, None]
            weights = weights.half() if layer.precision == FP16 else weights
            return replace(
                layer, weights=_array(weights).reshape(layer.weights.shape), bias=_array(offset)
            )
        integers, scale = self._integers()
        integers = torch.where(gain[:, None] < 0, -integers, integers)
        return with_integers(layer, *map(_array, (integers, scale[:, 0] * gain.abs(), offset)))


def _magnitude(weights: Floats) -> Floats:
    return np.asarray(np.abs(weights).mean(axis=1, keepdims=True).clip(min=TINY))


def _array(tensor: Tensor) -> Floats:
    return np.asarray(tensor.numpy(force=True), np.float32)
