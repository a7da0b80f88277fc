"""Keeps the budget where training has made a network a little slower or larger than planned."""

from dataclasses import replace

import numpy as np

from edgeq.ops import Linear, Op, Rearrange
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Reshape
from edgeq.quantizer.net import Net

_FEWEST_CHANNELS = 8


def without_channels(net: Net, probes: Floats, count: int) -> Net | None:
    """A trained chain without the `count` channels of its last hidden layer that the outputs miss
    least. What they give on average over the `probes` goes into the biases.
    None if too few channels would be left."""
    heads = [x for x in net.layers if x.inputs == net.layers[-1].inputs]
    hidden = net.layers[-len(heads) - 1]
    channels = len(hidden.bias)
    if channels - count < _FEWEST_CHANNELS:
        return None
    features = np.concatenate([values[heads[0].inputs[0]] for values in net.run(probes)])
    if heads[0].sweep:  # it reads each position alone
        features = np.moveaxis(features, 1, -1).reshape(-1, channels)
    features = features.reshape(len(features), channels, -1)
    rows = [head.weights[0].reshape(len(head.bias), channels, -1) for head in heads]
    effects = sum((np.square(x) * features.var(axis=0)).sum(axis=(0, 2)) for x in rows)
    dropped, kept = np.split(np.argsort(effects), [count])
    kept.sort()

    assert hidden.scale is not None
    place = net.ops.index(hidden)
    ops: list[Op] = list(net.ops[:place])
    shape = len(kept), *hidden.shape[1:]
    weights, bias, scale = hidden.weights[:, kept], hidden.bias[kept], hidden.scale[kept]
    ops.append(replace(hidden, shape=shape, weights=weights, bias=bias, scale=scale))
    for op in net.ops[place + 1 : net.ops.index(heads[0])]:
        if isinstance(op, Rearrange):
            ops.append(Rearrange.of(op.name, op.inputs, op.output, Reshape((0, -1)), [shape]))
        else:
            ops.append(replace(op, shape=(len(kept), *op.shape[1:])))
    for op in net.ops[net.ops.index(heads[0]) :]:
        if isinstance(op, Linear):
            weights = rows[heads.index(op)]
            lost = (weights[:, dropped] * features.mean(axis=0)[dropped]).sum(axis=(1, 2))
            op = replace(
                op, weights=weights[:, kept].reshape(1, len(lost), -1), bias=op.bias + lost
            )
        ops.append(op)
    return net.with_ops(ops)
