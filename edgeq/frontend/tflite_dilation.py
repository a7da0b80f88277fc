"""TensorFlow spells a dilated convolution as SPACE_TO_BATCH_ND, a plain one and BATCH_TO_SPACE_ND.

Here the tensors between those two stay whole, and each convolution among them is dilated.
"""

import numpy as np

from edgeq.frontend.tflite_operator import BOUNDS, Operator, RefusedError

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_PIXEL_BY_PIXEL = ("ADD", "SUB", "MUL", "QUANTIZE", "DEQUANTIZE", *BOUNDS)
_ADVICE = "Give the convolution a dilation_rate, and convert it with a fixed batch size."


def space_to_batch(op: Operator) -> str:
    blocks, pads = op.constant(1).tolist(), op.constant(2)
    if len(blocks) != op.axes() - 2:
        raise RefusedError(f"it is no part of a dilated convolution. {_ADVICE}")
    op.reader.dilations[op.outputs[0]] = blocks
    if not pads.any():
        return op.real()
    return op.in_tflite_layout("Pad", np.pad(pads, [(1, 1), (0, 0)]).T.ravel())


def batch_to_space(op: Operator) -> str:
    blocks, crops = op.constant(1).tolist(), op.constant(2)
    if op.reader.dilations.get(op.inputs[0]) != blocks:
        raise RefusedError(f"it is no part of a dilated convolution. {_ADVICE}")
    if not crops.any():
        return op.real()
    ends = np.where(crops[:, 1], -crops[:, 1], 2**40)
    return op.in_tflite_layout("Slice", crops[:, 0], ends, np.arange(len(blocks)) + 1)


def inside_a_dilation(op: Operator) -> str | None:
    """Passes the dilation of the operator's input on. A reshape gets its translation here, as its
    sizes are those of the divided tensor."""
    dilations = op.reader.dilations
    if op.kind == "BATCH_TO_SPACE_ND" or not dilations.keys() & op.inputs:
        return None
    blocks = dilations.get(op.inputs[0], [])
    before, after = op.reader.shape(op.inputs[0]), op.reader.shape(op.outputs[0])
    if op.kind in _RESHAPES and (len(before), len(after)) == (3, 4) and 1 in after[1:3]:
        axis = after.index(1, 1)
        dilations[op.outputs[0]] = [1, *blocks] if axis == 1 else [*blocks, 1]
        return op.in_tflite_layout("Unsqueeze", [axis])
    if op.kind in _RESHAPES and (len(before), len(after)) == (4, 3) and 1 in blocks:
        axis = blocks.index(1)
        dilations[op.outputs[0]] = [blocks[1 - axis]]
        return op.in_tflite_layout("Squeeze", [axis + 1])
    others = [op.reader.shape(x) for x in op.inputs[1:] if x >= 0]
    by_channel = all(np.prod(shape[:-1]) == 1 for shape in others)
    if not blocks or not (op.kind in _CONVOLUTIONS or (op.kind in _PIXEL_BY_PIXEL and by_channel)):
        raise RefusedError(f"it follows SPACE_TO_BATCH_ND, and is no convolution. {_ADVICE}")
    dilations[op.outputs[0]] = blocks
    return None
