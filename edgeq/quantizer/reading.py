"""Reads a float Graph into a Net.

Each node is put through its own lowering handler in isolation, so what its attributes mean is
written down once, and whatever edgeq can run it can quantize.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from edgeq import network
from edgeq.errors import EdgeqError
from edgeq.frontend.graph import Graph, Node
from edgeq.lower.chain import Chain
from edgeq.lower.context import Lowering
from edgeq.lower.driver import lower_node
from edgeq.lower.ops import SUPPORTED
from edgeq.lower.values import (
    Activation,
    FloatInput,
    Index,
    QuantizedConstant,
    Value,
    channels_first,
    map_shape,
)
from edgeq.lower.windows import sliding_window
from edgeq.quantizer.grids import Floats
from edgeq.quantizer.net import Names, Net
from edgeq.quantizer.ops import Elementwise, Linear, Op, Pooling, Rearrange, Reduce, Sum, Sweep

_KINDS = {
    operator: kind
    for kind, group in SUPPORTED.items()
    for support in group
    for operator in support.operators.split()
}


def read_net(graph: Graph, title: str) -> Net:
    """`graph` is known to lower. `title` names the model in errors."""
    reader = _Reader(graph)
    ops: list[Op] = []
    tail: list[Node] = []
    before_tail: dict[str, str] = {}
    for node in graph.nodes:
        source = next((before_tail[name] for name in node.inputs if name in before_tail), None)
        if not reader.state.dynamic.intersection(node.outputs):
            reader.fold(node)
        elif source or _KINDS[node.op] == "At the output":
            tail.append(node)
            before_tail |= dict.fromkeys(node.outputs, source or node.inputs[0])
            reader.fold(node)
        elif _KINDS[node.op] == "Quantizers":
            raise EdgeqError(
                f"The model {title} is already quantized, at {node.name!r}. Run it as it is, or "
                "give the float model that it was made from."
            )
        else:
            ops += reader.ops_of(node)
    outputs = tuple(before_tail.get(name, name) for name in graph.outputs)
    net = Net(graph, reader.constants(), tuple(ops), tuple(tail), outputs)
    if not net.layers:
        raise EdgeqError(
            f"The model {title} has no convolution or dense layer to quantize. Run it as it is."
        )
    return _with_folded_scaling(net)


class _Reader:
    def __init__(self, graph: Graph) -> None:
        shape = graph.input_shape[1:]
        self.state = Lowering(graph, _places(shape))
        self.state.values[graph.input] = _floats(shape)
        self._shapes = {graph.input: shape}
        self._layer_names = Names()

    def constants(self) -> dict[str, Any]:
        return {
            name: value.real if isinstance(value, QuantizedConstant) else value
            for name, value in self.state.values.items()
            if isinstance(value, np.ndarray | QuantizedConstant)
        }

    def _lowered(self, node: Node) -> tuple[Value, ...]:
        with np.errstate(all="ignore"):
            result = lower_node(self.state, node)
        return result if isinstance(result, tuple) else (result,)

    def fold(self, node: Node) -> None:
        self.state.values.update(zip(node.outputs, self._lowered(node), strict=False))

    def ops_of(self, node: Node) -> Iterator[Op]:
        state = self.state
        inputs = tuple(name for name in node.inputs if name in state.dynamic)
        is_steps = _KINDS[node.op] == "Element-wise" and len(inputs) == 1 and node.op != "Sum"
        results = [self._per_element(node, inputs[0])] if is_steps else self._lowered(node)
        start = 0
        for output, result in zip(node.outputs, results, strict=False):
            assert isinstance(result, Activation | FloatInput)
            shape = self._shapes[output] = result.index.shape
            state.values[output] = _floats(shape)
            op = Op(node, inputs, output, shape)
            if node.op == "Split":
                axis = node.attributes.get("axis", 0) % (len(shape) + 1)
                op = replace(op, node=self._part(node, axis, start, shape[axis - 1]))
                start += shape[axis - 1]
            if output in state.readers or output in state.graph.outputs:
                yield self._special(op, result)

    def _per_element(self, node: Node, name: str) -> Value:
        """As if on the model's input, whose chain has an operand for every element."""
        values = self.state.values
        kept, values[name] = values[name], FloatInput(_places(self._shapes[name]), Chain())
        (result,) = self._lowered(node)
        values[name] = kept
        return result

    def _part(self, split: Node, axis: int, start: int, size: int) -> Node:
        """One output of a Split, as a node of its own."""
        indices = f"\0{split.outputs[0]} from {start}"
        self.state.values[indices] = np.arange(start, start + size)
        return Node(split.name, "Gather", (split.inputs[0], indices), (), {"axis": axis})

    def _special(self, op: Op, result: Activation | FloatInput) -> Op:
        node, fields = op.node, vars(op)
        if isinstance(result, FloatInput):
            steps = tuple((kind, _compact(x, op.shape)) for kind, x in result.chain.steps)
            return Elementwise(**fields, chain=Chain(steps))
        if node.op in ("Conv", "Gemm", "MatMul"):
            return self._layer(op)
        if node.op in ("MaxPool", "AveragePool"):
            layer, factors = self.state.made[result.terms[0][0]], None
            if isinstance(layer, network.SumPool):
                gain = result.chain.line(result.shape[2]).gain[0]
                factors = np.outer(layer.row_factors * gain, layer.column_factors).astype("f4")
            sweep = self._sweep(op, node.attributes["kernel_shape"])
            return Pooling(**fields, sweep=sweep, factors=factors)
        if _KINDS[node.op] == "Layers":
            count = len(self._shapes[op.inputs[0]]) + 1
            axes = self.state.argument(node, 1, "axes", range(2, count))
            kind: Any = "amax" if "Max" in node.op else "sum" if "Sum" in node.op else "mean"
            return Reduce(**fields, kind=kind, axes=tuple({int(a) % count for a in np.ravel(axes)}))
        return Sum(**fields) if _KINDS[node.op] == "Element-wise" else self._move(op, result)

    def _sweep(self, op: Op, kernel: Any) -> Sweep:
        window, *size = sliding_window(op.node, kernel, map_shape(self._shapes[op.inputs[0]]))
        return Sweep(window, (size[0], size[1]))

    def _layer(self, op: Op) -> Linear:
        node, get = op.node, op.node.attributes.get
        weights, sweep = self.state.constant(node, 1), None
        if node.op == "Conv":
            sweep = self._sweep(op, weights.shape[2:])
            weights = np.moveaxis(weights, 1, -1)
        else:
            weights = (weights if get("transB", 0) else weights.T) * get("alpha", 1.0)
        bias = np.zeros(len(weights))
        if self.state.has_input(node, 2):
            bias = bias + self.state.constant(node, 2).ravel() * get("beta", 1.0)
        weights = weights.reshape(get("group", 1), -1, weights[0].size).astype(np.float32)
        node = replace(node, name=self._layer_names.new(node.name))
        return Linear(node, op.inputs, op.output, op.shape, weights, bias.astype(np.float32), sweep)

    def _move(self, op: Op, result: Activation) -> Rearrange:
        known: dict[network.Tensor, Index] = {}
        start, fill = 0, None
        for name in op.inputs:
            value = self.state.values[name]
            assert isinstance(value, Activation)
            known[value.terms[0][0]] = start + np.argsort(value.index.ravel())
            start += value.index.size

        def places(tensor: network.Tensor) -> Index:
            nonlocal fill
            if tensor in known:
                return known[tensor]
            layer = self.state.made[tensor]
            assert isinstance(layer, network.Gather)
            fill = float(layer.fill[0]) if (layer.index < 0).any() else fill
            return np.concatenate([*map(places, layer.inputs), [-1]])[layer.index.ravel()]

        index = places(result.terms[0][0])[result.index]
        only_reshapes = len(op.inputs) == 1 and np.array_equal(index.ravel(), np.arange(start))
        return Rearrange(**vars(op), index=None if only_reshapes else index, fill=fill)


def _places(shape: tuple[int, ...]) -> Index:
    return np.arange(math.prod(shape)).reshape(shape)


def _floats(shape: tuple[int, ...]) -> Activation:
    stored = map_shape(shape or (1,))
    index = channels_first(stored, 3).reshape(shape)
    return Activation.of(network.Tensor.floats(stored), Chain(), index)


def _compact(operand: Floats, shape: tuple[int, ...]) -> Floats:
    """With a size of one along every axis on which it does not vary."""
    operand = operand.reshape(shape)
    for axis in range(len(shape)):
        first = operand.take([0], axis)
        operand = first if (operand == first).all() else operand
    return operand


def _with_folded_scaling(net: Net) -> Net:
    """Bias nodes and batch norms go into the layer before them."""
    readers = net.reader_counts()
    made: dict[str, Op] = {}
    for op in net.ops:
        layer = made.get(op.inputs[0])
        if isinstance(op, Elementwise) and isinstance(layer, Linear) and readers[layer.output] == 1:
            op = _folded(layer, op) or op
            if isinstance(op, Linear):
                del made[layer.output]
        made[op.output] = op
    return net.with_ops(made.values())


def _folded(layer: Linear, steps: Elementwise) -> Linear | None:
    channels, axis = len(layer.bias), 0 if layer.sweep else -1
    if any(k not in ("add", "mul", "div") or x.size > x.shape[axis] for k, x in steps.chain.steps):
        return None
    line = Chain(tuple((kind, x.ravel()) for kind, x in steps.chain.steps)).line(channels)
    weights = layer.weights * line.gain.reshape(layer.groups, -1, 1)
    bias = layer.bias * line.gain + line.offset
    return replace(layer, output=steps.output, weights=weights.astype("f4"), bias=bias.astype("f4"))
