"""TFLite's operators in terms of ONNX's. The fields are those of TFLite's schema.fbs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import tflite
from onnx import TensorProto, helper

from edgeq.frontend import tflite_dilation, tflite_moves
from edgeq.frontend.tflite_operator import BOUNDS, Operator, RefusedError

_REDUCTIONS = {
    "MEAN": "ReduceMean",
    "REDUCE_MAX": "ReduceMax",
    "SUM": "ReduceSum",
    "REDUCE_PROD": "ReduceProd",
}
_BROADCASTING = {
    "MAXIMUM": "Max",
    "MINIMUM": "Min",
    "ADD_N": "Sum",
    "POW": "Pow",
    "PRELU": "PRelu",
    "FLOOR_MOD": "Mod",
}


def _window(options: Any) -> dict[str, Any]:
    padding = "SAME_UPPER" if options.Padding() == tflite.Padding.SAME else "VALID"
    return {"auto_pad": padding, "strides": [options.StrideH(), options.StrideW()]}


def _weights_and_bias(op: Operator) -> list[Any]:
    """LiteRT adds an integer bias to the sum as it is, so it takes the exact scale of the sum."""
    reader, given = op.reader, [tensor for tensor in op.inputs[1:] if tensor >= 0]
    if reader.dtype(op.inputs[0]).kind == "f" and reader.dtype(op.inputs[1]) == np.uint8:
        raise RefusedError(
            "its weights are marked uint8 beside a float input, as early converters wrote signed "
            "ones. Convert it again with a current one."
        )
    if any(reader.dtype(x).kind != "f" and not reader.quantization(x) for x in given):
        raise RefusedError("its weights or bias are integers with no scale. Convert it again.")
    scales = [reader.quantization(tensor) for tensor in op.inputs[:2]]
    if len(given) == 2 and scales[0] and scales[1] and (bias := reader.array(given[1])) is not None:
        return [op.real(1), bias * (scales[0][0].astype(np.float64) * scales[1][0])]
    return op.reals_from(1)


def _conv(op: Operator) -> str:
    """Weights are [output, y, x, input], and for a depthwise one [1, y, x, output]."""
    is_depthwise = op.kind == "DEPTHWISE_CONV_2D"
    options = op.options("DepthwiseConv2D" if is_depthwise else "Conv2D")
    weights, *bias = _weights_and_bias(op)
    if is_depthwise:
        weights = op.reader.node("Transpose", weights, perm=[1, 0, 2, 3])
    window, blocks = _window(options), op.reader.dilations.get(op.inputs[0])
    if blocks and window["strides"] != [1, 1]:
        raise RefusedError("it has a stride behind SPACE_TO_BATCH_ND. Use a stride of 1.")
    dilations = np.multiply([options.DilationHFactor(), options.DilationWFactor()], blocks or 1)
    attributes = {"group": None, "dilations": dilations.tolist(), **window}
    return op.activated(op.reader.node("Conv", op.real(), weights, *bias, **attributes), options)


def _transposed_conv(op: Operator) -> str:
    """Its inputs are the output's shape, weights of [output, y, x, input], the input and a bias."""
    options, plain = (
        op.options("TransposeConv"),
        replace(op, inputs=[op.inputs[2], op.inputs[1], *op.inputs[3:]]),
    )
    weights, bias, *_ = *_weights_and_bias(plain), ""
    weights = op.reader.node("Transpose", weights, perm=[1, 0, 2, 3])
    inputs = plain.real(), weights, bias, op.real(0)
    return op.activated(op.reader.node("ConvTranspose", *inputs, **_window(options)), options)


def _dense(op: Operator) -> str:
    reader, options = op.reader, op.options("FullyConnected")
    if options.WeightsFormat() != tflite.FullyConnectedOptionsWeightsFormat.DEFAULT:
        raise RefusedError("its weights are shuffled. Convert it without that option.")
    rows = reader.as_tflite(op.inputs[0])
    if not options.KeepNumDims():
        rows = reader.node("Reshape", rows, [-1, reader.shape(op.inputs[1])[1]])
    sums = reader.node("Gemm", rows, *_weights_and_bias(op), transB=1)
    return op.back(op.activated(sums, options))


def _matrix_product(op: Operator) -> str:
    reader, options = op.reader, op.options("BatchMatMul")
    weights = reader.node(
        "Reshape", reader.as_tflite(op.inputs[1]), reader.shape(op.inputs[1])[-2:]
    )
    return op.in_tflite_layout("Gemm", weights, transA=options.AdjX(), transB=options.AdjY())


def _pool(op: Operator) -> str:
    options, name = op.options("Pool2D"), "MaxPool" if op.kind == "MAX_POOL_2D" else "AveragePool"
    kernel = [options.FilterHeight(), options.FilterWidth()]
    return op.activated(
        op.reader.node(name, op.real(), kernel_shape=kernel, **_window(options)), options
    )


def _broadcasting(op: Operator, name: str) -> str:
    """Gives the inputs the output's axes, so that a map needs no transposes around the node."""
    reader, axes, inputs = op.reader, len(op.reader.shape(op.outputs[0])), []
    for position, tensor in enumerate(op.inputs):
        real, missing = reader.real(tensor), axes - op.axes(position)
        if missing and op.axes(position):
            real = reader.node("Unsqueeze", reader.as_tflite(tensor), np.arange(missing))
            real = reader.from_tflite(real, axes)
        inputs.append(real)
    return reader.node(name, *inputs)


def _arithmetic(op: Operator) -> str:
    name = op.kind.title()
    result = _broadcasting(op, name)
    return op.activated(result, op.options(name)) if op.table else result


def _floor_division(op: Operator) -> str:
    exact = op.reader.node(
        "Div", op.reader.node("Cast", op.real(), to=TensorProto.DOUBLE), op.real(1)
    )
    return op.reader.node("Cast", op.reader.node("Floor", exact), to=TensorProto.INT64)


def _cast(op: Operator) -> str:
    code = helper.np_dtype_to_tensor_dtype(op.reader.dtype(op.outputs[0]))
    return op.reader.node("Cast", op.real(), to=code)


def _gelu(op: Operator) -> str:
    is_approximate = op.table and op.options("Gelu").Approximate()
    return op.reader.node("Gelu", op.real(), approximate="tanh" if is_approximate else "none")


def _reduce(op: Operator) -> str:
    keeps_axes = len(op.reader.shape(op.outputs[0])) == op.axes()
    return op.in_tflite_layout(_REDUCTIONS[op.kind], op.constant(1).ravel(), keepdims=keeps_axes)


def _softmax(op: Operator) -> str:
    scaled = op.reader.node("Mul", op.reader.as_tflite(op.inputs[0]), op.options("Softmax").Beta())
    return op.back(op.reader.node("Softmax", scaled))


def _top_k(op: Operator) -> list[str]:
    source = op.reader.as_tflite(op.inputs[0])
    parts = op.reader.emit("TopK", source, op.constant(1).ravel(), count=2)
    return [op.back(part) for part in parts]


_TRANSLATIONS: dict[str, Callable[[Operator], str | list[str]]] = {
    "CONV_2D DEPTHWISE_CONV_2D": _conv,
    "TRANSPOSE_CONV": _transposed_conv,
    "SPACE_TO_BATCH_ND": tflite_dilation.space_to_batch,
    "BATCH_TO_SPACE_ND": tflite_dilation.batch_to_space,
    "FULLY_CONNECTED": _dense,
    "BATCH_MATMUL": _matrix_product,
    "AVERAGE_POOL_2D MAX_POOL_2D": _pool,
    " ".join(_REDUCTIONS): _reduce,
    "ADD SUB MUL DIV": _arithmetic,
    " ".join(_BROADCASTING): lambda op: _broadcasting(op, _BROADCASTING[op.kind]),
    "FLOOR_DIV": _floor_division,
    " ".join(BOUNDS): lambda op: op.reader.node("Clip", op.real(), *BOUNDS[op.kind]),
    "LEAKY_RELU": lambda op: op.reader.node(
        "LeakyRelu", op.real(), alpha=op.options("LeakyRelu").Alpha()
    ),
    "LOGISTIC": lambda op: op.reader.node("Sigmoid", op.real()),
    "TANH HARD_SWISH ELU ABS NEG EXP LOG SIGN ROUND": lambda op: op.reader.node(
        op.kind.title().replace("_", ""), op.real()
    ),
    "GELU": _gelu,
    "SQUARE": lambda op: op.reader.node("Pow", op.real(), 2.0),
    "CONCATENATION": tflite_moves.concatenation,
    "PACK": tflite_moves.pack,
    "UNPACK": tflite_moves.unpack,
    "GATHER": tflite_moves.gather,
    "TILE": lambda op: op.in_tflite_layout("Tile", op.real(1)),
    "BROADCAST_TO": lambda op: op.in_tflite_layout("Expand", op.real(1)),
    "FILL": lambda op: op.back(op.reader.node("Expand", op.real(1), op.real(0))),
    "PAD PADV2 MIRROR_PAD": tflite_moves.pad,
    "RESIZE_NEAREST_NEIGHBOR RESIZE_BILINEAR": tflite_moves.resize,
    "DEPTH_TO_SPACE SPACE_TO_DEPTH": tflite_moves.shuffle,
    "SPLIT SPLIT_V": tflite_moves.split,
    "SLICE": tflite_moves.slice_,
    "STRIDED_SLICE": tflite_moves.strided_slice,
    "RESHAPE SQUEEZE EXPAND_DIMS": tflite_moves.reshape,
    "TRANSPOSE": lambda op: op.in_tflite_layout("Transpose", perm=op.constant(1).tolist()),
    "SHAPE": lambda op: op.in_tflite_layout("Shape"),
    "CAST": _cast,
    "QUANTIZE DEQUANTIZE": lambda op: op.real(),
    "SOFTMAX": _softmax,
    "LOG_SOFTMAX": lambda op: op.in_tflite_layout("LogSoftmax"),
    "ARG_MAX": lambda op: op.in_tflite_layout("ArgMax", axis=op.constant(1).item(), keepdims=0),
    "TOPK_V2": _top_k,
}
OPERATORS = {name: handler for names, handler in _TRANSLATIONS.items() for name in names.split()}
