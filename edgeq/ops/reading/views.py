"""Nodes that only change a tensor's shape or type, or the order of its axes.

The move of each op leaves axis 0 alone. A node may name that axis where the batch is 1 and another
axis of size 1 takes its place; its move is then the one that does the same to that other axis.
"""

import math
from collections.abc import Callable

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from edgeq.frontend.graph import Node
from edgeq.ops.moves import Array, Identity, Move, Reshape, Shuffle, Squeeze, Transpose, Unsqueeze
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.batch_axis import rearranged
from edgeq.ops.reading.context import Constant, QuantizedConstant, Reading, Result, head
from edgeq.ops.types import Rank, Rearrange

_COUNTING_AXES = {
    *("ArgMax", "BatchNormalization", "Concat", "Flatten", "Gather", "LogSoftmax", "ReduceMax"),
    *("ReduceMean", "ReduceSum", "Slice", "Softmax", "Split", "Squeeze", "TopK"),
}


def moved_constant(constant: Constant, move: Callable[[Array], Array]) -> Constant:
    if isinstance(constant, QuantizedConstant):
        return QuantizedConstant(move(constant.integers), move(constant.scale))
    return move(constant)


def _viewed(state: Reading, node: Node, move: Move, in_batch: Move | None = None) -> Result:
    """`move` is the node's own, and `in_batch` does the same but leaves the batch alone."""
    if not state.is_dynamic(node):
        return moved_constant(state.stored(node, 0), move)
    return rearranged(state, node, move, in_batch or move)


def _axes(state: Reading, node: Node) -> tuple[int, ...] | None:
    axes = state.argument(node, 1, "axes")
    return None if axes is None else tuple(int(axis) for axis in np.ravel(axes))


def _sparing_the_batch(
    state: Reading, node: Node, axes: tuple[int, ...], count: int
) -> tuple[int, ...]:
    """Axes of size 1 to add or remove among `count`, with the first other axis in place of 0."""
    chosen = {axis % count for axis in axes}
    if 0 in chosen and state.is_dynamic(node):
        chosen = chosen - {0} | {min(set(range(count + 1)) - chosen)}
    return tuple(sorted(chosen))


def identity(state: Reading, node: Node) -> Result:
    return _viewed(state, node, Identity()) if state.is_dynamic(node) else state.stored(node, 0)


def dropout(state: Reading, node: Node) -> Result:
    if state.has_input(node, 2) and state.constant(node, 2).any():
        raise UnsupportedError("it is in training mode. Call model.eval() before exporting.")
    return identity(state, node)


def _holds_places(state: Reading, name: str) -> bool:
    """Whether the tensor is what ArgMax gives, or the second output of TopK."""
    while isinstance(op := state.producers.get(name), Rearrange):
        name = op.inputs[0]
    return isinstance(op, Rank) and not op.is_values


def cast(state: Reading, node: Node) -> Result:
    result, dtype = identity(state, node), tensor_dtype_to_np_dtype(node.attributes["to"])
    if isinstance(result, np.ndarray):
        return result.astype(dtype)
    is_float = dtype.kind == "f" and dtype.itemsize > 1
    if not is_float and not (dtype.kind in "iu" and _holds_places(state, node.inputs[0])):
        raise UnsupportedError(f"it casts to {dtype}. Use a quantizer instead.")
    return result


def reshape(state: Reading, node: Node) -> Result:
    sizes = tuple(int(size) for size in state.constant(node, 1))
    if 0 in sizes and node.attributes.get("allowzero", 0):
        raise UnsupportedError("its result is empty. Export the model again.")
    return _viewed(state, node, Reshape(sizes), Reshape((0, *sizes[1:])))


def flatten(state: Reading, node: Node) -> Result:
    rows = math.prod(state.full_shape(node)[: node.attributes.get("axis", 1)])
    return _viewed(state, node, Reshape((rows, -1)), Reshape((0, -1)))


def transpose(state: Reading, node: Node) -> Result:
    axes = range(len(state.full_shape(node)))
    order = tuple(axes[axis] for axis in node.attributes.get("perm", axes[::-1]))
    in_batch = Transpose((0, *(axis or order[0] for axis in order[1:])))
    return _viewed(state, node, Transpose(order), in_batch)


def _operators_until_reshaped(state: Reading, name: str) -> set[str]:
    """The operators of the nodes that a tensor reaches while its number of axes still matters."""
    operators, seen, pending = set(), {name}, [name]
    while pending:
        for reader in state.readers.get(pending.pop(), []):
            operators.add(reader.op)
            outputs = set() if reader.op == "Reshape" else set(reader.outputs) - seen - {""}
            seen |= outputs
            pending += outputs
    return operators


def squeeze(state: Reading, node: Node) -> Result:
    """With no axes, ONNX's Squeeze removes a batch of one too. Here the batch stays, which is the
    same as long as no later node tells the two apart."""
    axes, shape = _axes(state, node), state.full_shape(node)
    if axes is None:
        axes = tuple(axis for axis, size in enumerate(shape) if size == 1)
        if state.is_dynamic(node) and state.batch == 1 and node.inputs[0] not in state.batch_axes:
            telling = {
                "Shape",
                "Unsqueeze",
                *(_COUNTING_AXES if len(shape) - len(axes) > 1 else ()),
            }
            if telling & _operators_until_reshaped(state, node.outputs[0]):
                raise UnsupportedError(
                    "it also removes the batch axis, and a later node counts axes. Give it the "
                    "axes to remove."
                )
            axes = axes[1:]
    in_batch = Squeeze(_sparing_the_batch(state, node, axes, len(shape))) if axes else Identity()
    return _viewed(state, node, Squeeze(axes), in_batch)


def unsqueeze(state: Reading, node: Node) -> Result:
    axes = _axes(state, node) or ()
    count = len(state.full_shape(node)) + len(axes)
    in_batch = Unsqueeze(_sparing_the_batch(state, node, axes, count)) if axes else Identity()
    return _viewed(state, node, Unsqueeze(axes), in_batch)


def shuffle(state: Reading, node: Node) -> Result:
    """Reads DepthToSpace and SpaceToDepth."""
    block, mode = node.attributes["blocksize"], node.attributes.get("mode", "DCR")
    if mode not in ("DCR", "CRD"):
        raise UnsupportedError(f"its mode {mode!r} is unknown. Use DCR or CRD.")
    move = Shuffle(block, node.op == "DepthToSpace", mode == "DCR")
    if not state.is_dynamic(node):
        return moved_constant(state.stored(node, 0), move)
    return [Rearrange.of(*head(node), move, [state.shape(node)])]
