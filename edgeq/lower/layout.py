"""Which axis of the model's input holds its channels, and the order that a device takes it in.

A device takes (height, width, channels) where a convolution or a pool shows which axis is which.
Where none does, nothing can be known, and it takes the elements in the source's own order.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import assert_never

import numpy as np

from edgeq.lower.coding import InputCoding
from edgeq.network import Gather, Network
from edgeq.ops import (
    AssignVariable,
    Blend,
    Combine,
    Elementwise,
    Features,
    GraphOp,
    InnerSoftmax,
    Linear,
    Pooling,
    Quantize,
    Rank,
    ReadVariable,
    Rearrange,
    Reduce,
    Softmax,
    Sum,
    Truncate,
)
from edgeq.ops.budget import map_shape
from edgeq.ops.moves import Index
from edgeq.ops.types import SampleShape

_NAME = "input order"


def first_map(ops: Iterable[GraphOp], name: str, shape: SampleShape) -> Index | None:
    """The places in the input `name` of what its first convolution or pool reads, channels first,
    with -1 for padding. None if every way from the input mixes its elements before that."""
    places = {name: np.arange(math.prod(shape)).reshape(shape)}
    for op in ops:
        if not all(source in places for source in op.inputs):
            continue
        inputs = [places[source] for source in op.inputs]
        match op:
            case Linear() | Pooling():
                if op.sweep:
                    return inputs[0]
            case Elementwise() | Quantize() | Truncate() | Sum() | Combine():
                places[op.output] = max(inputs, key=np.size)
            case Rearrange():
                places[op.output] = op.move(*(x[None] for x in inputs))[0, ...]
            case Reduce() | Blend():
                kept = [axis for axis in range(inputs[0].ndim) if axis + 1 not in op.axes]
                if len(kept) == 1:  # a global pool, or a resized map
                    return np.moveaxis(inputs[0], kept[0], 0)
            case (
                Features() | Softmax() | InnerSoftmax() | Rank() | ReadVariable() | AssignVariable()
            ):
                pass
            case _:
                assert_never(op)
    return None


def has_channels_last(seen: Index, shape: SampleShape) -> bool:
    """Whether each channel of the map `seen` keeps to one place along the input's last axis, and
    not along its first."""
    rows = seen.reshape(len(seen), -1)

    def keeps_to_one(coordinates: Index) -> bool:
        return bool(
            (
                (rows < 0)
                | (coordinates == np.where(rows < 0, -1, coordinates).max(axis=1, keepdims=True))
            ).all()
        )

    return keeps_to_one(rows % shape[-1]) and not keeps_to_one(rows // math.prod(shape[1:]))


def in_source_order(network: Network, coding: InputCoding) -> tuple[Network, InputCoding]:
    """Puts a gather in front of a Network that needs its input in another order."""
    shape = map_shape((coding.shape[-1], *coding.shape[:-1]))
    source = replace(network.input, shape=shape)
    fill = np.zeros(network.input.channels, np.float32 if source.is_float else np.int32)
    gather = Gather(_NAME, (source,), network.input, coding.order, fill)
    return (
        replace(network, input=source, layers=(gather, *network.layers)),
        replace(coding, order=np.arange(source.size).reshape(shape)),
    )
