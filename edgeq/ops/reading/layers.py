"""Convolutions, dense layers, pools and reductions.

Like every handler, each checks its own attributes and weights before it asks for its input's
shape, so that it is reported even when an earlier node is unsupported too.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import QuantizedConstant, Reading, Result, head, inner_name
from edgeq.ops.sweep import Sweep
from edgeq.ops.types import Elementwise, Linear, Pooling, Reduce, SampleShape

_REDUCTIONS: dict[str, Literal["amax", "mean", "sum"]] = {
    "GlobalAveragePool": "mean",
    "GlobalMaxPool": "amax",
    "ReduceMax": "amax",
    "ReduceMean": "mean",
    "ReduceSum": "sum",
}


def _weights(state: Reading, node: Node, output_axis: int) -> tuple[Floats, Floats | None]:
    """The weights with the output channel first, and if they are quantized each channel's scale."""
    real = np.moveaxis(state.constant(node, 1), output_axis, 0)
    if not np.isfinite(real).all():
        raise UnsupportedError("its weights are not finite. Train and export the model again.")
    if not real.size:
        raise UnsupportedError("it has no weights. Export the model again.")
    stored = state.stored(node, 1)
    if not isinstance(stored, QuantizedConstant):
        return real, None
    scale = np.moveaxis(stored.scale, output_axis, 0).reshape(len(real), -1)
    if (scale != scale[:, :1]).any():
        raise UnsupportedError(
            "its weight scale varies inside an output channel. Use one scale for each."
        )
    if (stored.integers % 1).any() or np.abs(stored.integers).max() > 255:
        raise UnsupportedError(
            "its weights are wider than 8 bits, or have a fractional zero point. Use 1 to 8 bits."
        )
    return real, scale[:, 0].copy()


def misfit(weights: Floats, shape: SampleShape) -> UnsupportedError:
    return UnsupportedError(
        f"its weights {list(weights.shape)} do not fit its input {list(shape)}. Export the model "
        "again."
    )


def sample_map(state: Reading, node: Node) -> SampleShape:
    if len(shape := state.shape(node)) not in (2, 3):
        raise UnsupportedError(
            f"its input has {len(shape) + 1} axes. Only 1-D and 2-D maps are supported."
        )
    return shape


def _sweep(node: Node, shape: SampleShape, kernel: Sequence[int]) -> Sweep:
    get = node.attributes.get
    geometry = get("strides"), get("pads"), get("dilations")
    return Sweep.over(shape, kernel, *geometry, get("auto_pad") or "NOTSET", bool(get("ceil_mode")))


def _bias(given: Floats, channels: int) -> Floats:
    if given.size not in (1, channels):
        raise UnsupportedError(
            f"its bias has {given.size} values for {channels} channels. Export the model again."
        )
    return np.full(channels, given.ravel(), np.float64)


def conv(state: Reading, node: Node) -> list[Linear]:
    weights, scale = _weights(state, node, 0)
    if weights.ndim not in (3, 4):
        raise UnsupportedError("it is neither 1-D nor 2-D. Fold the third axis into the channels.")
    shape, channels = sample_map(state, node), len(weights)
    groups = node.attributes.get("group", 1) or shape[0] // weights.shape[1]  # TFLite states none
    fits = weights.ndim == len(shape) + 1 and weights.shape[1] * groups == shape[0]
    if not fits or channels % groups:
        raise misfit(weights, shape)
    sweep = _sweep(node, shape, weights.shape[2:])
    rows = np.moveaxis(weights, 1, -1).reshape(groups, channels // groups, -1)
    bias = _bias(state.constant(node, 2) if state.has_input(node, 2) else np.zeros(1), channels)
    return [Linear(*head(node), sweep.output_shape(channels), rows, bias, sweep, scale=scale)]


def dense(state: Reading, node: Node) -> Result:
    """Reads MatMul and Gemm. Gemm's alpha is an op of its own, so that the weights stay exact."""
    get = node.attributes.get
    if get("transA", 0):
        raise UnsupportedError("it transposes its input. Use transA=0.")
    rows, scale = _weights(state, node, 0 if get("transB", 0) else -1)
    shape = state.op_shape(node)
    if rows.ndim != 2 or not shape[-1:] == rows.shape[1:] == state.full_shape(node)[-1:]:
        raise misfit(rows, shape)
    shape = *shape[:-1], len(rows)
    given = state.constant(node, 2) if state.has_input(node, 2) else np.zeros(1)
    added = given.astype(np.float64) * get("beta", 1.0)
    if get("alpha", 1.0) == 1 and added.shape[-1:] in ((added.size,), ()):
        return [Linear(*head(node), shape, rows[None], _bias(added, len(rows)), None, scale=scale)]
    sums, chain = inner_name(node), Chain.of(("mul", get("alpha", 1.0)), ("add", added))
    no_bias = np.zeros(len(rows))
    return [
        Linear(node.name, node.inputs[:1], sums, shape, rows[None], no_bias, None, scale=scale),
        Elementwise(node.name, (sums,), node.outputs[0], shape, chain),
    ]


def pool(state: Reading, node: Node) -> Result:
    """Reads MaxPool and AveragePool."""
    if any(dilation != 1 for dilation in node.attributes.get("dilations", ())):
        raise UnsupportedError("it is dilated. Pool without dilation.")
    shape, kernel = sample_map(state, node), node.attributes["kernel_shape"]
    if len(kernel) != len(shape) - 1:
        raise UnsupportedError("its kernel does not fit its input. Export the model again.")
    sweep = _sweep(node, shape, kernel)
    if min(counts.min() for counts in sweep.counts(with_padding=False)) < 1:
        raise UnsupportedError("a window holds only padding. Pad by less than the kernel's size.")
    if node.op == "MaxPool":
        return [Pooling(*head(node), sweep.output_shape(shape[0]), sweep, "max")]
    counts_padding = bool(node.attributes.get("count_include_pad", 0))
    return [Pooling(*head(node), sweep.output_shape(shape[0]), sweep, "mean", counts_padding)]


def reduce(state: Reading, node: Node) -> Result:
    """Reads the global pools, and ReduceMean, ReduceMax and ReduceSum."""
    is_global = node.op.startswith("Global")
    given = None if is_global else state.argument(node, 1, "axes", [0])
    shape = state.shape(node)
    count = len(shape) + 1
    axes = range(2, count) if given is None else [int(axis) for axis in np.ravel(given)]
    if not all(axis % count > 0 and -count <= axis < count for axis in axes):
        raise UnsupportedError("it reduces over the batch. Give it the axes of the map.")
    reduced, keeps_axes = (
        sorted({axis % count for axis in axes}),
        node.attributes.get("keepdims", 1),
    )
    sizes = tuple(
        1 if axis in reduced else size
        for axis, size in enumerate(shape, 1)
        if keeps_axes or axis not in reduced
    )
    return [Reduce(*head(node), sizes, _REDUCTIONS[node.op], tuple(reduced))]
