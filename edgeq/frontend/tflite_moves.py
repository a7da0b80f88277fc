"""TFLite's operators that move elements or compute shapes, in terms of ONNX's.

A file's shapes have a 1 for every size that is computed, so they are trusted only where it says
that they are fixed. The reading folds the operators that compute the others.
"""

import numpy as np
import tflite

from edgeq.frontend.graph import LITERT_RESIZING
from edgeq.frontend.tflite_operator import Operator, RefusedError

_FAR = 2**40


def reshape(op: Operator) -> str:
    reader, source = op.reader, op.reader.as_tflite(op.inputs[0])
    if op.kind == "EXPAND_DIMS":
        return op.in_tflite_layout("Unsqueeze", op.constant(1).ravel())
    if op.kind == "SQUEEZE" and (options := op.options("Squeeze")).SqueezeDimsLength():
        return op.in_tflite_layout("Squeeze", options.SqueezeDimsAsNumpy().astype(np.int64))
    sizes, unknown = reader.shape(op.outputs[0]), reader.unknown_axes(op.outputs[0])
    has_sizes = op.kind == "RESHAPE" and len(op.inputs) == 2 and op.axes(1) == 1
    if has_sizes and (len(unknown) > 1 or reader.array(op.inputs[1]) is not None):
        return op.back(reader.node("Reshape", source, op.real(1)))
    if unknown:
        sizes[unknown[-1]] = -1
    return op.back(reader.node("Reshape", source, np.array(sizes, np.int64)))


def concatenation(op: Operator) -> str:
    options = op.options("Concatenation")
    joined = op.reader.node("Concat", *map(op.reader.as_tflite, op.inputs), axis=options.Axis())
    return op.activated(op.back(joined), options)


def pack(op: Operator) -> str:
    reader, axis = op.reader, op.options("Pack").Axis()
    parts = [reader.node("Unsqueeze", reader.as_tflite(x), [axis]) for x in op.inputs]
    return op.back(reader.node("Concat", *parts, axis=axis))


def unpack(op: Operator) -> list[str]:
    axis = op.options("Unpack").Axis()
    return [op.in_tflite_layout("Gather", i, axis=axis) for i in range(len(op.outputs))]


def gather(op: Operator) -> str:
    if (options := op.options("Gather")).BatchDims():
        raise RefusedError("it has batch_dims. Gather with one list of indices.")
    return op.in_tflite_layout("Gather", op.reader.as_tflite(op.inputs[1]), axis=options.Axis())


def pad(op: Operator) -> str:
    mode = "constant"
    if op.kind == "MIRROR_PAD":
        reflects = op.options("MirrorPad").Mode() == tflite.MirrorPadMode.REFLECT
        mode = "reflect" if reflects else "symmetric"
    amounts = op.reader.node("Transpose", op.real(1))
    return op.in_tflite_layout("Pad", amounts, *op.reals_from(2), mode=mode)


def resize(op: Operator) -> str:
    is_linear = op.kind == "RESIZE_BILINEAR"
    options = op.options("ResizeBilinear" if is_linear else "ResizeNearestNeighbor")
    aligns, centres = options.AlignCorners(), options.HalfPixelCenters()
    coordinates = "align_corners" if aligns else "half_pixel" if centres else "asymmetric"
    is_integer = op.reader.dtype(op.inputs[0]).kind == "i"
    return op.reader.node(
        "Resize",
        *(op.real(), "", "", op.real(1)),
        axes=[2, 3],
        mode="linear" if is_linear else "nearest",
        coordinate_transformation_mode=coordinates,
        nearest_mode="floor" if coordinates == "asymmetric" else "round_prefer_ceil",
        **{LITERT_RESIZING: (aligns, centres, is_integer)},
    )


def shuffle(op: Operator) -> str:
    name = op.kind.title().replace("_", "")
    return op.reader.node(name, op.real(), blocksize=op.options(name).BlockSize())


def split(op: Operator) -> list[str]:
    """SPLIT takes an axis and then its input; SPLIT_V its input, sizes and an axis."""
    reader = op.reader
    if op.kind == "SPLIT":
        inputs, axis = [reader.as_tflite(op.inputs[1])], op.constant(0)
    else:
        inputs, axis = [reader.as_tflite(op.inputs[0]), op.real(1)], op.constant(2)
    parts = reader.emit("Split", *inputs, count=len(op.outputs), axis=axis.item())
    return [op.back(part) for part in parts]


def slice_(op: Operator) -> str:
    reader, starts = op.reader, op.real(1)
    ends = reader.node("Add", starts, op.real(2))
    ends = reader.node("Where", reader.node("Less", op.real(2), 0), _FAR, ends)
    return op.in_tflite_layout("Slice", starts, ends)


def strided_slice(op: Operator) -> str:
    """Each of its entries is for one axis, unless a mask makes it an ellipsis or a new axis."""
    reader, options, strides = op.reader, op.options("StridedSlice"), op.constant(3)
    if options.Offset():
        raise RefusedError("its ends are offsets. Give them as places.")
    masks = [options.BeginMask(), options.EndMask(), options.ShrinkAxisMask()]
    masks += [options.NewAxisMask(), options.EllipsisMask()]
    no_start, no_end, shrinks, is_new, is_rest = (
        (mask >> np.arange(len(strides)) & 1).astype(bool) for mask in masks
    )
    spans = np.where(is_rest, op.axes() + is_new.sum() - len(strides) + 1, 1)
    axes, is_whole = np.cumsum(spans) - 1, is_new | is_rest
    strides = np.where(is_whole | shrinks, 1, strides)
    starts = reader.node("Where", no_start | is_whole, np.where(strides > 0, 0, -1), op.real(1))
    ends = reader.node("Where", no_end | is_whole, np.sign(strides) * _FAR, op.real(2))
    after = reader.node("Add", starts, 1)
    after = reader.node("Where", reader.node("Equal", after, 0), _FAR, after)
    ends = reader.node("Where", shrinks & ~is_whole, after, ends)

    real, kept = reader.as_tflite(op.inputs[0]), np.flatnonzero(~is_rest)
    if is_new.any():
        real = reader.node("Unsqueeze", real, axes[is_new])
    if kept.size:
        bounds = (reader.node("Gather", x, kept) for x in (starts, ends))
        real = reader.node("Slice", real, *bounds, axes[kept], strides[kept])
    if (shrinks & ~is_whole).any():
        real = reader.node("Squeeze", real, axes[shrinks & ~is_whole])
    return op.back(real)
