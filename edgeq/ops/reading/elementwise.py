"""Arithmetic, batch norm and activations."""

from collections.abc import Callable

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.chain import Chain, Kind
from edgeq.ops.moves import Array
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import QuantizedConstant, Reading, Result, head
from edgeq.ops.types import Elementwise, SampleShape, Sum

_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}


def shape_with(
    state: Reading, node: Node, constants: list[Array], position: int = 0
) -> SampleShape:
    """The shape of an input once the constants broadcast against it. Only on the host may that
    make it larger."""
    shape = state.shape(node, position)
    for constant in constants:
        sizes = zip(constant.shape[::-1], (1, *shape)[::-1], strict=False)
        if constant.ndim <= len(shape) + 1 and all(size in (1, own) for size, own in sizes):
            continue
        if node.inputs[position] not in state.on_host:
            raise UnsupportedError(
                f"its constant of shape {list(constant.shape)} does not fit one sample, of shape "
                f"{list(shape)}. Use a scalar, or one value for each channel."
            )
        full = np.broadcast_shapes((1, *shape), constant.shape)
        if full[0] > 1:
            raise UnsupportedError("its constant runs along the batch. Use one for all samples.")
        shape = full[1:]
    return shape


def applied(state: Reading, node: Node, chain: Chain, position: int = 0) -> Result:
    """The result of a chain on one of the node's inputs."""
    if not state.is_dynamic(node, position):
        constant = state.constant(node, position)
        reals = constant.astype(np.result_type(constant, np.float32))
        return np.asarray(chain(reals)).astype(constant.dtype)
    shape = shape_with(state, node, [operand for _, operand in chain.functions], position)
    return [Elementwise(*head(node, position), shape, chain)]


def plain(kind: Kind, operand: float) -> Callable[[Reading, Node], Result]:
    """The handler of an operator that is one function, and has no attributes."""
    return lambda state, node: applied(state, node, Chain.of((kind, operand)))


def leaky_relu(state: Reading, node: Node) -> Result:
    slope = node.attributes.get("alpha", float(np.float32(0.01)))
    return applied(state, node, Chain.of(("leaky", slope)))


def prelu(state: Reading, node: Node) -> Result:
    return applied(state, node, Chain.of(("leaky", state.constant(node, 1))))


def clip(state: Reading, node: Node) -> Result:
    """Exporters write the largest float for a side that has no bound."""
    low, high = state.argument(node, 1, "min", -np.inf), state.argument(node, 2, "max", np.inf)
    lower = Chain() if low <= -1e38 else Chain.of(("max", low))
    upper = Chain() if high >= 1e38 else Chain.of(("min", high))
    return applied(state, node, lower + upper)


def hard_sigmoid(state: Reading, node: Node) -> Result:
    get = node.attributes.get
    alpha, beta = get("alpha", float(np.float32(0.2))), get("beta", 0.5)
    return applied(state, node, Chain.of(("mul", alpha), ("add", beta), ("max", 0), ("min", 1)))


def batch_norm(state: Reading, node: Node) -> Result:
    """Before opset 14, only its further outputs show that it is in training mode."""
    if node.attributes.get("training_mode", 0) or any(node.outputs[1:]):
        raise UnsupportedError("it is in training mode. Call model.eval() before exporting.")
    gamma, beta, mean, variance = (state.constant(node, i).astype(np.float64) for i in range(1, 5))
    variance = variance + node.attributes.get("epsilon", float(np.float32(1e-5)))
    if (variance <= 0).any():
        raise UnsupportedError("its variance plus epsilon is not positive. Raise its epsilon.")
    shape = -1, *[1] * (len(state.shape(node)) - 1)
    mean, spread, gamma, beta = (x.reshape(shape) for x in (mean, np.sqrt(variance), gamma, beta))
    chain = Chain.of(("add", -mean), ("div", spread), ("mul", gamma), ("add", beta))
    return applied(state, node, chain)


def extreme(state: Reading, node: Node) -> Result:
    """Reads Max and Min."""
    places = range(len(node.inputs))
    position = next((i for i in places if state.is_dynamic(node, i)), 0)
    kind: Kind = "max" if node.op == "Max" else "min"
    bounds = [(kind, state.constant(node, i)) for i in places if i != position]
    return applied(state, node, Chain.of(*bounds), position)


def arithmetic(state: Reading, node: Node) -> Result:
    """Reads Add, Sub, Mul and Div."""
    is_dynamic = [state.is_dynamic(node, i) for i in (0, 1)]
    if all(is_dynamic) and node.op in ("Add", "Sub"):
        return branches(state, node)
    if is_dynamic[1] and (node.op == "Div" or is_dynamic[0]):
        raise UnsupportedError(
            "it multiplies or divides by an activation. Branches may only be added, so replace "
            "gates, Swish and HardSwish with Relu."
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


def branches(state: Reading, node: Node) -> Result:
    """Reads Sum, and Add and Sub of two tensors that are no constants."""
    shapes = [state.shape(node, i) for i in range(len(node.inputs))]
    largest = max(shapes, key=lambda shape: int(np.prod(shape)))
    for shape in shapes:
        if len(shape) != len(largest) or any(
            size not in (1, full) for size, full in zip(shape, largest, strict=True)
        ):
            raise UnsupportedError("its branches differ in shape. Make them the same.")
    return [Sum(node.name, node.inputs, node.outputs[0], largest, subtracts=node.op == "Sub")]
