"""Writes a calibrated Net as QONNX, in the opset of its source and with every tensor's shape."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeq.frontend.graph import Node
from edgeq.quantizer.net import Names, Net
from edgeq.quantizer.ops import FakeQuant, Linear, Op, Sweep
from edgeq.quantizer.placement import with_early_quantizers

_QONNX = "qonnx.custom_op.general"
_OLDEST_IR = 4
"""The first whose files need not list their constants as inputs."""
Operand = str | NDArray[Any]


def to_qonnx(net: Net, metadata: Mapping[str, str]) -> bytes:
    return bytes(_Writer(with_early_quantizers(net)).model(metadata).SerializeToString())


class _Writer:
    def __init__(self, net: Net) -> None:
        self._net, ends = net, (net.input, *net.source.outputs)
        self._tensor_names = Names(ends)
        self._node_names = Names(layer.name for layer in net.layers)
        self._written = {name: name for name in ("", *ends)}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._shapes = {net.input: net.source.input_shape}

    def model(self, metadata: Mapping[str, str]) -> onnx.ModelProto:
        net = self._net
        for op in net.ops:
            if isinstance(op, Linear):
                self._layer(op)
            elif isinstance(op, FakeQuant):
                self._quantizer(op)
            else:
                self._copy(op)
        for node in net.tail:
            self._copy_of_tail(node)
        known = {
            name: helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in self._shapes.items()
        }
        inputs = [known.pop(net.input)]
        outputs = [known.pop(x, helper.make_empty_tensor_value_info(x)) for x in net.source.outputs]
        graph = helper.make_graph(
            self._nodes, "quantized", inputs, outputs, self._constants, value_info=[*known.values()]
        )
        opset = helper.make_opsetid("", net.source.opset)
        model = helper.make_model(
            graph,
            producer_name="edgeq",
            opset_imports=[opset, helper.make_opsetid(_QONNX, 1)],
            ir_version=max(helper.find_min_ir_version_for([opset], True), _OLDEST_IR),
        )
        helper.set_model_props(model, dict(metadata))
        return _with_tail_types(model)

    def _tensor(self, name: str) -> str:
        """The TFLite reader marks the names that it makes up with a null."""
        if name not in self._written:
            self._written[name] = self._tensor_names.new(name.replace("\0", ""))
        return self._written[name]

    def _operand(self, value: Operand, hint: str) -> str:
        if isinstance(value, str):
            return value
        array = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(array, self._tensor_names.new(hint)))
        return self._constants[-1].name

    def _add(
        self, name: str, kind: str, inputs: list[Operand], outputs: list[str], **attributes: Any
    ) -> None:
        names = [self._operand(value, f"{name}_{i}") for i, value in enumerate(inputs)]
        domain = _QONNX if kind.endswith("Quant") else ""
        self._nodes.append(helper.make_node(kind, names, outputs, name, None, domain, **attributes))

    def _inner(
        self, hint: str, kind: str, inputs: list[Operand], shape: tuple[int, ...], **attributes: Any
    ) -> str:
        """A node whose output is no tensor of the Net."""
        output = self._tensor_names.new(hint)
        self._add(self._node_names.new(hint), kind, inputs, [output], **attributes)
        self._shapes[output] = shape
        return output

    def _batched(self, op: Op) -> tuple[int, ...]:
        return self._net.source.input_shape[0], *op.shape

    def _output(self, op: Op) -> list[str]:
        self._shapes[self._tensor(op.output)] = self._batched(op)
        return [self._tensor(op.output)]

    def _operands(self, node: Node, dynamic: tuple[str, ...]) -> list[Operand]:
        """The node's inputs, with `dynamic` in place of those that are not constants."""
        constants, names = self._net.constants, map(self._tensor, dynamic)
        return [
            name and (constants[name] if name in constants else next(names)) for name in node.inputs
        ]

    def _copy(self, op: Op) -> None:
        node, name = op.node, self._node_names.new(op.name)
        inputs = self._operands(node, op.inputs)
        if node.op in ("Cast", "Dropout"):  # every tensor is written as float32
            self._add(name, "Identity", inputs[:1], self._output(op))
        else:
            self._add(name, node.op, inputs, self._output(op), **node.attributes)

    def _copy_of_tail(self, node: Node) -> None:
        dynamic = tuple(name for name in node.inputs if name and name not in self._net.constants)
        name, outputs = self._node_names.new(node.name), list(map(self._tensor, node.outputs))
        self._add(name, node.op, self._operands(node, dynamic), outputs, **node.attributes)

    def _quantizer(self, op: FakeQuant) -> None:
        assert op.grid is not None
        grid, source = op.grid, self._tensor(op.inputs[0])
        if grid.shift:
            operands: list[Operand] = [source, np.array(grid.shift)]
            source = self._inner(f"{source}_shifted", "Add", operands, self._batched(op))
        numbers = np.array([grid.scale, grid.zero, grid.scheme.bits])
        output = self._output(op)
        self._add(
            self._node_names.new(output[0]),
            "Quant",
            [source, *map(np.array, numbers)],
            output,
            **_quant_attributes(grid.scheme.is_signed, is_narrow=False),
        )

    def _weights(self, layer: Linear) -> Operand:
        """In ONNX's layout, behind their quantizer if they have one."""
        weights, axes = layer.weights.reshape(len(layer.bias), -1), len(layer.shape) - 1
        if layer.sweep:
            kernel = (layer.sweep.window.height, layer.sweep.window.width)[-axes:]
            weights = np.moveaxis(weights.reshape(len(weights), *kernel, -1), -1, 1)
        else:
            weights = weights.T
        if layer.scale is None:
            return weights
        scale = layer.scale.reshape((-1, *[1] * (axes + 1)) if layer.sweep else (1, -1))
        hint, bits = f"{layer.name}_weights", layer.precision.weight_bits
        if bits == 1:
            return self._inner(hint, "BipolarQuant", [np.sign(weights), scale], weights.shape)
        operands: list[Operand] = [weights, scale, np.array(0.0), np.array(float(bits))]
        attributes = _quant_attributes(is_signed=True, is_narrow=True)
        return self._inner(hint, "Quant", operands, weights.shape, **attributes)

    def _geometry(self, layer: Linear, sweep: Sweep) -> dict[str, Any]:
        """The source's, so that the model still suits other input sizes."""
        window, axes = sweep.window, len(layer.shape) - 1
        attributes = layer.node.attributes | {"kernel_shape": (window.height, window.width)[-axes:]}
        is_dilated = max(window.dilation_y, window.dilation_x) > 1
        if is_dilated and attributes.pop("auto_pad", None):  # onnxruntime refuses the two together
            pads = sweep.pads(*(1, *self._net.shapes[layer.inputs[0]][1:])[-2:])[-axes:]
            attributes["pads"] = np.transpose(pads).ravel().tolist()
        return attributes

    def _layer(self, layer: Linear) -> None:
        inputs = [self._tensor(layer.inputs[0]), self._weights(layer)]
        if layer.sweep:
            attributes = self._geometry(layer, layer.sweep)
            self._add(layer.name, "Conv", [*inputs, layer.bias], self._output(layer), **attributes)
        else:
            sums = self._tensor_names.new(f"{layer.name}_sums")
            self._shapes[sums] = self._batched(layer)
            self._add(layer.name, "MatMul", inputs, [sums])
            name = self._node_names.new(f"{layer.name}_bias")
            self._add(name, "Add", [sums, layer.bias], self._output(layer))


def _with_tail_types(model: onnx.ModelProto) -> onnx.ModelProto:
    """Inference lists an output that had no type a second time, and qonnx refuses that."""
    model = onnx.shape_inference.infer_shapes(model)
    outputs = {value.name: value for value in model.graph.output}
    for value in [value for value in model.graph.value_info if value.name in outputs]:
        outputs[value.name].CopyFrom(value)
        model.graph.value_info.remove(value)
    return model


def _quant_attributes(is_signed: bool, is_narrow: bool) -> dict[str, Any]:
    return {"signed": int(is_signed), "narrow": int(is_narrow), "rounding_mode": "ROUND"}
