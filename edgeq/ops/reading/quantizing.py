"""Quantizer nodes: QONNX's, FINN's and ONNX's own."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from edgeq.frontend.graph import LITERT_KERNEL, LiteRtKernel, Node
from edgeq.network import Rounding
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Array
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.quantizers import Quantizer, Staircase
from edgeq.ops.reading.context import QuantizedConstant, Reading, Result, head, inner_name
from edgeq.ops.reading.elementwise import applied, shape_with
from edgeq.ops.types import Elementwise, GraphOp, Quantize, Truncate

_ONE, _ZERO = np.ones(()), np.zeros(())


def _rounding(attributes: dict[str, Any], default: str) -> Rounding:
    mode = str(attributes.get("rounding_mode", default)).upper()
    rounding = Rounding.HALF_EVEN if mode == "ROUND" else Rounding.__members__.get(mode)
    if rounding is None:
        raise UnsupportedError(f"its rounding mode {mode!r} is unknown. Use ROUND.")
    return rounding


def _checked_scale(scale: Array) -> Floats:
    if not np.isfinite(scale).all():
        raise UnsupportedError(
            f"its scale is {scale[~np.isfinite(scale)].flat[0]}. Brevitas's default quantizers "
            "export that at one bit: use SignedBinaryWeightPerTensorConst for 1-bit weights, and "
            "SignedBinaryActPerTensorConst for 1-bit activations."
        )
    if (scale <= 0).any():
        raise UnsupportedError(
            f"its scale is {scale.min():g}. Train and export it with a positive scale."
        )
    return scale.astype(np.float64)


def _integer_quantizer(
    scale: Array, zero: Array, bit_width: Array, attributes: dict[str, Any]
) -> Quantizer:
    if bit_width.size != 1 or bit_width.item() not in range(1, 33):
        raise UnsupportedError(
            f"its bit width is {bit_width.tolist()}. Export it with one whole number from 1 to 32."
        )
    if not np.isfinite(zero).all():
        raise UnsupportedError("its zero point is not finite. Train and export it again.")
    rounding: Rounding | None = _rounding(attributes, "ROUND")
    bits, narrow = int(bit_width.item()), int(bool(attributes.get("narrow", 0)))
    if not attributes.get("signed", 1):
        low, high = 0, 2**bits - 1 - narrow
    elif bits == 1:
        low, high, rounding = -1, 1, None
    else:
        low, high = narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1
    if low == high:
        raise UnsupportedError(
            "it is 1-bit, unsigned and narrow, so it has a single value. Turn narrow_range off."
        )
    return Quantizer(_checked_scale(scale), zero.astype(np.float64), low, high, rounding)


def _integers(state: Reading, node: Node, quantizer: Quantizer) -> Array:
    """The integers of a constant input."""
    constant = state.constant(node, 0)
    if np.isnan(constant).any():
        raise UnsupportedError("its weights hold NaN. Train and export the model again.")
    return quantizer.integers(constant.astype(np.result_type(constant, np.float32)))


def _op(state: Reading, node: Node, quantizer: Quantizer) -> Quantize:
    return Quantize(*head(node), shape_with(state, node, [*quantizer.constants()]), quantizer)


def _scaling(zero: Array, scale: Array) -> Chain:
    return Chain.of(("add", -zero), ("mul", scale))


def followed_by(node: Node, op: Quantize | Truncate, chain: Chain) -> list[GraphOp]:
    inner = inner_name(node)
    return [replace(op, output=inner), Elementwise(op.name, (inner,), op.output, op.shape, chain)]


def _weights(integers: Array, zero: Array, scale: Array) -> QuantizedConstant:
    return QuantizedConstant(*np.broadcast_arrays(integers.astype(np.float64) - zero, scale))


def quant(state: Reading, node: Node) -> Result:
    """Reads Quant, IntQuant and BipolarQuant."""
    if node.op == "BipolarQuant":
        quantizer = Quantizer(_checked_scale(state.constant(node, 1)), _ZERO, -1, 1, None)
    else:
        scale, zero, bits = (state.constant(node, i) for i in (1, 2, 3))
        quantizer = _integer_quantizer(scale, zero, bits, node.attributes)
    follows_relu = state.operator_of.get(node.inputs[0]) == "Relu"
    if quantizer.rounding is None and follows_relu and not quantizer.zero.any():
        raise UnsupportedError(
            "it takes the sign of a Relu, which is always +1. Brevitas exports "
            "QuantReLU(bit_width=1) so: use QuantIdentity with SignedBinaryActPerTensorConst."
        )
    if not state.is_dynamic(node):
        return _weights(_integers(state, node, quantizer), quantizer.zero, quantizer.scale)
    return followed_by(node, _op(state, node, quantizer), _scaling(quantizer.zero, quantizer.scale))


def trunc(state: Reading, node: Node) -> Result:
    """Version 2 of the operator has an output scale, and clamps."""
    scale, zero, input_bits, *rest = (state.constant(node, i) for i in range(1, len(node.inputs)))
    scale, rounding = _checked_scale(scale), _rounding(node.attributes, "FLOOR")
    if len(rest) == 1:
        divisor, clamp, scaling = (
            np.asarray(2.0 ** (input_bits - rest[0])),
            None,
            _scaling(zero, scale),
        )
    else:
        divisor = np.asarray(2.0 ** np.rint(np.log2(_checked_scale(rest[0]) / scale)))
        kept = _integer_quantizer(divisor, _ZERO, rest[1], node.attributes)
        if kept.rounding is None:  # its integers are -1 and 0, unlike those of Quant
            raise UnsupportedError("it leaves one signed bit. Use BipolarQuant, or more bits.")
        clamp, scaling = (kept.low, kept.high), _scaling(zero / divisor, rest[0])
    shape = shape_with(state, node, [scale, zero, divisor])
    op = Truncate(*head(node), shape, scale, zero, divisor, rounding, clamp)
    return followed_by(node, op, scaling)


def multi_threshold(state: Reading, node: Node) -> Result:
    thresholds = np.sort(state.constant(node, 1).astype(np.float64), axis=1)
    if not 0 < thresholds.shape[1] <= 255 or np.isnan(thresholds).any():
        raise UnsupportedError("it has no thresholds, over 255, or NaN. Use up to 8 bits.")
    axes, get = len(state.shape(node)), node.attributes.get
    layout = get("data_layout") or {2: "NWC"}.get(axes, "NC")
    after = axes - layout.index("C") if "C" in layout else axes - 1
    finite = np.clip(thresholds, -np.finfo(np.float32).max, np.finfo(np.float32).max)
    columns = tuple(column.reshape(-1, *[1] * after) for column in finite.T)
    staircase = Staircase(_ONE, _ZERO, 0, len(columns), None, thresholds=columns)
    scaling = Chain.of(("mul", get("out_scale", 1.0)), ("add", get("out_bias", 0.0)))
    return followed_by(node, _op(state, node, staircase), scaling)


def _linear_constants(state: Reading, node: Node) -> tuple[Array, Array]:
    """The scale and the zero point, shaped to broadcast along the node's axis."""
    if node.attributes.get("block_size", 0):
        raise UnsupportedError("it is quantized in blocks. Use one scale for each channel.")
    scale = _checked_scale(state.constant(node, 1))
    zero = state.constant(node, 2).astype(np.float64) if state.has_input(node, 2) else _ZERO
    if scale.size == 1:
        return scale.reshape(()), zero.reshape(())
    sizes = state.full_shape(node)
    axis = node.attributes.get("axis", 1) % len(sizes)
    if scale.size != sizes[axis]:
        raise UnsupportedError(
            f"it has {scale.size} scales for an axis of {sizes[axis]}. Export the model again."
        )
    shape = -1, *[1] * (len(sizes) - 1 - axis)
    return scale.reshape(shape), zero.reshape(shape)


def _clip_after(state: Reading, name: str) -> tuple[int, int] | None:
    """The bounds of a Clip that alone reads the tensor."""
    readers = state.readers.get(name, [])
    if [reader.op for reader in readers] != ["Clip"] or name in state.graph.outputs:
        return None
    match [state.graph.constants.get(bound) for bound in readers[0].inputs[1:]]:
        case [np.ndarray() as low, np.ndarray() as high] if low < high:
            return int(low), int(high)
    return None


def quantize_linear(state: Reading, node: Node) -> Result:
    """A Clip that follows narrows it, which is how Brevitas's QCDQ export gives fewer bits."""
    code = node.attributes.get("output_dtype", 0) or 2
    dtype = (
        state.constant(node, 2).dtype
        if state.has_input(node, 2)
        else tensor_dtype_to_np_dtype(code)
    )
    kind, bits = dtype.name.rstrip("0123456789"), dtype.name.lstrip("uint")
    if kind not in ("int", "uint") or int(bits) > 16:
        raise UnsupportedError(f"it quantizes to {dtype.name}. Use integers of up to 16 bits.")
    low = -(2 ** (int(bits) - 1)) if kind == "int" else 0
    low, high = _clip_after(state, node.outputs[0]) or (low, low + 2 ** int(bits) - 1)
    scale, zero = _linear_constants(state, node)
    kernel = node.attributes.get(LITERT_KERNEL)
    if isinstance(kernel, LiteRtKernel):
        rounds_first = kernel.kind != "average"
        quantizer = Quantizer(scale, zero, low, high, Rounding.HALF_UP, rounds_first, kernel)
    else:
        quantizer = Quantizer(scale, zero, low, high, Rounding.HALF_EVEN, rounds_first=True)
    if state.is_dynamic(node):
        return [_op(state, node, quantizer)]
    return _integers(state, node, quantizer)


def dequantize_linear(state: Reading, node: Node) -> Result:
    scale, zero = _linear_constants(state, node)
    if state.is_dynamic(node):
        return applied(state, node, _scaling(zero, scale))
    return _weights(state.constant(node, 0), zero, scale)
