"""Collects the nodes and constants of an ONNX file, and gives each a name of its own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeq.ops.names import Names

PRODUCER = "edgeq"
_QONNX = "qonnx.custom_op.general"
Operand = str | NDArray[Any]
"""A tensor by its name in the file, or a constant."""


class OnnxBuilder:
    def __init__(self, ends: Iterable[str], layer_names: Iterable[str], opset: int) -> None:
        """The tensors named `ends` keep their names, and only layers get `layer_names`."""
        self.opset = opset
        self._written = {name: name for name in ("", *ends)}
        self._tensor_names, self._node_names = Names(self._written), Names(layer_names)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._types: dict[str, onnx.ValueInfoProto] = {}

    def tensor(self, name: str) -> str:
        """The file's name for a tensor of the Net. The readers mark their own with a null."""
        if name not in self._written:
            self._written[name] = self.new_tensor(name.replace("\0", ""))
        return self._written[name]

    def new_tensor(self, hint: str) -> str:
        return self._tensor_names.new(hint)

    def declare(self, tensor: str, shape: Sequence[int], kind: int = TensorProto.FLOAT) -> None:
        """States a tensor's shape. ONNX infers the others, but not behind a quantizer."""
        self._types[tensor] = helper.make_tensor_value_info(tensor, kind, shape)

    def add(
        self, name: str, kind: str, inputs: Sequence[Operand], *outputs: str, **attributes: Any
    ) -> str:
        """Adds a node of exactly that name, and gives its first output, which it makes up if
        there are no `outputs`."""
        names = [self._operand(value, f"{name}_{i}") for i, value in enumerate(inputs)]
        outputs = outputs or (self.new_tensor(name),)
        domain, _, kind = kind.rpartition(".")
        domain = _QONNX if kind.endswith("Quant") else domain
        self._nodes.append(helper.make_node(kind, names, outputs, name, None, domain, **attributes))
        return outputs[0]

    def node(
        self, hint: str, kind: str, inputs: Sequence[Operand], *outputs: str, **attributes: Any
    ) -> str:
        """Adds a node that is named after `hint`."""
        return self.add(self._node_names.new(hint), kind, inputs, *outputs, **attributes)

    def _operand(self, value: Operand, hint: str) -> str:
        if isinstance(value, str):
            return value
        array = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, self.new_tensor(hint)))
        return self._constants[-1].name

    def model(
        self, input_name: str, output_names: Sequence[str], metadata: Mapping[str, str]
    ) -> onnx.ModelProto:
        inputs, outputs = [self._types[input_name]], [self._types[x] for x in output_names]
        inner = [x for name, x in self._types.items() if name not in (input_name, *output_names)]
        graph = helper.make_graph(
            self._nodes, "quantized", inputs, outputs, self._constants, value_info=inner
        )
        opset = helper.make_opsetid("", self.opset)
        domains = sorted({_QONNX, *(node.domain for node in self._nodes if node.domain)})
        model = helper.make_model(
            graph,
            producer_name=PRODUCER,
            opset_imports=[opset, *(helper.make_opsetid(x, 1) for x in domains)],
            ir_version=helper.find_min_ir_version_for([opset], True),
        )
        helper.set_model_props(model, dict(metadata))
        return onnx.shape_inference.infer_shapes(model, data_prop=True)
