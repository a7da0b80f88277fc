"""Writes a Rearrange or a Blend as ONNX nodes that suit every input size that its source did."""

from typing import Any, assert_never

import numpy as np

from edgeq.ops import Blend, Rearrange, moves
from edgeq.quantizer.onnx_builder import OnnxBuilder, Operand


def write_move(
    file: OnnxBuilder, op: Rearrange, inputs: list[str], output: str, batch: int
) -> None:
    def node(kind: str, *constants: Any, **attributes: Any) -> None:
        file.node(op.name, kind, [*inputs, *map(np.array, constants)], output, **attributes)

    match move := op.move:
        case moves.Identity():
            node("Identity")
        case moves.Reshape():
            node("Reshape", move.sizes)
        case moves.Transpose():
            node("Transpose", perm=move.order)
        case moves.Squeeze():
            node("Squeeze", move.axes)
        case moves.Unsqueeze():
            node("Unsqueeze", move.axes)
        case moves.Shuffle() if move.to_space:
            node("DepthToSpace", blocksize=move.block, mode="DCR" if move.is_depth_last else "CRD")
        case moves.Shuffle():
            _space_to_depth(file, op, move, inputs[0], output)
        case moves.Concat():
            node("Concat", axis=move.axis)
        case moves.Take():
            node("Gather", move.indices, axis=move.axis)
        case moves.Slice():
            node("Slice", move.starts, move.ends, move.axes, move.strides)
        case moves.Tile():
            node("Tile", move.repeats)
        case moves.Pad() if move.mode == "symmetric" and np.max(move.widths) > 1:
            _mirror(file, op, move, inputs[0], output)
        case moves.Pad():
            mode = "edge" if move.mode == "symmetric" else move.mode
            node("Pad", np.transpose(move.widths).ravel(), float(move.constant), mode=mode)
        case moves.Resize():
            _resize(file, op, move, inputs[0], output, batch)
        case _:
            assert_never(move)


def _mirror(file: OnnxBuilder, op: Rearrange, move: moves.Pad, source: str, output: str) -> None:
    """ONNX has no symmetric padding, so each end is gathered in reverse and joined on."""
    for axis, (before, after) in enumerate(move.widths):
        ends = np.arange(before)[::-1], -1 - np.arange(after)
        first, last = (
            [file.node(op.name, "Gather", [source, end], axis=axis)] if end.size else []
            for end in ends
        )
        if first or last:
            source = file.node(op.name, "Concat", [*first, source, *last], axis=axis)
    file.node(op.name, "Identity", [source], output)


def _space_to_depth(
    file: OnnxBuilder, op: Rearrange, move: moves.Shuffle, source: str, output: str
) -> None:
    """The file's opset has only the mode DCR. The other is that with its channels reordered."""
    if move.is_depth_last:
        file.node(op.name, "SpaceToDepth", [source], output, blocksize=move.block)
        return
    shuffled = file.node(op.name, "SpaceToDepth", [source], blocksize=move.block)
    order = np.arange(op.shape[0]).reshape(move.block**2, -1).T.ravel()
    file.node(op.name, "Gather", [shuffled, order], output, axis=1)


def _resize(
    file: OnnxBuilder, op: Rearrange, move: moves.Resize, source: str, output: str, batch: int
) -> None:
    """A node has one way to round, so each way takes a node for its own axes."""
    ways = list(dict.fromkeys(move.nearest))
    for way in ways:
        amounts: list[Operand]
        if move.factors is None:
            amounts = ["", np.array([batch, *op.shape])]
        else:
            amounts = [np.where(np.array(move.nearest) == way, move.factors, 1.0)]
        source = file.node(
            op.name,
            "Resize",
            [source, "", *amounts],
            output if way == ways[-1] else file.new_tensor(op.name),
            coordinate_transformation_mode=move.coordinates,
            nearest_mode=way,
        )


def write_blend(
    file: OnnxBuilder, op: Blend, source: str, output: str, shape: tuple[int, ...]
) -> None:
    """`shape` is the input's. An adaptive pool is a weighted sum over its gathered windows."""
    if move := op.resize:
        amounts: list[Operand] = (
            [np.array(move.factors)] if move.factors else ["", np.array([shape[0], *op.shape])]
        )
        rules = {"mode": "linear", "coordinate_transformation_mode": move.coordinates}
        file.node(op.name, "Resize", [source, "", *amounts], output, **rules)
        return
    places: moves.Array = np.zeros((1, 1), np.intp)
    weights: moves.Array = np.ones((1, 1))
    for axis, taps in zip(op.axes, op.taps, strict=True):
        rows = np.kron(places * shape[axis], np.ones_like(taps.places))
        places = rows + np.tile(taps.places, places.shape)
        weights = np.kron(weights, taps.weights)
    flat = file.node(op.name, "Reshape", [source, np.array([0, 0, np.prod(shape[2:])])])
    windows = file.node(op.name, "Gather", [flat, places.reshape(*op.shape[1:], -1)], axis=2)
    weighted = file.node(op.name, "Mul", [windows, weights.reshape(*op.shape[1:], -1)])
    file.node(op.name, "ReduceSum", [weighted, np.array([-1])], output, keepdims=0)
