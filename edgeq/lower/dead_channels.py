"""Removes the channels that no output depends on, or that hold a constant.

Layers that work on each channel apart tie their tensors into a *bundle*, whose channels stay or go
together. A channel can go if each convolution that reads the bundle has only zeros for it, or can
leave its constant to the bias.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from edgeq.csource import FORMAT
from edgeq.lower.channel_ranges import Bounds, channel_ranges
from edgeq.lower.padding import reaches_padding
from edgeq.network import (
    Affine,
    Conv,
    Flags,
    Integers,
    Layer,
    Lookup,
    Network,
    Pool,
    SumPool,
    Tensor,
    Threshold,
)

_CHANNEL_FIELDS: dict[type[Layer], tuple[str, ...]] = {
    Conv: ("weights",),
    Threshold: ("thresholds", "negate"),
    Affine: ("multipliers", "bias", "shift", "guard", "low", "high"),
    Pool: ("minimum",),
    SumPool: (),
    Lookup: ("tables",),
}
"""The layers that can lose channels, and their fields whose first axis is the output's channel."""
_WORD_BYTES = 4


def _mixes(layer: Layer) -> bool:
    return isinstance(layer, Conv) and layer.groups == 1


def _is_channelwise(layer: Layer) -> bool:
    if isinstance(layer, Conv):
        return 1 < layer.groups == layer.inputs[0].channels == layer.output.channels
    return type(layer) in _CHANNEL_FIELDS


def _bundles(network: Network) -> list[set[Tensor]]:
    """The bundles that may lose channels, the last first."""
    bundle_of = {network.input: {network.input}}
    fixed = {network.input, *network.outputs}
    for layer in network.layers:
        bundle = {layer.output}
        if _is_channelwise(layer):
            bundle.update(*(bundle_of[tensor] for tensor in layer.inputs))
        elif not _mixes(layer):
            fixed.update([layer.output, *layer.inputs])
        bundle_of.update(dict.fromkeys(bundle, bundle))
    distinct = {id(bundle_of[x.output]): bundle_of[x.output] for x in reversed(network.layers)}
    return [bundle for bundle in distinct.values() if bundle.isdisjoint(fixed)]


def without_dead_channels(network: Network) -> Network:
    ranges = channel_ranges(network)
    layers, shrunk = list(network.layers), dict[Tensor, Tensor]()
    mixed = {layer.output for layer in layers if _mixes(layer)}
    for bundle in _bundles(network):
        convs = (x for x in layers if isinstance(x, Conv) and x.output in mixed)
        readers = [conv for conv in convs if conv.inputs[0] in bundle]
        is_dead = [
            _is_spare(x, ranges[x.inputs[0]], _has_bias(x.output, layers, network)) for x in readers
        ]
        kept = _rounded_up(~np.logical_and.reduce(is_dead), bundle)
        if kept.all():
            continue
        offsets = {
            x.output: x.weights.sum(axis=(1, 2), dtype=np.int64) @ (ranges[x.inputs[0]][0] * ~kept)
            for x in readers
        }
        layers = [_pruned(_with_offsets(x, offsets), bundle, kept) for x in layers]
        shrunk |= {x: replace(x, shape=(*x.shape[:2], int(kept.sum()))) for x in bundle}
    if not shrunk:
        return network
    return replace(network, layers=tuple(_on_tensors(layer, shrunk) for layer in layers))


def _on_tensors(layer: Layer, new: dict[Tensor, Tensor]) -> Layer:
    inputs = tuple(new.get(tensor, tensor) for tensor in layer.inputs)
    return replace(layer, inputs=inputs, output=new.get(layer.output, layer.output))


def _has_bias(sums: Tensor, layers: list[Layer], network: Network) -> bool:
    """Whether all that read `sums` can add a constant to each channel."""
    readers = (layer for layer in layers if sums in layer.inputs)
    return sums not in network.outputs and all(isinstance(x, Threshold | Affine) for x in readers)


def _is_spare(conv: Conv, codes: Bounds, has_bias: bool) -> Flags:
    """The input channels that a convolution can do without. Beside padding of another code, a
    constant would give other sums at the map's edge than inside it."""
    low, high = codes
    is_even = (low == high) & ((low == conv.pad_code) | (not reaches_padding(conv)))
    return np.asarray(~conv.weights.any(axis=(0, 1, 2)) | is_even & ((low == 0) | has_bias))


def _rounded_up(kept: Flags, bundle: set[Tensor]) -> Flags:
    """Keeps enough dead channels for a pixel to be whole words, which kernels read fastest."""
    is_packed = any(tensor.bits == 2 for tensor in bundle)
    unit = FORMAT["QWORD_CODES"] if is_packed else _WORD_BYTES
    count, rounded = int(kept.sum()), kept.copy()
    rounded[np.flatnonzero(~kept)[: -count % unit if count else unit]] = True
    return rounded


def _with_offsets(layer: Layer, offsets: dict[Tensor, Integers]) -> Layer:
    """The layer with the same results, where its inputs are less by their `offsets`."""
    for number, tensor in enumerate(layer.inputs):
        if (offset := offsets.get(tensor)) is None:
            continue
        if isinstance(layer, Threshold):
            lower = np.where(layer.negate, -offset, offset)
            layer = replace(layer, thresholds=layer.thresholds - lower[:, None])
        elif isinstance(layer, Affine):
            term = layer.multipliers[:, number] * (offset << layer.input_shifts[number])
            layer = replace(layer, bias=layer.bias + term)
    return layer


def _pruned(layer: Layer, bundle: set[Tensor], kept: Flags) -> Layer:
    """The layer with the fields for only the `kept` channels of a bundle. Its tensors stay."""
    if isinstance(layer, Conv) and layer.inputs[0] in bundle and layer.weights.shape[3] > 1:
        layer = replace(layer, weights=layer.weights[..., kept])
    if layer.output not in bundle:
        return layer
    fields: dict[str, Any] = {x: getattr(layer, x)[kept] for x in _CHANNEL_FIELDS[type(layer)]}
    return replace(layer, **fields)
