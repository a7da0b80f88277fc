"""Writes a Net as QONNX, from its ops alone and with every tensor's shape."""

from collections.abc import Mapping
from typing import Any, assert_never

import numpy as np
from onnx import TensorProto

from edgeq.features import OPERATOR
from edgeq.ops import (
    Blend,
    Combine,
    Elementwise,
    FakeQuant,
    Features,
    InnerSoftmax,
    Linear,
    Op,
    Pooling,
    Rank,
    Rearrange,
    Reduce,
    Softmax,
    Stepped,
    Sum,
    Sweep,
    moves,
)
from edgeq.quantizer.net import Net, TailOp
from edgeq.quantizer.onnx_builder import OnnxBuilder, Operand
from edgeq.quantizer.placement import with_early_quantizers
from edgeq.quantizer.writing_functions import write_function
from edgeq.quantizer.writing_moves import write_blend, write_move

_OPSET = 13
_OPSET_THAT_WRAPS = 19
"""The first opset whose Pad has the mode wrap."""
_OPSET_OF_AXES_AS_INPUTS = {"ReduceMax": 18, "ReduceMean": 18, "ReduceSum": 13}


def to_qonnx(net: Net, metadata: Mapping[str, str]) -> bytes:
    net = with_early_quantizers(net)
    every = (op.move for op in net.ops if isinstance(op, Rearrange))
    wraps = any(isinstance(move, moves.Pad) and move.mode == "wrap" for move in every)
    names = (layer.name for layer in net.layers)
    file = OnnxBuilder((net.input, *net.results), names, _OPSET_THAT_WRAPS if wraps else _OPSET)
    writer = _Writer(net, file)
    for op in (*net.ops, *net.tail):
        writer.write(op)
    return bytes(file.model(net.input, net.results, metadata).SerializeToString())


class _Writer:
    def __init__(self, net: Net, file: OnnxBuilder) -> None:
        self._file, self._batch, self._shapes = file, net.batch, net.shapes
        self._places: set[str] = set()
        """The tensors of int64: what ArgMax and TopK give. All the others are of float32."""
        file.declare(net.input, (net.batch, *net.input_shape))

    def write(self, op: Op | TailOp) -> None:
        file = self._file
        inputs, output = [file.tensor(name) for name in op.inputs], file.tensor(op.output)
        if inputs[0] in self._places and isinstance(op, Rearrange):
            self._places.add(output)
        elif inputs[0] in self._places:
            inputs = [file.node(op.name, "Cast", inputs, to=TensorProto.FLOAT)]
        match op:
            case Features():
                file.node(op.name, OPERATOR, inputs, output, settings=str(op.front_end))
            case Linear():
                self._layer(op, inputs[0], output)
            case FakeQuant():
                self._quantizer(op, inputs[0], output)
            case Stepped():
                self._stepped(op, inputs[0], output)
            case Elementwise():
                self._chain(op, inputs[0], output)
            case Sum():
                kind = "Sub" if op.subtracts else "Add" if len(inputs) == 2 else "Sum"
                file.node(op.name, kind, inputs, output)
            case Combine():
                kind = "Mul" if op.kind == "product" else op.kind.capitalize()
                file.node(op.name, kind, inputs, output)
            case Blend():
                write_blend(file, op, inputs[0], output, (self._batch, *self._shapes[op.inputs[0]]))
            case Rearrange():
                write_move(file, op, inputs, output, self._batch)
            case Pooling():
                self._pool(op, inputs[0], output)
            case Reduce():
                self._reduce(op, inputs[0], output)
            case Softmax():
                self._softmax(op, inputs[0], output)
            case InnerSoftmax():
                self._softmax(op.as_a_softmax(), inputs[0], output)
            case Rank():
                self._rank(op, inputs[0], output)
            case _:
                assert_never(op)
        element = TensorProto.INT64 if output in self._places else TensorProto.FLOAT
        file.declare(output, (self._batch, *op.shape), element)

    def _chain(self, op: Elementwise, source: str, output: str) -> None:
        if not op.chain.functions:
            self._file.node(op.name, "Identity", [source], output)
        for number, function in enumerate(op.chain.functions, 1):
            is_last = number == len(op.chain.functions)
            result = output if is_last else self._file.new_tensor(op.name)
            write_function(self._file, op.name, function, source, result)
            source = result

    def _quantizer(self, op: FakeQuant, source: str, output: str) -> None:
        assert op.grid is not None
        grid = op.grid
        if grid.shift:
            source = self._file.node(f"{source}_shifted", "Add", [source, np.array(grid.shift)])
        numbers = (np.array(float(x)) for x in (grid.scale, grid.zero, grid.scheme.bits))
        attributes = _quant_attributes(grid.scheme.is_signed, is_narrow=False)
        self._file.node(output, "Quant", [source, *numbers], output, **attributes)

    def _stepped(self, op: Stepped, source: str, output: str) -> None:
        file, one = self._file, np.array(1.0)
        match op.kind:
            case "bipolar":
                file.node(op.name, "BipolarQuant", [source, one], output)
            case "step":
                file.node(op.name, "Sign", [source], output)
            case "ternary":
                file.node(op.name, "Add", [file.node(op.name, "Sign", [source]), one], output)
            case "round":
                file.node(op.name, "Round", [source], output)
            case _:
                assert_never(op.kind)

    def _weights(self, layer: Linear) -> Operand:
        """The weights in ONNX's layout, behind their quantizer if they have one."""
        weights, sweep = layer.weights.reshape(len(layer.bias), -1), layer.sweep
        if sweep:
            kernel = (sweep.window.height, sweep.window.width)[-sweep.sides :]
            weights = np.moveaxis(weights.reshape(len(weights), *kernel, -1), -1, 1)
        else:
            weights = weights.T
        if layer.scale is None:
            return weights
        scale = layer.scale.reshape((-1, 1, *[1] * sweep.sides) if sweep else (1, -1))
        hint, bits = f"{layer.name}_weights", layer.precision.weight_bits
        if bits == 1:
            quantized = self._file.node(hint, "BipolarQuant", [np.sign(weights), scale])
        else:
            operands = [weights, scale, np.array(0.0), np.array(float(bits))]
            attributes = _quant_attributes(is_signed=True, is_narrow=True)
            quantized = self._file.node(hint, "Quant", operands, **attributes)
        self._file.declare(quantized, weights.shape)
        return quantized

    def _layer(self, layer: Linear, source: str, output: str) -> None:
        file, inputs = self._file, [source, self._weights(layer)]
        if layer.sweep:
            window = layer.sweep.window
            attributes = _geometry(layer.sweep) | {
                "dilations": (window.dilation_y, window.dilation_x)[-layer.sweep.sides :],
                "group": layer.groups,
            }
            file.add(layer.name, "Conv", [*inputs, layer.bias], output, **attributes)
        else:
            sums = file.add(layer.name, "MatMul", inputs, file.new_tensor(f"{layer.name}_sums"))
            file.node(f"{layer.name}_bias", "Add", [sums, layer.bias], output)

    def _pool(self, op: Pooling, source: str, output: str) -> None:
        attributes = _geometry(op.sweep) | {"ceil_mode": int(op.sweep.ceil_mode)}
        match op.kind:
            case "max":
                self._file.node(op.name, "MaxPool", [source], output, **attributes)
            case "mean":
                attributes["count_include_pad"] = int(op.counts_padding)
                self._file.node(op.name, "AveragePool", [source], output, **attributes)
            case _:
                assert_never(op.kind)

    def _reduce(self, op: Reduce, source: str, output: str) -> None:
        file, keepdims = self._file, int(len(op.shape) == len(self._shapes[op.inputs[0]]))
        match op.kind:
            case "amax":
                kind = "ReduceMax"
            case "mean":
                kind = "ReduceMean"
            case "sum":
                kind = "ReduceSum"
            case _:
                assert_never(op.kind)
        if not op.axes:  # a global pool of a vector; to ONNX, no axes mean all
            file.node(op.name, "Identity", [source], output)
        elif file.opset >= _OPSET_OF_AXES_AS_INPUTS[kind]:
            file.node(op.name, kind, [source, np.array(op.axes)], output, keepdims=keepdims)
        else:
            file.node(op.name, kind, [source], output, axes=op.axes, keepdims=keepdims)

    def _softmax(self, op: Softmax, source: str, output: str) -> None:
        """ONNX's has one axis, so several are joined into one for it."""
        file, kind, first = self._file, "LogSoftmax" if op.is_log else "Softmax", op.axes[0]
        if len(op.axes) == 1:
            file.node(op.name, kind, [source], output, axis=first)
            return
        sizes = np.array([*[0] * first, -1, *op.shape[op.axes[-1] :]])
        joined = file.node(op.name, "Reshape", [source, sizes])
        normalized = file.node(op.name, kind, [joined], axis=first)
        file.node(op.name, "Reshape", [normalized, file.node(op.name, "Shape", [source])], output)

    def _rank(self, op: Rank, source: str, output: str) -> None:
        file = self._file
        if not op.is_values:
            self._places.add(output)
        if op.count == 1 and op.is_largest and not op.is_values:
            last = int(op.last_wins)
            file.node(op.name, "ArgMax", [source], output, axis=op.axis, select_last_index=last)
            return
        unused = file.new_tensor(f"{op.name}_unused")
        outputs = (output, unused) if op.is_values else (unused, output)
        inputs: list[Operand] = [source, np.array([op.count])]
        file.node(op.name, "TopK", inputs, *outputs, axis=op.axis, largest=int(op.is_largest))


def _geometry(sweep: Sweep) -> dict[str, Any]:
    """Automatic padding stays automatic, so that the model still suits other input sizes."""
    window, sides = sweep.window, sweep.sides
    attributes: dict[str, Any] = {
        "kernel_shape": (window.height, window.width)[-sides:],
        "strides": (window.stride_y, window.stride_x)[-sides:],
    }
    is_dilated = max(window.dilation_y, window.dilation_x) > 1
    if sweep.auto_pad and not is_dilated:  # onnxruntime refuses the two together
        return attributes | {"auto_pad": sweep.auto_pad}
    before, after = zip(*sweep.pads(), strict=True)
    after = after if sweep.auto_pad else sweep.trailing
    return attributes | {"pads": (*before[-sides:], *after[-sides:])}


def _quant_attributes(is_signed: bool, is_narrow: bool) -> dict[str, Any]:
    return {"signed": int(is_signed), "narrow": int(is_narrow), "rounding_mode": "ROUND"}
