"""The state of one reading: the constants found so far, and the shapes of the other tensors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeq.frontend.graph import Graph, Node
from edgeq.ops.budget import check_constant, check_elements, check_size, check_total, map_shape
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Array, Identity
from edgeq.ops.problems import UnsupportedError, UpstreamError
from edgeq.ops.types import (
    Blend,
    Combine,
    GraphOp,
    Linear,
    Pooling,
    Rank,
    Rearrange,
    Reduce,
    SampleShape,
    Softmax,
)

_WITHOUT_BROADCASTING = ("DequantizeLinear", "Gather", "QuantizeLinear", "Reshape", "Slice")


@dataclass(frozen=True)
class QuantizedConstant:
    """Weights: integers x scale, both of the constant's full shape."""

    integers: Floats
    scale: Floats

    @property
    def real(self) -> Floats:
        return self.integers.astype(np.float32) * self.scale.astype(np.float32)


Constant = Array | QuantizedConstant
Result = Constant | Sequence[GraphOp]
"""What a handler makes of a node: the value of its output, or the ops that compute its outputs."""
Handler = Callable[["Reading", Node], Result]


class Reading:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.batch = graph, graph.input_shape[0]
        check_size(map_shape(graph.input_shape[1:]))
        self._constants: dict[str, Constant] = dict(graph.constants)
        self._shapes = {graph.input: graph.input_shape[1:]}
        self._elements = 0
        self._inner_nodes = 0
        self.producers: dict[str, GraphOp] = {}
        """Each op by its output, in order."""
        self.batch_axes: dict[str, int] = {}
        """The tensors that the file does not hold batch first, each with the axis whose outermost
        part is the batch. Their ops have the file's axes behind a batch axis of their own."""
        self.borders: set[str] = set()
        """The outputs of the Slices that cut a transposed convolution's border off."""
        self.on_host: set[str] = set()
        """The outputs of Softmax, ArgMax and TopK, and all that follows from them."""
        self.readers: dict[str, list[Node]] = {}
        self.operator_of = {name: node.op for node in graph.nodes for name in node.outputs}
        self.dynamic = {graph.input}
        """The names whose values depend on the input, even behind a node that is unsupported."""
        for node in graph.nodes:
            for name in node.inputs:
                self.readers.setdefault(name, []).append(node)
            if node.op != "Shape" and self.dynamic.intersection(node.inputs):
                self.dynamic.update(filter(None, node.outputs))

    def inner_node(self, node: Node, op: str, *inputs: str | Constant, **attributes: Any) -> Node:
        """One of the simpler nodes that `node` is read as. An input is a name or a constant."""
        self._inner_nodes += 1
        output, names = f"\0part {self._inner_nodes}", []
        for number, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}.{number}")
            if not isinstance(value, str):
                self._constants[names[-1]] = value
        if self.dynamic.intersection(names):
            self.dynamic.add(output)
        return Node(node.name, op, tuple(names), (output,), attributes)

    def read_inner(self, handler: "Handler", inner: Node) -> str:
        """Reads an `inner_node`, and gives its output's name."""
        self.record(inner, handler(self, inner))
        return inner.outputs[0]

    def record(self, node: Node, result: Result) -> None:
        """Takes note of a handler's result."""
        made = {op.output for op in result} if isinstance(result, Sequence) else {node.outputs[0]}
        for name in (x for x in node.outputs if x and x not in made and x not in self._constants):
            if name in self.readers or name in self.graph.outputs:
                raise UnsupportedError("its second output is used. Use only the first.")
        if not isinstance(result, Sequence):
            if not any(result is self._constants.get(name) for name in node.inputs):
                self._count(_array_of(result).size)
            self._constants[node.outputs[0]] = result
            return
        for op in result:
            self._record_op(op)

    def _record_op(self, op: GraphOp) -> None:
        if not isinstance(op, Rearrange) and op.inputs[0] in self.batch_axes:
            self.batch_axes[op.output] = self.batch_axes[op.inputs[0]]
        if op.output in self.batch_axes and op.output in self.graph.outputs:
            raise UnsupportedError(
                "it gives an output whose first axis is not the batch axis. Keep the batch first."
            )
        if 0 in op.shape:
            raise UnsupportedError("its result is empty. Export the model again.")
        check_elements(op.shape)
        # The lowering holds an index for each of these, and the others share their input's.
        if isinstance(op, Linear | Pooling | Reduce | Blend | Combine) or (
            isinstance(op, Rearrange) and op.move != Identity()
        ):
            self._count(math.prod(op.shape))
        if isinstance(op, Softmax | Rank) or self.on_host.intersection(op.inputs):
            self.on_host.add(op.output)
        self._shapes[op.output], self.producers[op.output] = op.shape, op

    def _count(self, elements: int) -> None:
        self._elements += elements
        check_total(self._elements)

    def check_constant_inputs(self, node: Node) -> None:
        """Refuses constants that are too large, or that would broadcast to a result that is."""
        names = [name for name in node.inputs if name]
        shapes = [_array_of(self._constants[x]).shape for x in names if x in self._constants]
        for shape in shapes:
            check_constant(shape)
        if len(shapes) == len(names) and node.op not in _WITHOUT_BROADCASTING:
            axes = range(-max(map(len, shapes), default=0), 0)
            sizes = [{shape[axis] for shape in shapes if -axis <= len(shape)} for axis in axes]
            if all(len(choices - {1}) <= 1 for choices in sizes):
                check_constant([max(choices) for choices in sizes])

    def has_input(self, node: Node, position: int) -> bool:
        return position < len(node.inputs) and bool(node.inputs[position])

    def is_dynamic(self, node: Node, position: int = 0) -> bool:
        return self._name(node, position) in self.dynamic

    def _name(self, node: Node, position: int) -> str:
        if not self.has_input(node, position):
            raise UnsupportedError(f"its input {position + 1} is missing. Export the model again.")
        return node.inputs[position]

    def stored(self, node: Node, position: int) -> Constant:
        """A constant input, still as integers and a scale if it is quantized."""
        if (name := self._name(node, position)) in self.dynamic:
            raise UnsupportedError(
                f"its input {name!r} depends on the model's input. Make it a constant."
            )
        if name not in self._constants:
            raise UpstreamError
        return self._constants[name]

    def constant(self, node: Node, position: int) -> Array:
        value = self.stored(node, position)
        return value.real if isinstance(value, QuantizedConstant) else value

    def argument(self, node: Node, position: int, attribute: str, default: Any = None) -> Any:
        """What newer opsets give as an input, and older ones as an attribute."""
        if self.has_input(node, position) and self.constant(node, position).size:
            return self.constant(node, position)
        return node.attributes.get(attribute, default)

    def shape(self, node: Node, position: int = 0) -> SampleShape:
        """The shape of one sample of an input that has to be batch first."""
        shape = self.op_shape(node, position)
        if node.inputs[position] in self.batch_axes:
            raise UnsupportedError(
                "the first axis of its input is not the batch axis. Reshape or transpose that back "
                "in front of it."
            )
        return shape

    def op_shape(self, node: Node, position: int = 0) -> SampleShape:
        """The shape that the ops give one sample of an input, wherever the file has its batch."""
        if (name := self._name(node, position)) in self._constants:
            raise UnsupportedError(
                f"its input {name!r} is a constant. Fold the node away when exporting."
            )
        if name not in self._shapes:
            raise UpstreamError
        return self._shapes[name]

    def full_shape(self, node: Node, position: int = 0) -> tuple[int, ...]:
        """The shape of any input as the file has it, with the batch unless it is a constant."""
        if not self.is_dynamic(node, position):
            return _array_of(self.stored(node, position)).shape
        shape, axis = self.op_shape(node, position), self.batch_axes.get(node.inputs[position])
        if axis is None:
            return self.batch, *shape
        return *shape[:axis], shape[axis] * self.batch, *shape[axis + 1 :]

    def shape_of(self, name: str) -> SampleShape:
        return self._shapes[name]

    def described_inputs(self, node: Node) -> str:
        """The shapes of the node's inputs, and the values of its short lists of integers."""
        words = []
        for position, name in enumerate(node.inputs):
            value = self._constants.get(name)
            if isinstance(value, np.ndarray) and value.dtype.kind == "i" and value.size <= 8:
                words.append(str(value.tolist()))
            elif value is not None or name in self._shapes:
                words.append(" x ".join(map(str, self.full_shape(node, position))) or "a number")
        return f" ({'; '.join(words)})" if words else ""


def _array_of(value: Constant) -> Array:
    return value.integers if isinstance(value, QuantizedConstant) else value


def head(node: Node, position: int = 0) -> tuple[str, tuple[str, ...], str]:
    """The name, inputs and output of an op that reads one of the node's inputs."""
    return node.name, (node.inputs[position],), node.outputs[0]


def inner_name(node: Node) -> str:
    """A name for the tensor between two ops of one node. No name in a file begins with a null."""
    return f"\0inside {node.outputs[0]}"
