"""Nodes with two or more operands, of which any may be a constant."""

from dataclasses import replace
from typing import Literal

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.chain import Chain
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import QuantizedConstant, Reading, Result
from edgeq.ops.reading.elementwise import applied, plain
from edgeq.ops.types import Combine, SampleShape, Sum

_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}


def extreme(state: Reading, node: Node) -> Result:
    """Reads Max and Min."""
    kind: Literal["max", "min"] = "max" if node.op == "Max" else "min"
    places = range(len(node.inputs))
    first, *others = [i for i in places if state.is_dynamic(node, i)] or [0]
    bounds = [(kind, state.constant(node, i)) for i in places if i not in (first, *others)]

    def of_two(state: Reading, pair: Node) -> Result:
        return [Combine(pair.name, pair.inputs, pair.outputs[0], _common_shape(state, pair), kind)]

    source = node.inputs[first]
    for other in others:
        source = state.read_inner(
            of_two, state.inner_node(node, node.op, source, node.inputs[other])
        )
    return applied(state, replace(node, inputs=(source,)), Chain.of(*bounds))


def power(state: Reading, node: Node) -> Result:
    exponents, square = np.unique(state.constant(node, 1)).tolist(), plain("square", 1)
    if exponents == [2]:
        return square(state, node)
    if exponents != [3]:
        raise UnsupportedError("its exponent is neither 2 nor 3. Apply it outside the model.")
    squared = state.read_inner(square, state.inner_node(node, "Pow", node.inputs[0]))
    return arithmetic(state, replace(node, op="Mul", inputs=(squared, node.inputs[0])))


def arithmetic(state: Reading, node: Node) -> Result:
    """Reads Add, Sub, Mul and Div."""
    is_dynamic = [state.is_dynamic(node, i) for i in (0, 1)]
    if all(is_dynamic) and node.op in ("Add", "Sub"):
        return branches(state, node)
    if all(is_dynamic) and node.op == "Mul":
        shape = _common_shape(state, node)
        return [Combine(node.name, node.inputs, node.outputs[0], shape, "product")]
    if is_dynamic[1] and node.op == "Div":
        raise UnsupportedError(
            "it divides by an activation. Use BatchNormalization, or divide outside the model."
        )
    if not any(is_dynamic):
        return _folded(state, node)
    position = is_dynamic.index(True)
    operand = state.constant(node, 1 - position)
    if operand.dtype.kind in "iu" and (node.op == "Div" or operand.itemsize < 4):
        raise UnsupportedError(
            "it computes in integers that truncate or wrap. Cast to float first."
        )
    chains = {
        "Add": Chain.of(("add", operand)),
        "Sub": Chain.of(("mul", -1), ("add", operand)) if position else Chain.of(("add", -operand)),
        "Mul": Chain.of(("mul", operand)),
        "Div": Chain.of(("div", operand)),
    }
    return applied(state, node, chains[node.op], position)


def _folded(state: Reading, node: Node) -> Result:
    """Weights that are scaled after their quantizer stay quantized."""
    left, right = state.constant(node, 0), state.constant(node, 1)
    for position, factor in (0, right), (1, left):
        weights = state.stored(node, position)
        if isinstance(weights, QuantizedConstant) and (
            node.op == "Mul" or (node.op, position) == ("Div", 0)
        ):
            scale = _ARITHMETIC[node.op](weights.scale, factor)
            return QuantizedConstant(*np.broadcast_arrays(weights.integers, scale))
    return np.asarray(_ARITHMETIC[node.op](left, right)).astype(left.dtype)


def _common_shape(state: Reading, node: Node) -> SampleShape:
    """The shape of the largest input, which the others broadcast to."""
    shapes = [state.op_shape(node, i) for i in range(len(node.inputs))]
    largest = max(shapes, key=lambda shape: int(np.prod(shape)))
    if len({state.batch_axes.get(name) for name in node.inputs}) > 1 or any(
        len(shape) != len(largest)
        or any(size not in (1, full) for size, full in zip(shape, largest, strict=True))
        for shape in shapes
    ):
        raise UnsupportedError("its branches differ in shape. Make them the same.")
    return largest


def branches(state: Reading, node: Node) -> Result:
    """Reads Sum, and Add and Sub of two tensors that are no constants."""
    shape = _common_shape(state, node)
    return [Sum(node.name, node.inputs, node.outputs[0], shape, subtracts=node.op == "Sub")]
