"""Reads a transposed convolution as a plain one, whose channels are then shuffled into pixels.

With a stride of s, output pixel q x s + r takes the taps r, r + s, r + 2 s ... of the kernel, on
the inputs q, q - 1, q - 2 ... So each of the s phases r is a convolution of stride 1, and no zeros
between the inputs are multiplied.
"""

from dataclasses import replace

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.budget import check_constant
from edgeq.ops.moves import Array
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import Constant, QuantizedConstant, Reading, Result
from edgeq.ops.reading.layers import conv, misfit, sample_map
from edgeq.ops.reading.moving import slice_
from edgeq.ops.reading.views import identity, reshape, shuffle, transpose


def conv_transpose(state: Reading, node: Node) -> Result:
    weights, shape, get = state.constant(node, 1), sample_map(state, node), node.attributes.get
    groups, ones = get("group", 1), [1] * (len(shape) - 1)
    if weights.ndim != len(shape) + 1 or len(weights) != shape[0] or shape[0] % groups:
        raise misfit(weights, shape)
    strides, dilations = np.array(get("strides", ones)), np.array(get("dilations", ones))
    sizes, reach = np.array(shape[1:]), (np.array(weights.shape[2:]) - 1) * dilations + 1
    before, wanted = _border_and_size(state, node, (sizes - 1) * strides + reach, sizes * strides)
    taps = -(-reach // strides)
    check_constant([*weights.shape[:2], *(taps * strides).tolist()])

    lead = np.maximum(taps - 1 - before // strides, 0)
    trail = np.maximum(-(-(before + wanted) // strides) - sizes, 0)
    inputs: list[str | Constant] = [
        node.inputs[0],
        _by_phase(state.stored(node, 1), groups, strides, dilations),
    ]
    if state.has_input(node, 2):
        bias = state.constant(node, 2).reshape(groups, 1, -1)
        inputs.append(bias.repeat(strides.prod(), axis=1).ravel())
    pads = [*lead.tolist(), *trail.tolist()]
    has_gaps = bool((taps * strides != weights.shape[2:]).any())
    inner = state.inner_node(node, "Conv", *inputs, group=groups, pads=pads)
    sums = state.read_inner(
        lambda *_: [replace(x, has_gaps=has_gaps) for x in conv(state, inner)], inner
    )
    pixels = _into_pixels(state, node, sums, groups, strides.tolist())

    starts = before - (taps - 1 - lead) * strides
    surplus = np.array(state.shape_of(pixels)[1:]) - starts - wanted
    if not (starts.any() or surplus.any()):
        return identity(state, replace(node, inputs=(pixels,)))
    ends, axes = np.where(surplus, -surplus, 2**62), np.arange(2, weights.ndim)
    state.borders.add(node.outputs[0])
    cut = state.inner_node(node, "Slice", pixels, starts, ends, axes)
    return slice_(state, replace(cut, outputs=node.outputs))


def _border_and_size(state: Reading, node: Node, full: Array, same: Array) -> tuple[Array, Array]:
    """What is cut off before each side of the `full` result, and the size that is left. TFLite
    gives the whole shape of its output, channels last, as a fourth input."""
    get, sides = node.attributes.get, len(full)
    auto_pad, extra = get("auto_pad") or "NOTSET", np.array(get("output_padding", 0))
    pads = np.reshape(get("pads", [0] * 2 * sides), (2, sides)) * (auto_pad == "NOTSET")
    before, wanted = pads[0], full + extra - pads.sum(axis=0)
    if state.has_input(node, 3):
        wanted = state.constant(node, 3)[1:-1].astype(np.int64)
        before = np.maximum(full - wanted, 0) // 2
    elif get("output_shape") or auto_pad.startswith("SAME"):
        wanted = np.array(get("output_shape", same))[-sides:]
        total = np.maximum(full + extra - wanted, 0)
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        wanted = wanted if get("output_shape") else np.minimum(wanted, full + extra)
    if (before < 0).any() or (wanted < 1).any():
        raise UnsupportedError("its pads are negative, or leave nothing. Use smaller ones.")
    return before, wanted


def _by_phase(weights: Constant, groups: int, strides: Array, dilations: Array) -> Constant:
    """A Conv's weights, whose output channels go by group, phase and channel."""

    def rearranged(x: Array, is_scale: bool = False) -> Array:
        x = x.reshape(groups, -1, *x.shape[1:])
        for side, (stride, dilation) in enumerate(zip(strides, dilations, strict=True)):
            axis, size = 3 + 2 * side, x.shape[3 + 2 * side]
            count = -(-((size - 1) * dilation + 1) // stride)
            places = np.arange(count * stride).reshape(count, stride)[::-1]
            is_tap = (places % dilation == 0) & (places // dilation < size)
            x = x.take(places // dilation, axis, mode="clip")
            x = x * (is_tap | is_scale).reshape(count, stride, *[1] * (x.ndim - axis - 2))
        phases, window = range(4, x.ndim, 2), range(3, x.ndim, 2)
        x = x.transpose(0, *phases, 2, 1, *window)
        return x.reshape(-1, *x.shape[-1 - len(strides) :])

    if isinstance(weights, QuantizedConstant):
        return QuantizedConstant(rearranged(weights.integers), rearranged(weights.scale, True))
    return rearranged(weights)


def _into_pixels(state: Reading, node: Node, sums: str, groups: int, strides: list[int]) -> str:
    """A DepthToSpace where one does it, as that also suits other input sizes."""
    if max(strides) == 1:
        return sums
    if groups == 1 and strides == strides[:1] * 2:
        inner = state.inner_node(node, "DepthToSpace", sums, blocksize=strides[0])
        return state.read_inner(shuffle, inner)
    sizes, count = state.shape_of(sums)[1:], len(strides)
    pairs = [axis for side in range(count) for axis in (3 + count + side, 2 + side)]
    apart = state.inner_node(node, "Reshape", sums, np.array([0, groups, *strides, -1, *sizes]))
    order = [0, 1, 2 + count, *pairs]
    mixed = state.inner_node(node, "Transpose", state.read_inner(reshape, apart), perm=order)
    joined = np.array([0, -1, *np.multiply(sizes, strides)])
    last = state.inner_node(node, "Reshape", state.read_inner(transpose, mixed), joined)
    return state.read_inner(reshape, last)
