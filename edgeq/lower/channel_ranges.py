"""Bounds on each channel of each tensor, whatever the input. Equal bounds prove a constant."""

import numpy as np
from numpy.typing import NDArray

from edgeq.lower.padding import reaches_padding
from edgeq.network import Affine, Conv, Layer, Network, Pool, Rounding, SumPool, Tensor, Threshold

Bounds = NDArray[np.int64]
"""(2, channel): the least and the greatest value."""


def channel_ranges(network: Network) -> dict[Tensor, Bounds]:
    ranges = {network.input: _declared(network.input)}
    for layer in network.layers:
        ranges[layer.output] = _bounds(layer, [ranges[tensor] for tensor in layer.inputs])
    return ranges


def _declared(tensor: Tensor) -> Bounds:
    """Floats have no range, and must not pass for constants."""
    ends = (0, 1) if tensor.is_float else (tensor.low, tensor.high)
    return np.tile(np.array(ends, np.int64)[:, None], tensor.channels)


def _bounds(layer: Layer, inputs: list[Bounds]) -> Bounds:
    match layer:
        case Conv():
            return _of_sums(layer, inputs[0])
        case Threshold():
            values = np.where(layer.negate, -inputs[0], inputs[0])
            return np.sort((values[..., None] >= layer.thresholds).sum(axis=2), axis=0)
        case Affine():
            return _of_affine(layer, inputs)
        case Pool():
            return inputs[0]
        case SumPool() if not layer.output.is_float and not reaches_padding(layer):
            factors = np.outer(layer.row_factors, layer.column_factors)
            sums = (inputs[0] - layer.zero) * layer.window.height * layer.window.width
            ends = np.concatenate([sums * factors.min(), sums * factors.max()])
            return np.stack([ends.min(axis=0), ends.max(axis=0)])
        case _:
            return _declared(layer.output)


def _of_sums(conv: Conv, codes: Bounds) -> Bounds:
    low, high = codes
    if reaches_padding(conv):
        low, high = np.minimum(low, conv.pad_code), np.maximum(high, conv.pad_code)
    low, high = (x.reshape(conv.groups, 1, -1) for x in (low, high))
    up, down = (
        part.sum(axis=(1, 2), dtype=np.int64).reshape(conv.groups, -1, conv.weights.shape[3])
        for part in (np.maximum(conv.weights, 0), np.minimum(conv.weights, 0))
    )
    ends = np.stack([up * low + down * high, up * high + down * low])
    return np.reshape(ends.sum(axis=3), (2, -1))


def _of_affine(layer: Affine, inputs: list[Bounds]) -> Bounds:
    terms = np.stack(inputs, axis=2) << np.array(layer.input_shifts)
    totals = np.sort(terms * layer.multipliers, axis=0).sum(axis=2) + layer.bias
    return affine_results(layer, totals, slice(None))


def affine_results(layer: Affine, totals: NDArray[np.int64], channels: slice) -> NDArray[np.int64]:
    """What the layer makes of `totals`, which are its bias plus its products, for `channels`."""
    guard, shift = layer.guard[channels], layer.shift[channels]
    totals = (totals + (1 << guard) // 2) >> guard << guard
    floor, one = totals >> shift, 1 << shift
    rest = totals - (floor << shift)
    goes_up = {
        Rounding.HALF_EVEN: 2 * rest + floor % 2 > one,
        Rounding.HALF_UP: 2 * rest + (totals > 0) > one,
        Rounding.HALF_DOWN: 2 * rest + (totals < 0) > one,
        Rounding.FLOOR: False,
        Rounding.CEIL: rest > 0,
        Rounding.UP: (rest > 0) & (totals > 0),
        Rounding.DOWN: (rest > 0) & (totals < 0),
    }[layer.rounding]
    rounded = np.clip(floor + goes_up, layer.low[channels], layer.high[channels])
    return np.asarray(rounded + layer.offset)
