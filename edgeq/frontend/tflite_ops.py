"""TFLite's operators in terms of ONNX's. The fields are those of TFLite's schema.fbs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from edgeq.csource import FORMAT
from edgeq.frontend.tflite_operator import BOUNDS, Operator, RefusedError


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
    groups = op.reader.shape(op.inputs[0])[3]
    if is_depthwise:
        weights = op.reader.node("Transpose", weights, perm=[1, 0, 2, 3])
    else:
        groups //= op.reader.shape(op.inputs[1])[3]
    dilations = [options.DilationHFactor(), options.DilationWFactor()]
    attributes = {"group": groups, "dilations": dilations, **_window(options)}
    return op.activated(op.reader.node("Conv", op.real(), weights, *bias, **attributes), options)


def _dense(op: Operator) -> str:
    reader, options = op.reader, op.options("FullyConnected")
    if options.WeightsFormat() != tflite.FullyConnectedOptionsWeightsFormat.DEFAULT:
        raise RefusedError("its weights are shuffled. Convert it without that option.")
    shape = [reader.shape(op.inputs[0])[0], -1, reader.shape(op.inputs[1])[1]]
    rows = reader.node("Reshape", reader.as_tflite(op.inputs[0]), shape)
    sums = reader.node("Gemm", rows, *_weights_and_bias(op), transB=1)
    return op.reshaped(op.activated(sums, options))


def _pool(op: Operator) -> str:
    options, name = op.options("Pool2D"), "MaxPool" if op.kind == "MAX_POOL_2D" else "AveragePool"
    kernel = [options.FilterHeight(), options.FilterWidth()]
    return op.activated(
        op.reader.node(name, op.real(), kernel_shape=kernel, **_window(options)), options
    )


def _arithmetic(op: Operator) -> str:
    name = op.kind.title()
    result = op.back(op.reader.node(name, *map(op.reader.as_tflite, op.inputs)))
    return op.activated(result, op.options(name)) if op.table else result


def _concatenation(op: Operator) -> str:
    options = op.options("Concatenation")
    joined = op.reader.node("Concat", *map(op.reader.as_tflite, op.inputs), axis=options.Axis())
    return op.activated(op.back(joined), options)


def _pad(op: Operator) -> str:
    if op.kind == "MIRROR_PAD" and op.options("MirrorPad").Mode() != tflite.MirrorPadMode.REFLECT:
        raise RefusedError("it pads symmetrically. Use reflection, or zeros.")
    mode = "reflect" if op.kind == "MIRROR_PAD" else "constant"
    return op.in_tflite_layout("Pad", op.constant(1).T.ravel(), *op.reals_from(2), mode=mode)


def _reduce(op: Operator) -> str:
    name = {"MEAN": "ReduceMean", "REDUCE_MAX": "ReduceMax", "SUM": "ReduceSum"}[op.kind]
    source, axes = op.reader.as_tflite(op.inputs[0]), op.constant(1).ravel()
    return op.reshaped(op.reader.node(name, source, axes))


def _nearest(old: int, new: int, options: Any) -> tuple[NDArray[np.int64], bool]:
    """The sources that TFLite finds in float32, and whether exact arithmetic finds the same."""
    aligns = options.AlignCorners()
    above, below = (old - 1, new - 1) if aligns and new > 1 else (old, new)
    centres = np.arange(new) + 0.5 * options.HalfPixelCenters()
    places = [np.float32(above) / np.float32(below) * centres.astype("f4"), centres * above / below]
    found, exact = np.minimum(np.array(places) + 0.5 * aligns, old - 1).astype(np.int64)
    return found, bool((found == exact).all())


def _resize(op: Operator) -> str:
    """A Resize where one does the same, as that also suits other input sizes."""
    reader, options, sizes = op.reader, op.options("ResizeNearestNeighbor"), op.constant(1)
    batch, *sides, channels = reader.shape(op.inputs[0])
    if not all(0 < size <= FORMAT["MAX_DIM"] for size in sizes):
        raise RefusedError(f"it resizes to {sizes.tolist()}. Use 1 to {FORMAT['MAX_DIM']:,}.")
    (rows, are_rows_exact), (columns, are_columns_exact) = (
        _nearest(old, new, options) for old, new in zip(sides, sizes.tolist(), strict=True)
    )
    aligns, centres = options.AlignCorners(), options.HalfPixelCenters()
    if (aligns and centres) or not (are_rows_exact and are_columns_exact):
        of_this_size = reader.node("Reshape", op.real(), [batch, channels, *sides])
        picked = reader.node("Gather", of_this_size, rows, axis=2)
        return reader.node("Gather", picked, columns, axis=3)
    mode = "align_corners" if aligns else "half_pixel" if centres else "asymmetric"
    return reader.node(
        "Resize",
        *(op.real(), "", "", sizes),
        axes=[2, 3],
        coordinate_transformation_mode=mode,
        nearest_mode="floor" if mode == "asymmetric" else "round_prefer_ceil",
    )


def _shuffle(op: Operator) -> str:
    name = op.kind.title().replace("_", "")
    return op.reader.node(name, op.real(), blocksize=op.options(name).BlockSize())


def _split(op: Operator) -> list[str]:
    """SPLIT takes an axis and then its input; SPLIT_V its input, sizes and an axis."""
    tensor, axis = (
        (op.inputs[1], op.constant(0)) if op.kind == "SPLIT" else (op.inputs[0], op.constant(2))
    )
    sizes = [op.reader.shape(output)[axis.item()] for output in op.outputs]
    parts = op.reader.emit(
        "Split", op.reader.as_tflite(tensor), sizes, count=len(sizes), axis=axis.item()
    )
    return [op.back(part) for part in parts]


def _slice(op: Operator) -> str:
    starts, ends, strides, far = op.constant(1), op.constant(2), np.ones_like(op.constant(1)), 2**40
    if op.kind == "SLICE":
        ends = np.where(ends < 0, far, starts + ends)
    else:
        options, strides, bits = (
            op.options("StridedSlice"),
            op.constant(3),
            1 << np.arange(len(starts)),
        )
        if options.EllipsisMask() or options.NewAxisMask() or options.Offset():
            raise RefusedError(
                "it has an ellipsis, a new axis or offsets. Slice each axis plainly."
            )
        starts = np.where(options.BeginMask() & bits, np.where(strides > 0, 0, -1), starts)
        ends = np.where(options.EndMask() & bits, np.sign(strides) * far, ends)
        ends = np.where(
            options.ShrinkAxisMask() & bits, np.where(starts == -1, far, starts + 1), ends
        )
    source = op.reader.as_tflite(op.inputs[0])
    return op.reshaped(
        op.reader.node("Slice", source, starts, ends, np.arange(len(starts)), strides)
    )


def _softmax(op: Operator) -> str:
    scaled = op.reader.node("Mul", op.reader.as_tflite(op.inputs[0]), op.options("Softmax").Beta())
    return op.back(op.reader.node("Softmax", scaled))


def _top_k(op: Operator) -> list[str]:
    source = op.reader.as_tflite(op.inputs[0])
    parts = op.reader.emit("TopK", source, op.constant(1).ravel(), count=2)
    return [op.back(part) for part in parts]


_TRANSLATIONS: dict[str, Callable[[Operator], str | list[str]]] = {
    "CONV_2D DEPTHWISE_CONV_2D": _conv,
    "FULLY_CONNECTED": _dense,
    "AVERAGE_POOL_2D MAX_POOL_2D": _pool,
    "MEAN REDUCE_MAX SUM": _reduce,
    "ADD SUB MUL DIV": _arithmetic,
    " ".join(BOUNDS): lambda op: op.reader.node("Clip", op.real(), *BOUNDS[op.kind]),
    "LEAKY_RELU": lambda op: op.reader.node(
        "LeakyRelu", op.real(), alpha=op.options("LeakyRelu").Alpha()
    ),
    "PRELU": lambda op: op.in_tflite_layout("PRelu", op.reader.as_tflite(op.inputs[1])),
    "LOGISTIC": lambda op: op.reader.node("Sigmoid", op.real()),
    "TANH": lambda op: op.reader.node("Tanh", op.real()),
    "CONCATENATION": _concatenation,
    "PAD PADV2 MIRROR_PAD": _pad,
    "RESIZE_NEAREST_NEIGHBOR": _resize,
    "DEPTH_TO_SPACE SPACE_TO_DEPTH": _shuffle,
    "SPLIT SPLIT_V": _split,
    "SLICE STRIDED_SLICE": _slice,
    # The output's shape is in the file, so the operators that compute it are never reached.
    "RESHAPE SQUEEZE EXPAND_DIMS": lambda op: op.reshaped(op.reader.as_tflite(op.inputs[0])),
    "TRANSPOSE": lambda op: op.in_tflite_layout("Transpose", perm=op.constant(1).tolist()),
    "QUANTIZE DEQUANTIZE": lambda op: op.real(),
    "SOFTMAX": _softmax,
    "LOG_SOFTMAX": lambda op: op.in_tflite_layout("LogSoftmax"),
    "ARG_MAX": lambda op: op.in_tflite_layout("ArgMax", axis=op.constant(1).item(), keepdims=0),
    "TOPK_V2": _top_k,
}
OPERATORS = {name: handler for names, handler in _TRANSLATIONS.items() for name in names.split()}
