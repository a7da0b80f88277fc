"""Reads TFLite files (float, hybrid and int8) as a graph of ONNX operators.

Every tensor of four axes is held channels-first, as ONNX has it. A quantized tensor becomes real
values that have been through a QuantizeLinear and DequantizeLinear pair.
"""

import struct
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from edgeq.frontend.advice import advice_for
from edgeq.frontend.graph import (
    LITERT_KERNEL,
    Graph,
    InvalidError,
    LiteRtKernel,
    Node,
    check_model_bytes,
    check_node_count,
    needed_in_order,
    single_input,
)
from edgeq.frontend.names import with_short_names
from edgeq.frontend.tflite_dilation import inside_a_dilation
from edgeq.frontend.tflite_operator import Operator, RefusedError
from edgeq.frontend.tflite_ops import OPERATORS
from edgeq.frontend.tflite_variables import VARIABLE_OPERATORS, Variables

_TYPE = tflite.TensorType
_DTYPES = {
    _TYPE.FLOAT32: "<f4",
    _TYPE.FLOAT16: "<f2",
    _TYPE.INT8: "i1",
    _TYPE.UINT8: "u1",
    _TYPE.INT16: "<i2",
    _TYPE.INT32: "<i4",
    _TYPE.INT64: "<i8",
}
_MISTAKES = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
_DAMAGED = "is a TFLite file that is cut short or damaged. Convert it again."
_BUILTIN_CODE_SLOT = 10
_OPSET = 18
"""The opset whose forms the nodes take."""
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def read_tflite(data: bytes) -> Graph:
    try:
        return _Reader(data).graph()
    except RefusedError as refusal:
        raise InvalidError(f"has an input or output that cannot be read: {refusal}") from None
    except (struct.error, *_MISTAKES):
        # The flatbuffer is read as it is walked, and a wrong offset raises whatever it leads to.
        raise InvalidError(_DAMAGED) from None


def _builtin_code(code: Any) -> int:
    """A file may fill in only one of its two fields, and the tflite package then takes the wrong
    one for the codes that both can hold."""
    table = code._tab
    slot = table.Offset(_BUILTIN_CODE_SLOT)
    (newer,) = struct.unpack_from("<i", table.Bytes, table.Pos + slot) if slot else (0,)
    return int(max(newer, code.DeprecatedBuiltinCode()))


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._model = data, tflite.Model.GetRootAs(data)
        self._subgraph = self._model.Subgraphs(0)
        self._nodes: list[Node] = []
        self._constants: dict[str, NDArray[Any]] = {}
        self._reals: dict[int, str] = {}
        self._arrays: dict[int, NDArray[Any] | None] = {}
        self.dilations: dict[int, list[int]] = {}
        """The blocks along each side of the tensors that SPACE_TO_BATCH_ND has divided."""
        self._title, self._bytes, self._taken = "input", 0, 0
        self._variables: Variables
        self._refused_updates: list[str] = []

    def graph(self) -> Graph:
        subgraph = self._subgraph
        inputs, outputs = subgraph.InputsAsNumpy().tolist(), subgraph.OutputsAsNumpy().tolist()
        name = self._title = single_input([self._name(tensor) for tensor in inputs])
        shape = self.shape(inputs[0])
        if not 2 <= len(shape) <= 4 or min(shape) < 1:
            raise InvalidError(
                f"has an input of shape {shape}. Give it a batch axis and one to three more."
            )
        self._variables = Variables(name)
        self._define(inputs[0], self.from_tflite(name, len(shape)), LiteRtKernel("other"))
        check_node_count(subgraph.OperatorsLength())
        operators = [("input", self._taken_nodes())]
        for number in range(subgraph.OperatorsLength()):
            kind = self._read_operator(subgraph.Operators(number))
            operators.append((kind.removesuffix("_2D"), self._taken_nodes()))
        names = self._distinct_names(outputs, name)
        for tensor, output in zip(outputs, names, strict=True):
            if tensor in self.dilations:
                raise RefusedError("it is what SPACE_TO_BATCH_ND divided. Join that again.")
            real = self.as_tflite(tensor)
            self._nodes.append(Node(output, "Identity", (real,), (output,), {}))
            operators.append(("output", self._taken_nodes()))
        self._title = "state"
        updates = self._variables.updates(self)
        operators += [("state", [node]) for node in self._taken_nodes()]
        named = with_short_names(operators, needs_one=lambda _: True)
        needed = *names, *updates, *self._refused_updates
        nodes = needed_in_order(named, {"", name, *self._constants}, needed)
        varying = set(self.unknown_axes(inputs[0])) - {0}
        sizes = tuple(0 if axis in varying else size for axis, size in enumerate(shape))
        graph = Graph(nodes, self._constants, name, sizes, names, None, _OPSET, True)
        graph = replace(graph, updates=updates)
        return graph if self.quantization(inputs[0]) else graph.taking(self.dtype(inputs[0]))

    def _taken_nodes(self) -> list[Node]:
        """The nodes that were added since the last call."""
        nodes, self._taken = self._nodes[self._taken :], len(self._nodes)
        return nodes

    def _distinct_names(self, outputs: list[int], input_name: str) -> tuple[str, ...]:
        """TFLite goes by numbers, so its names may repeat."""
        counts = Counter([input_name, *map(self._name, set(outputs))])
        names = map(self._name, outputs)
        return tuple(
            name if counts[name] == 1 else f"{name} {tensor}"
            for name, tensor in zip(names, outputs, strict=True)
        )

    def _read_operator(self, operator: Any) -> str:
        """Adds its nodes, and gives its kind."""
        code = self._model.OperatorCodes(operator.OpcodeIndex())
        number = _builtin_code(code)
        kind = tflite.BUILTIN_OPCODE2NAME.get(number, f"builtin {number}")
        inputs = [operator.Inputs(i) for i in range(operator.InputsLength())]
        outputs = [operator.Outputs(i) for i in range(operator.OutputsLength())]
        for tensor in (x for x in (*inputs, *outputs) if x >= 0):
            self._check_tensor(tensor)
        self._title = self._name(outputs[0]) if outputs else kind
        try:
            if kind not in OPERATORS and kind not in VARIABLE_OPERATORS:
                kind = (code.CustomCode() or b"").decode(errors="replace") or kind
                raise RefusedError(f"this operator is not supported. {advice_for(kind)}")
            self._translate(Operator(self, kind, inputs, outputs, operator.BuiltinOptions()))
        except RefusedError as refusal:
            self._reals |= {tensor: f"refused {tensor}" for tensor in outputs}
            reads = tuple(self._reals[tensor] for tensor in inputs if tensor in self._reals)
            writes = tuple(self._reals[tensor] for tensor in outputs)
            if kind in VARIABLE_OPERATORS and not outputs:  # no output would lead to it
                writes = (f"\0refused {len(self._nodes)}",)
                self._refused_updates += writes
            self._nodes.append(Node(self._title, kind, reads, writes, {}, str(refusal)))
        return str(kind)

    def _check_tensor(self, tensor: int) -> None:
        """Reads all that a translation may ask of it, so that damage shows here and not there."""
        if tensor >= self._subgraph.TensorsLength():
            raise InvalidError(_DAMAGED)
        self.unknown_axes(tensor)
        with suppress(RefusedError):
            self.quantization(tensor)
            self.array(tensor)

    def _translate(self, op: Operator) -> None:
        try:
            if op.kind in VARIABLE_OPERATORS:
                return self._with_variables(op)
            is_shaped = all(self.shape(x) or self.dtype(x) in ("<i4", "<i8") for x in op.outputs)
            if not is_shaped and any(self.shape(x) for x in op.inputs if x >= 0):
                raise RefusedError(
                    "the file gives its result no shape. Convert it with a fixed input shape."
                )
            results = inside_a_dilation(op) or OPERATORS[op.kind](op)
            reals = [results] if isinstance(results, str) else results
            for tensor, real in zip(op.outputs, reals, strict=True):
                self._define(tensor, real, None if op.kind == "SPLIT" else op.kernel())
        except _MISTAKES:
            raise RefusedError(
                "edgeq has no way to apply it with these options and inputs. See docs/operators.md "
                "for the forms that run."
            ) from None

    def _with_variables(self, op: Operator) -> None:
        if op.kind == "VAR_HANDLE":
            self._variables.declare(op)
        elif op.kind == "READ_VARIABLE":
            self._define(op.outputs[0], self._variables.read(op), None)
        elif op.kind == "ASSIGN_VARIABLE":
            self._variables.assign(op)
        else:
            self._initialize(op.options("CallOnce").InitSubgraphIndex())

    def _initialize(self, number: int) -> None:
        """Reads the subgraph of CALL_ONCE, whose tensors have numbers of their own."""
        if self._variables.is_initializing or not 0 < number < self._model.SubgraphsLength():
            raise InvalidError(_DAMAGED)
        outer = self._subgraph, self._reals, self._arrays
        self._subgraph, self._reals, self._arrays = self._model.Subgraphs(number), {}, {}
        self._variables.is_initializing = True
        try:
            check_node_count(len(self._nodes) + self._subgraph.OperatorsLength())
            for index in range(self._subgraph.OperatorsLength()):
                self._read_operator(self._subgraph.Operators(index))
        finally:
            self._variables.is_initializing = False
            self._subgraph, self._reals, self._arrays = outer

    def _name(self, tensor: int) -> str:
        name: bytes = self._subgraph.Tensors(tensor).Name() or b""
        return name.decode(errors="replace") or f"tensor {tensor}"

    def shape(self, tensor: int) -> list[int]:
        entry = self._subgraph.Tensors(tensor)
        return [entry.Shape(i) for i in range(entry.ShapeLength())]

    def unknown_axes(self, tensor: int) -> list[int]:
        """The axes whose size is open or computed. The shape has a 1 for each."""
        entry, shape = self._subgraph.Tensors(tensor), self.shape(tensor)
        axes = range(min(entry.ShapeSignatureLength(), len(shape)))
        return [axis for axis in axes if (entry.ShapeSignature(axis), shape[axis]) == (-1, 1)]

    def dtype(self, tensor: int) -> np.dtype[Any]:
        if (kind := self._subgraph.Tensors(tensor).Type()) not in _DTYPES:
            raise RefusedError("it has a tensor of an unusual type. Convert it as float or int8.")
        return np.dtype(_DTYPES[kind])

    def emit(self, op: str, *inputs: Any, count: int = 1, **attributes: Any) -> list[str]:
        """Adds a node, and returns its outputs' names. An input that is no name is a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants[f"\0constant {len(self._constants)}"] = np.asarray(value)
            names.append(value if isinstance(value, str) else next(reversed(self._constants)))
        outputs = [f"\0value {len(self._nodes)}.{i}" for i in range(count)]
        self._nodes.append(Node(self._title, op, tuple(names), tuple(outputs), attributes))
        return outputs

    def node(self, op: str, *inputs: Any, **attributes: Any) -> str:
        return self.emit(op, *inputs, **attributes)[0]

    def array(self, tensor: int) -> NDArray[Any] | None:
        """A constant's contents as they are stored, or None for a tensor that is computed."""
        if tensor not in self._arrays:
            self._arrays[tensor] = self._stored(tensor)
        return self._arrays[tensor]

    def _stored(self, tensor: int) -> NDArray[Any] | None:
        entry = self._subgraph.Tensors(tensor)
        buffer = self._model.Buffers(entry.Buffer())
        if buffer.DataLength():
            data = buffer.DataAsNumpy().tobytes()
        elif buffer.Offset() > 1:
            data = self._data[buffer.Offset() : buffer.Offset() + buffer.Size()]
        else:
            return None
        self._bytes += len(data)  # many tensors may name one buffer
        check_model_bytes(self._bytes // 2)
        if entry.Sparsity() is not None:
            raise RefusedError("its constant is sparse. Convert it without that optimization.")
        return np.frombuffer(data, self.dtype(tensor)).reshape(self.shape(tensor))

    def quantization(self, tensor: int) -> tuple[NDArray[Any], NDArray[Any], int] | None:
        """The scales, the zero points in the tensor's own type, and their axis."""
        given, dtype = self._subgraph.Tensors(tensor).Quantization(), self.dtype(tensor)
        if given is not None and given.DetailsType():
            raise RefusedError(
                "it is quantized in blocks, or in a custom way. Use one scale for each channel."
            )
        if given is None or not given.ScaleLength() or dtype.kind == "f":
            return None
        scale = given.ScaleAsNumpy()
        zero = given.ZeroPointAsNumpy() if given.ZeroPointLength() else 0
        axis = given.QuantizedDimension() if len(self.shape(tensor)) > 1 else 0
        return scale, np.broadcast_to(zero, scale.shape).astype(dtype), axis

    def _define(self, tensor: int, real: str, kernel: LiteRtKernel | None) -> None:
        """Without a `kernel`, the values are on the tensor's grid already."""
        if kernel and (quantization := self.quantization(tensor)):
            real = self.node("QuantizeLinear", real, *quantization[:2], **{LITERT_KERNEL: kernel})
            real = self.node("DequantizeLinear", real, *quantization[:2])
        self._reals[tensor] = real

    def from_tflite(self, real: str, axes: int) -> str:
        return self.node("Transpose", real, perm=_CHANNELS_FIRST) if axes == 4 else real

    def real(self, tensor: int) -> str:
        """A tensor's real values, channels-first if it has four axes."""
        if tensor not in self._reals:
            if (array := self.array(tensor)) is None:
                raise RefusedError(
                    "it reads a tensor that nothing computes, or weights in another file. Convert "
                    "the model again, as one file."
                )
            if quantization := self.quantization(tensor):
                scale, zero, axis = quantization
                real = self.node("DequantizeLinear", array, scale, zero, axis=axis)
            else:
                is_float = array.dtype.kind == "f"
                real = self.node("Identity", array.astype(np.float32) if is_float else array)
            self._reals[tensor] = self.from_tflite(real, array.ndim)
        return self._reals[tensor]

    def as_tflite(self, tensor: int) -> str:
        """A tensor's real values in TFLite's own layout."""
        real = self.real(tensor)
        return (
            self.node("Transpose", real, perm=_CHANNELS_LAST)
            if len(self.shape(tensor)) == 4
            else real
        )
