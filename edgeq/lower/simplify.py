"""Rewrites that keep every result, spare work, and leave thresholds directly behind their sums."""

from dataclasses import replace

import numpy as np

from edgeq.lower.dead_channels import without_dead_channels
from edgeq.lower.padding import with_pads_folded
from edgeq.network import Conv, Layer, Network, Pool, Recall, Store, Tensor, Threshold, sums_tensor


def simplify(network: Network, any_size: bool = False) -> Network:
    """With `any_size` all channels stay, since a constant may be one at only some sizes."""
    network = _without_unused_layers(with_pads_folded(_without_unused_layers(network)))
    network = _with_thresholds_early(network)
    return network if any_size else without_dead_channels(network)


def _with_thresholds_early(network: Network) -> Network:
    readers = network.reader_counts()
    made: dict[Tensor, Layer] = {}

    def place(layer: Layer) -> None:
        source = next((made.get(x) for x in layer.inputs[:1] if readers[x] <= 1), None)
        parts: tuple[Layer, ...]
        if isinstance(layer, Threshold) and isinstance(source, Pool):
            parts = _threshold_first(source, layer)
        elif isinstance(layer, Threshold) and isinstance(source, Conv) and layer.negate.any():
            parts = _flip_weights(source, layer)
        else:
            made[layer.output] = layer
            return
        del made[source.output]
        for part in parts:
            place(part)

    for layer in network.layers:
        place(layer)
    return replace(network, layers=tuple(made.values()))


def _without_unused_layers(network: Network) -> Network:
    """Drops what no output needs, such as a Concat that its reader took apart again."""
    needed, layers = set(network.outputs), []
    for layer in reversed(network.layers):
        if layer.output in needed or isinstance(layer, Recall | Store):
            needed.update(layer.inputs)
            layers.append(layer)
    return replace(network, layers=tuple(reversed(layers)))


def _threshold_first(pool: Pool, threshold: Threshold) -> tuple[Threshold, Pool]:
    """Pools codes, not sums. A negated channel's largest sum gives its smallest code."""
    codes = replace(threshold.output, shape=pool.inputs[0].shape)
    minimum = pool.minimum ^ threshold.negate
    return (
        replace(threshold, inputs=pool.inputs, output=codes),
        replace(pool, inputs=(codes,), output=threshold.output, minimum=minimum),
    )


def _flip_weights(conv: Conv, threshold: Threshold) -> tuple[Conv, Threshold]:
    """Negates a channel's weights instead of its sums."""
    weights = np.where(threshold.negate[:, None, None, None], -conv.weights, conv.weights)
    sums = sums_tensor(*conv.output.shape[:2], weights, conv.inputs[0].high)
    return (
        replace(conv, weights=weights, output=sums),
        replace(threshold, inputs=(sums,), negate=np.zeros_like(threshold.negate)),
    )
