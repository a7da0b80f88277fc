"""Nodes whose results are constants: shapes, and whatever is computed from constants alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.budget import check_constant
from edgeq.ops.moves import Array
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import Reading, Result


def shape(state: Reading, node: Node) -> Result:
    sizes = state.full_shape(node)
    return np.array(sizes[node.attributes.get("start", 0) : node.attributes.get("end")], np.int64)


def constant(state: Reading, node: Node) -> Result:
    for key, dtype in ("value", None), ("value_float", np.float32), ("value_int", np.int64):
        for name in key, f"{key}s":
            if name in node.attributes:
                return np.asarray(node.attributes[name], dtype)
    raise UnsupportedError("it is sparse, or holds text. Export it as a dense tensor.")


def folded(state: Reading, node: Node) -> Array:
    inputs = [state.constant(node, i) for i in range(len(node.inputs))]
    return np.asarray(FOLDS[node.op](node.attributes, inputs))


def _filled(attributes: dict[str, Any], inputs: list[Array]) -> Array:
    check_constant([int(size) for size in inputs[0].ravel()[:32]])
    return np.broadcast_to(attributes.get("value", np.float32(0)), inputs[0])


def _joined(attributes: dict[str, Any], inputs: list[Array]) -> Array:
    check_constant([sum(x.size for x in inputs)])
    return np.concatenate(inputs, attributes["axis"])


def _expanded(attributes: dict[str, Any], inputs: list[Array]) -> Array:
    sizes = np.broadcast_shapes(inputs[0].shape, tuple(inputs[1]))
    check_constant(sizes)
    return np.broadcast_to(inputs[0], sizes)


def _tiled(attributes: dict[str, Any], inputs: list[Array]) -> Array:
    check_constant([inputs[0].size, *inputs[1].tolist()])
    return np.tile(inputs[0], inputs[1])


def _scattered(attributes: dict[str, Any], inputs: list[Array]) -> Array:
    if attributes.get("reduction", "none") != "none":
        raise UnsupportedError("it has a reduction. Fold the node away when exporting.")
    data, indices, updates = inputs[0].copy(), inputs[1], inputs[2]
    places = list(np.indices(indices.shape))
    places[attributes.get("axis", 0)] = indices
    data[tuple(places)] = updates
    return data


def _counted(attributes: dict[str, Any], inputs: list[Array]) -> Array:
    start, end, step = (x.item() for x in inputs)
    check_constant([math.ceil((end - start) / step)])
    return np.asarray(np.arange(start, end, step), inputs[0].dtype)


def _reduced(function: Callable[..., Any]) -> Callable[[dict[str, Any], list[Array]], Any]:
    def fold(attributes: dict[str, Any], inputs: list[Array]) -> Any:
        axes = np.ravel(inputs[1] if len(inputs) > 1 else attributes.get("axes", [])).tolist()
        keeps_axes = bool(attributes.get("keepdims", 1))
        return function(inputs[0], tuple(axes) or None, keepdims=keeps_axes)

    return fold


def gathered_size(shape: tuple[int, ...], indices: Array, axis: int) -> tuple[int, int]:
    """The number of pieces that a Gather takes, and the elements of each."""
    return indices.size, math.prod(shape) // max(shape[axis], 1)


def _gathered(attributes: dict[str, Any], inputs: list[Array]) -> Array:
    axis = attributes.get("axis", 0)
    check_constant(gathered_size(inputs[0].shape, inputs[1], axis))
    return np.asarray(np.take(inputs[0], inputs[1], axis))


FOLDS: dict[str, Callable[[dict[str, Any], list[Array]], Any]] = {
    "Abs": lambda _, x: np.abs(x[0]),
    "Ceil": lambda _, x: np.ceil(x[0]),
    "Concat": _joined,
    "ConstantOfShape": _filled,
    "Equal": lambda _, x: x[0] == x[1],
    "Exp": lambda _, x: np.exp(x[0]),
    "Expand": _expanded,
    "Floor": lambda _, x: np.floor(x[0]),
    "Gather": _gathered,
    "Greater": lambda _, x: x[0] > x[1],
    "Less": lambda _, x: x[0] < x[1],
    "Log": lambda _, x: np.log(x[0]),
    "Mod": lambda given, x: (np.fmod if given.get("fmod") else np.mod)(x[0], x[1]),
    "Not": lambda _, x: ~x[0],
    "Pow": lambda _, x: np.power(x[0], x[1]).astype(x[0].dtype),
    "Range": _counted,
    "Reciprocal": lambda _, x: 1 / x[0],
    "ReduceMax": _reduced(np.max),
    "ReduceMean": _reduced(np.mean),
    "ReduceProd": _reduced(np.prod),
    "Round": lambda _, x: np.rint(x[0]),
    "ScatterElements": _scattered,
    "Sign": lambda _, x: np.sign(x[0]),
    "Sqrt": lambda _, x: np.sqrt(x[0]),
    "Tile": _tiled,
    "Where": lambda _, x: np.where(x[0], x[1], x[2]),
}
"""The operators that are folded where all their inputs are constants."""
