"""Nodes that run on the host, after the Network's output: Softmax, ArgMax and TopK."""

from dataclasses import replace

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.moves import Squeeze
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import Reading, Result, head, inner_name
from edgeq.ops.types import Rank, Rearrange, SampleShape, Softmax


def _axis(node: Node, shape: SampleShape, default: int) -> int:
    axis: int = node.attributes.get("axis", default)
    if not 0 < abs(axis) <= len(shape):
        raise UnsupportedError("it works across the batch. Give it the axis of the classes.")
    return axis % (len(shape) + 1)


def softmax(state: Reading, node: Node) -> Result:
    """Reads Softmax and LogSoftmax. Before opset 13, they take all the axes from theirs on."""
    is_old, shape = state.graph.opset < 13, state.op_shape(node)
    default, sizes = 1 if is_old else -1, state.full_shape(node)
    is_last = node.attributes.get("axis", default) in (-1, len(sizes) - 1)
    if is_last and shape[-1:] == sizes[-1:] != ():  # wherever the batch is
        return [Softmax(*head(node), shape, (len(shape),), is_log=node.op == "LogSoftmax")]
    axis = _axis(node, state.shape(node), default)
    axes = tuple(range(axis, len(shape) + 1)) if is_old else (axis,)
    return [Softmax(*head(node), shape, axes, is_log=node.op == "LogSoftmax")]


def _ranked(state: Reading, node: Node, default_axis: int, count: int) -> Rank:
    shape = state.shape(node)
    axis = _axis(node, shape, default_axis)
    if not 0 < count <= shape[axis - 1]:
        raise UnsupportedError(
            f"it takes the best {count} of {shape[axis - 1]}. Take from 1 to that many."
        )
    return Rank(*head(node), (*shape[: axis - 1], count, *shape[axis:]), axis, count)


def arg_max(state: Reading, node: Node) -> Result:
    last_wins = bool(node.attributes.get("select_last_index", 0))
    rank = replace(_ranked(state, node, 0, 1), last_wins=last_wins)
    if node.attributes.get("keepdims", 1):
        return [rank]
    inner, move = inner_name(node), Squeeze((rank.axis,))
    return [
        replace(rank, output=inner),
        Rearrange.of(node.name, (inner,), rank.output, move, [rank.shape]),
    ]


def top_k(state: Reading, node: Node) -> Result:
    count = int(np.ravel(state.argument(node, 1, "k"))[0])
    is_largest = bool(node.attributes.get("largest", 1))
    rank = replace(_ranked(state, node, -1, count), is_largest=is_largest)
    return [
        replace(rank, output=output, is_values=is_values)
        for output, is_values in zip(node.outputs, (True, False), strict=False)
        if output
    ]
