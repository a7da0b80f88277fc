"""Nodes that join, cut, repeat or pad tensors."""

import math
from dataclasses import replace

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.budget import check_elements, check_size, map_shape
from edgeq.ops.chain import Chain
from edgeq.ops.moves import Array, Concat, Pad, Slice, Take, Tile
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.batch_axis import CHANGES_THE_BATCH, rearranged
from edgeq.ops.reading.constants import gathered_size
from edgeq.ops.reading.context import Reading, Result, head
from edgeq.ops.reading.elementwise import applied
from edgeq.ops.reading.views import reshape, unsqueeze
from edgeq.ops.types import GraphOp, Rearrange

_END = 2**63 - 1


def _axis(state: Reading, node: Node, position: int = 0) -> int:
    """The node's axis, counted from the front."""
    return range(len(state.full_shape(node, position)))[int(node.attributes.get("axis", 0))]


def concat(state: Reading, node: Node) -> Result:
    places = range(len(node.inputs))
    if not all(state.is_dynamic(node, i) for i in places):
        return _concat_with_constants(state, node)
    check_elements([sum(math.prod(state.op_shape(node, i)) for i in places)])
    move = Concat(_axis(state, node))
    return rearranged(state, node, move, move if move.axis else None, len(node.inputs))


def _concat_with_constants(state: Reading, node: Node) -> Result:
    """Each branch is padded with zeros where constants lie beside it, and those are then added."""
    places = range(len(node.inputs))
    branches = [i for i in places if state.is_dynamic(node, i)]
    parts = [
        np.zeros((1, *state.shape(node, i))) if i in branches else _for_one_sample(state, node, i)
        for i in places
    ]
    axis = _axis(state, node, branches[0])
    if not axis:
        raise UnsupportedError(CHANGES_THE_BATCH)
    check_elements([sum(part.size for part in parts)])
    constants, padded = np.concatenate(parts, axis), []
    edges = np.cumsum([0, *(part.shape[axis] for part in parts)])
    for before, i in zip([-1, *branches], branches, strict=False):
        after = edges[-1] - edges[i + 1] if i == branches[-1] else 0
        amounts = np.array([edges[i] - edges[before + 1], after])
        inner = state.inner_node(node, "Pad", node.inputs[i], pads=amounts, axes=[axis])
        padded.append(state.read_inner(pad, inner) if amounts.any() else node.inputs[i])
    joined = state.read_inner(concat, state.inner_node(node, "Concat", *padded, axis=axis))
    return applied(state, replace(node, inputs=(joined,)), Chain().then("add", constants))


def _for_one_sample(state: Reading, node: Node, position: int) -> Array:
    constant = state.constant(node, position)
    if (constant != constant[:1]).any():
        raise UnsupportedError("its constant runs along the batch. Use one for all samples.")
    return constant[:1]


def split(state: Reading, node: Node) -> Result:
    sizes, axis, parts = state.argument(node, 1, "split"), _axis(state, node), len(node.outputs)
    total = state.full_shape(node)[axis]
    if sizes is not None and -1 in sizes:  # TFLite's for what is left
        sizes = [total - sum(sizes) - 1 if size == -1 else size for size in sizes]
    ends = np.cumsum([-(-total // parts)] * parts if sizes is None else sizes)
    if sizes is not None and ends[-1] != total:
        raise UnsupportedError(
            f"its parts add up to {ends[-1]}, and its input has {total}. Export the model for "
            "this input size."
        )
    check_elements([total])
    ops: list[GraphOp] = []
    for output, piece in zip(node.outputs, np.split(np.arange(total), ends[:-1]), strict=False):
        part, move = replace(node, outputs=(output,)), Take(axis, piece)
        if not state.is_dynamic(node):
            state.record(part, move(state.constant(node, 0)))
        elif output:
            ops += rearranged(state, part, move, move if axis else None)
    return ops


def gather(state: Reading, node: Node) -> Result:
    move = Take(_axis(state, node), state.constant(node, 1))
    pieces, size = gathered_size(state.full_shape(node), move.indices, move.axis)
    check_elements([pieces, size // state.batch])
    return rearranged(state, node, move, move if move.axis else None)


def compress(state: Reading, node: Node) -> Result:
    """tf2onnx spells symmetric padding with it."""
    picks = np.flatnonzero(state.constant(node, 1))
    inner = state.inner_node(node, "Gather", node.inputs[0], picks, axis=node.attributes["axis"])
    return gather(state, replace(inner, outputs=node.outputs))


def gather_nd(state: Reading, node: Node) -> Result:
    """It is a Gather, once the axes that it indexes are joined into one."""
    if node.attributes.get("batch_dims", 0):
        raise UnsupportedError("it has batch_dims. Use Gather, with one list of indices.")
    indices, shape = state.constant(node, 1), state.full_shape(node)
    sizes = shape[: indices.shape[-1]]
    flat = np.ravel_multi_index(tuple(np.moveaxis(indices + (indices < 0) * sizes, -1, 0)), sizes)
    rows = state.inner_node(node, "Reshape", node.inputs[0], np.array([-1, *shape[len(sizes) :]]))
    picks = state.inner_node(node, "Gather", state.read_inner(reshape, rows), np.asarray(flat))
    return gather(state, replace(picks, outputs=node.outputs))


def slice_(state: Reading, node: Node) -> Result:
    """Its bounds are inputs since opset 10, and attributes before."""
    starts, ends = state.argument(node, 1, "starts"), state.argument(node, 2, "ends")
    axes = state.argument(node, 3, "axes", range(len(starts)))
    strides = state.argument(node, 4, "steps", [1] * len(starts))
    every = range(len(state.full_shape(node)))
    bounds = zip(starts, ends, axes, strides, strict=True)
    cuts = [(int(start), int(end), every[axis], int(step)) for start, end, axis, step in bounds]
    move = Slice(*zip(*cuts, strict=True))
    if not state.is_dynamic(node):
        return move(state.constant(node, 0))
    cuts = [cut if cut[2] else (0, _END, 0, 1) for cut in cuts]
    return rearranged(state, node, move, Slice(*zip(*cuts, strict=True)))


def tile(state: Reading, node: Node) -> Result:
    move = Tile(tuple(state.constant(node, 1).tolist()))
    if len(move.repeats) != len(state.full_shape(node)):
        raise UnsupportedError("it lacks a count for each axis. Export the model again.")
    check_elements([math.prod(state.op_shape(node)), *move.repeats])
    return rearranged(state, node, move, move)


def expand(state: Reading, node: Node) -> Result:
    shape, source = state.full_shape(node), node.inputs[0]
    sizes = np.broadcast_shapes(shape, tuple(state.constant(node, 1)))
    if added := len(sizes) - len(shape):
        source = state.read_inner(
            unsqueeze, state.inner_node(node, "Unsqueeze", source, np.arange(added))
        )
    inner = state.inner_node(node, "Tile", source, np.array(sizes) // ((1,) * added + shape))
    return tile(state, replace(inner, outputs=node.outputs))


def pad(state: Reading, node: Node) -> Result:
    mode = node.attributes.get("mode", "constant")
    if mode not in ("constant", "reflect", "edge", "wrap", "symmetric"):
        raise UnsupportedError(f"its mode {mode!r} is unknown. Pad with a constant.")
    amounts = np.reshape(state.argument(node, 1, "pads"), (2, -1)).T
    fill = float(np.ravel(state.argument(node, 2, "value", 0))[0])
    if not np.isfinite(fill):
        raise UnsupportedError("it pads with infinity. Use the pooling layer's own padding.")
    axes, shape = state.argument(node, 3, "axes", slice(None)), state.shape(node)
    widths = np.zeros((len(shape) + 1, 2), np.int64)
    widths[axes] = amounts
    if widths[0].any():
        raise UnsupportedError(CHANGES_THE_BATCH)
    check_size(map_shape((shape + widths[1:].sum(axis=1)).tolist()))
    move = Pad(tuple((a, b) for a, b in widths.tolist()), mode, fill)
    return [Rearrange.of(*head(node), move, [shape])]
