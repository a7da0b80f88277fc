"""Batch norm, activations and other functions of one tensor."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edgeq.frontend.advice import advice_for
from edgeq.frontend.graph import Node
from edgeq.ops.chain import Chain, Function, Kind
from edgeq.ops.moves import Array
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import Reading, Result, head
from edgeq.ops.types import Elementwise, SampleShape

_SELU_ALPHA, _SELU_GAMMA = 1.67326319217681884765625, 1.05070102214813232421875
"""ONNX's defaults."""


def shape_with(
    state: Reading, node: Node, constants: list[Array], position: int = 0
) -> SampleShape:
    """The shape of an input once the constants broadcast against it. Only on the host may that
    make it larger."""
    shape, axes = state.op_shape(node, position), len(state.full_shape(node, position))
    for constant in constants:
        sizes = zip(constant.shape[::-1], (1, *shape)[::-1], strict=False)
        if constant.ndim <= axes and all(size in (1, own) for size, own in sizes):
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


def swish(state: Reading, node: Node) -> Result:
    alpha = node.attributes.get("alpha", 1.0)
    return applied(state, node, Chain().then("mul", alpha).then("silu", 1).then("div", alpha))


def gelu(state: Reading, node: Node) -> Result:
    kind: Kind = "gelu_tanh" if node.attributes.get("approximate") == "tanh" else "gelu"
    return applied(state, node, Chain.of((kind, 1)))


def elu(state: Reading, node: Node) -> Result:
    """Reads Elu, Selu and Celu."""
    get, is_selu = node.attributes.get, node.op == "Selu"
    alpha = get("alpha", _SELU_ALPHA if is_selu else 1.0)
    if node.op == "Celu":
        return applied(state, node, Chain().then("div", alpha).then("elu", 1).then("mul", alpha))
    chain = Chain.of(("elu", 1)).then("leaky", alpha)
    return applied(state, node, chain.then("mul", get("gamma", _SELU_GAMMA) if is_selu else 1))


def log(state: Reading, node: Node) -> Result:
    """TensorFlow converts Softplus to Log(Exp(x) + 1)."""
    state.op_shape(node)
    match functions_before(state, node.inputs[0], 2):
        case source, [("exp", _), ("add", one)] if (one == 1).all():
            return applied(state, replace(node, inputs=(source,)), Chain.of(("softplus", 1)))
    raise UnsupportedError(f"it is no part of a Softplus. {advice_for('Log')}")


def functions_before(state: Reading, name: str, count: int) -> tuple[str, list[Function]]:
    """The functions of the last `count` element-wise ops before a tensor, and their source."""
    functions: list[Function] = []
    while count and isinstance(op := state.producers.get(name), Elementwise):
        name, functions, count = op.inputs[0], [*op.chain.functions, *functions], count - 1
    return name, functions


def where(state: Reading, node: Node) -> Result:
    position = 1 if state.is_dynamic(node, 1) else 2
    if state.is_dynamic(node, 0) or state.is_dynamic(node, 3 - position):
        raise UnsupportedError(
            "it chooses by an activation, or between two. Use Max, Min or PRelu instead."
        )
    is_kept = state.constant(node, 0).astype(bool) == (position == 1)
    others = np.where(is_kept, 0, state.constant(node, 3 - position))
    return applied(state, node, Chain.of(("mul", is_kept)).then("add", others), position)
