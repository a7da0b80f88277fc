"""Moves that may take the batch away from axis 0, or merge other axes into it.

A dense layer over a sequence and PyTorch's channel shuffle do that for a few nodes. An op always
has its batch first, so such a tensor gets one more axis in front, and keeps all of the file's own.
"""

import math
from dataclasses import replace
from typing import assert_never

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops import moves
from edgeq.ops.moves import Move
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import Reading
from edgeq.ops.types import GraphOp, Rearrange, placeholder

CHANGES_THE_BATCH = "it changes the batch axis. Keep that as it is."
Sizes = tuple[int, ...]


def rearranged(
    state: Reading, node: Node, move: Move, in_batch: Move | None, count: int = 1
) -> list[GraphOp]:
    """The ops that apply `move` to the node's first `count` inputs. It counts the file's axes.
    `in_batch` does the same but leaves axis 0 alone, where all stay batch first."""
    names, output = list(node.inputs[:count]), node.outputs[0]
    shapes = [state.op_shape(node, i) for i in range(count)]
    if state.batch > 1 and len({state.batch_axes.get(name) for name in names}) > 1:
        raise UnsupportedError(CHANGES_THE_BATCH)
    axis, sizes = _batch_axis_and_sizes(state, node, move, count)
    is_batch_first = axis == 0 and sizes[:1] == (1,)
    if is_batch_first and in_batch and not state.batch_axes.keys() & names:
        return [Rearrange.of(node.name, tuple(names), output, in_batch, shapes)]

    ops: list[GraphOp] = []
    for i, name in enumerate(names):
        if name not in state.batch_axes:
            names[i] = f"\0with batch {i} {output}"
            ops.append(
                Rearrange.of(node.name, (name,), names[i], moves.Unsqueeze((1,)), [shapes[i]])
            )
            shapes[i] = ops[-1].shape
    last = f"\0with batch {output}" if is_batch_first else output
    ops.append(Rearrange.of(node.name, tuple(names), last, _behind_a_batch(move, sizes), shapes))
    if is_batch_first:
        return [*ops, Rearrange.of(node.name, (last,), output, moves.Squeeze((1,)), [sizes])]
    state.batch_axes[output] = axis
    return ops


def _batch_axis_and_sizes(state: Reading, node: Node, move: Move, count: int) -> tuple[int, Sizes]:
    """The axis of the result that holds the batch, and the result's sizes for a batch of one."""
    shapes, batch = [state.full_shape(node, i) for i in range(count)], state.batch
    axis = state.batch_axes.get(node.inputs[0], 0)
    if batch == 1:
        return 0, move(*(placeholder(shape)[0, ...] for shape in shapes)).shape
    if isinstance(move, moves.View | moves.Slice):  # these take no memory, whatever the batch
        sizes = move(placeholder(shapes[0])[0, ...]).shape
        if isinstance(move, moves.Transpose):
            axis = move.order.index(axis)
        elif isinstance(move, moves.Slice):
            is_reversed = any(
                x < 0 and a == axis for a, x in zip(move.axes, move.strides, strict=True)
            )
            if is_reversed or sizes[axis] != shapes[0][axis]:
                raise UnsupportedError(CHANGES_THE_BATCH)
        else:
            axis = _after_reshaping(math.prod(shapes[0][:axis]), sizes, batch)
        return axis, (*sizes[:axis], sizes[axis] // batch, *sizes[axis + 1 :])
    assert isinstance(move, moves.Concat | moves.Take | moves.Tile)
    if move.repeats[axis] != 1 if isinstance(move, moves.Tile) else move.axis == axis:
        raise UnsupportedError(CHANGES_THE_BATCH)
    single = [(*shape[:axis], shape[axis] // batch, *shape[axis + 1 :]) for shape in shapes]
    if isinstance(move, moves.Take) and move.axis < axis:
        axis += move.indices.ndim - 1
    return axis, move(*(placeholder(shape)[0, ...] for shape in single)).shape


def _after_reshaping(outer: int, sizes: Sizes, batch: int) -> int:
    """The axis that begins with the batch, where `outer` elements lay outside the batch before."""
    for axis, size in enumerate(sizes):
        if math.prod(sizes[:axis]) == outer and size % batch == 0:
            return axis
    raise UnsupportedError("it mixes the samples of a batch. Export the model with a batch of 1.")


def _behind_a_batch(move: Move, sizes: Sizes) -> Move:
    """The same move for tensors with one more axis in front. `sizes` are those of its result."""
    match move:
        case moves.Identity():
            return move
        case moves.Reshape():
            pairs = zip(sizes, move.sizes, strict=True)
            return moves.Reshape((0, *(-1 if given == -1 else size for size, given in pairs)))
        case moves.Transpose():
            return moves.Transpose((0, *(axis + 1 for axis in move.order)))
        case moves.Squeeze() | moves.Unsqueeze():
            return replace(move, axes=tuple(axis + (axis >= 0) for axis in move.axes))
        case moves.Concat() | moves.Take():
            return replace(move, axis=move.axis + 1)
        case moves.Slice():
            return replace(move, axes=tuple(np.add(move.axes, 1).tolist()))
        case moves.Tile():
            return moves.Tile((1, *move.repeats))
        case moves.Shuffle() | moves.Pad() | moves.Resize():
            raise AssertionError(f"{move} is only for tensors that are batch first")
        case _:
            assert_never(move)
