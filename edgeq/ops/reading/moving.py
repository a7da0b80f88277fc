"""Nodes that join, cut, pad or upsample tensors."""

import math

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.budget import check_elements, check_size, map_shape
from edgeq.ops.moves import COORDINATES, NEAREST, Concat, Pad, Resize, Slice, Take
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.constants import gathered_size
from edgeq.ops.reading.context import Reading, Result
from edgeq.ops.reading.views import rearranged
from edgeq.ops.types import Rearrange, SampleShape, placeholder

_BATCH = "it changes the batch axis. Keep that as it is."
_END = 2**63 - 1


def _sample_axis(axis: int, shape: SampleShape) -> int:
    """An axis other than the batch, counted from the front."""
    if not 0 < abs(axis) <= len(shape):
        raise UnsupportedError(_BATCH)
    return axis % (len(shape) + 1)


def concat(state: Reading, node: Node) -> Result:
    shapes = [state.shape(node, i) for i in range(len(node.inputs))]
    check_elements([sum(map(math.prod, shapes))])
    move = Concat(_sample_axis(node.attributes["axis"], shapes[0]))
    return [Rearrange.of(node.name, node.inputs, node.outputs[0], move, shapes)]


def split(state: Reading, node: Node) -> Result:
    sizes, shape = state.argument(node, 1, "split"), state.shape(node)
    axis, parts = _sample_axis(node.attributes.get("axis", 0), shape), len(node.outputs)
    total = shape[axis - 1]
    ends = np.cumsum([-(-total // parts)] * parts if sizes is None else sizes)
    if sizes is not None and ends[-1] != total:
        raise UnsupportedError(
            f"its parts add up to {ends[-1]}, and its input has {total}. Export the model for "
            "this input size."
        )
    return [
        Rearrange.of(node.name, node.inputs[:1], output, Take(axis, piece), [shape])
        for output, piece in zip(node.outputs, np.split(np.arange(total), ends[:-1]), strict=False)
        if output
    ]


def gather(state: Reading, node: Node) -> Result:
    indices, shape = state.constant(node, 1), state.shape(node)
    axis = _sample_axis(node.attributes.get("axis", 0), shape)
    check_elements(gathered_size((1, *shape), indices, axis))
    return rearranged(state, node, Take(axis, indices))


def slice_(state: Reading, node: Node) -> Result:
    """Its bounds are inputs since opset 10, and attributes before."""
    starts, ends = state.argument(node, 1, "starts"), state.argument(node, 2, "ends")
    axes = state.argument(node, 3, "axes", range(len(starts)))
    strides = state.argument(node, 4, "steps", [1] * len(starts))
    cuts = [tuple(map(int, cut)) for cut in zip(starts, ends, axes, strides, strict=True)]
    move = Slice(*zip(*cuts, strict=True))
    if not state.is_dynamic(node):
        return move(state.constant(node, 0))
    shape = state.shape(node)
    if len(move(placeholder(shape, state.batch))) != state.batch:
        raise UnsupportedError(_BATCH)
    cuts = [cut if cut[2] % (len(shape) + 1) else (0, _END, 0, 1) for cut in cuts]
    return rearranged(state, node, Slice(*zip(*cuts, strict=True)))


def pad(state: Reading, node: Node) -> Result:
    mode = node.attributes.get("mode", "constant")
    if mode not in ("constant", "reflect", "edge", "wrap"):
        raise UnsupportedError(f"its mode {mode!r} is unknown. Pad with a constant.")
    amounts = np.reshape(state.argument(node, 1, "pads"), (2, -1)).T
    fill = float(np.ravel(state.argument(node, 2, "value", 0))[0])
    if not np.isfinite(fill):
        raise UnsupportedError("it pads with infinity. Use the pooling layer's own padding.")
    axes, shape = state.argument(node, 3, "axes", slice(None)), state.shape(node)
    widths = np.zeros((len(shape) + 1, 2), np.int64)
    widths[axes] = amounts
    if widths[0].any():
        raise UnsupportedError(_BATCH)
    check_size(map_shape((shape + widths[1:].sum(axis=1)).tolist()))
    return rearranged(state, node, Pad(tuple((a, b) for a, b in widths.tolist()), mode, fill))


def resize(state: Reading, node: Node) -> Result:
    """Reads Resize and Upsample. Before opset 11, they round down to enlarge, and up to shrink."""
    is_old, get = node.op == "Upsample" or state.graph.opset < 11, node.attributes.get
    coordinates = "asymmetric" if is_old else get("coordinate_transformation_mode", "half_pixel")
    nearest = "floor" if is_old else get("nearest_mode", "round_prefer_floor")
    is_plain = (
        get("mode", "nearest") == "nearest"
        and get("keep_aspect_ratio_policy", "stretch") == "stretch"
    )
    if not is_plain or coordinates not in COORDINATES or nearest not in NEAREST:
        raise UnsupportedError("it interpolates or crops. Use mode='nearest'.")
    scales = state.argument(node, 1 if is_old else 2, "scales")
    given, shape = state.argument(node, 3, "sizes"), state.full_shape(node)
    axes, factors, sizes = get("axes", slice(None)), np.ones(len(shape), "f4"), np.zeros_like(shape)
    if given is None:
        factors[axes] = scales
        roundings = tuple("ceil" if is_old and factor < 1 else nearest for factor in factors)
        move = Resize((1.0, *factors[1:].tolist()), None, coordinates, roundings)
        batch = int(np.float32(state.batch) * factors[0])
    else:
        sizes[axes] = given
        if not np.all(given):
            raise UnsupportedError("its result is empty. Export the model again.")
        move = Resize(None, (0, *sizes[1:].tolist()), coordinates, (nearest,) * len(shape))
        batch = sizes[0] or state.batch
    if batch != state.batch:
        raise UnsupportedError(_BATCH)
    check_size(map_shape(move.resized((1, *state.shape(node)))[1:]))
    return rearranged(state, node, move)
