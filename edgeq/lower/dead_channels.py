"""Removes the channels that no output depends on, or that hold a constant.

Layers that work on each channel apart tie their tensors into a *bundle*, whose channels stay or go
together. A channel can go if each convolution that reads the bundle has only zeros for it, or can
leave its constant to the bias.
"""

from collections import defaultdict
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
        parts = [{layer.output}]
        if _is_channelwise(layer):
            parts += (bundle_of[tensor] for tensor in layer.inputs)
        elif not _mixes(layer):
            fixed.update([layer.output, *layer.inputs])
        *others, bundle = sorted(parts, key=len)
        joining = {layer.output}.union(*(other for other in others if other is not bundle))
        bundle |= joining
        bundle_of.update(dict.fromkeys(joining, bundle))
    distinct = {id(bundle_of[x.output]): bundle_of[x.output] for x in reversed(network.layers)}
    return [bundle for bundle in distinct.values() if bundle.isdisjoint(fixed)]


def without_dead_channels(network: Network) -> Network:
    ranges, shrunk = channel_ranges(network), dict[Tensor, Tensor]()
    made = {layer.output: layer for layer in network.layers}
    mixed = {layer.output for layer in network.layers if _mixes(layer)}
    readers = defaultdict[Tensor, set[Tensor]](set)
    for layer in network.layers:
        for tensor in layer.inputs:
            readers[tensor].add(layer.output)

    def has_bias(sums: Tensor) -> bool:
        """Whether all that read `sums` can add a constant to each channel."""
        takes_one = all(isinstance(made[x], Threshold | Affine) for x in readers[sums])
        return takes_one and sums not in network.outputs

    for bundle in _bundles(network):
        read_by = (made[x] for tensor in bundle for x in readers[tensor] & mixed)
        convs = [layer for layer in read_by if isinstance(layer, Conv)]
        spare = [_is_spare(x, ranges[x.inputs[0]], has_bias(x.output)) for x in convs]
        kept = _rounded_up(~np.logical_and.reduce(spare), bundle)
        if kept.all():
            continue
        for conv in convs:
            constants = ranges[conv.inputs[0]][0] * ~kept
            offsets = conv.weights.sum(axis=(1, 2), dtype=np.int64) @ constants
            made[conv.output] = replace(conv, weights=conv.weights[..., kept])
            for tensor in readers[conv.output]:
                made[tensor] = _with_offsets(made[tensor], conv.output, offsets)
        for tensor in bundle:
            made[tensor] = _pruned(made[tensor], kept)
            shrunk[tensor] = replace(tensor, shape=(*tensor.shape[:2], int(kept.sum())))
    return replace(network, layers=tuple(_on_tensors(layer, shrunk) for layer in made.values()))


def _on_tensors(layer: Layer, new: dict[Tensor, Tensor]) -> Layer:
    inputs = tuple(new.get(tensor, tensor) for tensor in layer.inputs)
    return replace(layer, inputs=inputs, output=new.get(layer.output, layer.output))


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


def _with_offsets(layer: Layer, sums: Tensor, offsets: Integers) -> Layer:
    """The layer with the same results, where its input `sums` is less by `offsets`."""
    if isinstance(layer, Threshold):
        lower = np.where(layer.negate, -offsets, offsets)
        return replace(layer, thresholds=layer.thresholds - lower[:, None])
    if isinstance(layer, Affine):
        shifts = zip(layer.inputs, layer.input_shifts, strict=True)
        counts = np.array([(tensor is sums) << shift for tensor, shift in shifts], np.int64)
        return replace(layer, bias=layer.bias + layer.multipliers @ counts * offsets)
    return layer


def _pruned(layer: Layer, kept: Flags) -> Layer:
    """The layer with the fields for only the `kept` channels of its output. Its tensors stay."""
    fields: dict[str, Any] = {x: getattr(layer, x)[kept] for x in _CHANNEL_FIELDS[type(layer)]}
    return replace(layer, **fields)
