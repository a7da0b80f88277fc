"""Gives each layer its precision: the one asked for, or a wider one with the reason."""

import difflib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgeq.csource import FORMAT
from edgeq.errors import EdgeqError
from edgeq.lower.requantize import INT32_MAX
from edgeq.ops import Linear, Stepped
from edgeq.ops.precision import FP16, FP32, INT8, Precision, parse_precision
from edgeq.quantizer.net import Net
from edgeq.quantizer.roles import keeps_codes

Overrides = Mapping[str, str] | Mapping[int, str] | Mapping[str | int, str]
Pins = Mapping[str, tuple[Precision, str | None]]
"""The precision of a layer and the reason to report, by the layer's name."""


def pins_for(net: Net, overrides: Overrides) -> Pins:
    """A layer is given by its number from 1, its name, or the longer name in its source file."""
    names = [layer.name for layer in net.layers]
    numbers = {str(number): name for number, name in enumerate(names, 1)}
    known = numbers | dict(net.aliases) | {name: name for name in names}
    for key in map(str, overrides):
        if key not in known:
            close = difflib.get_close_matches(key, names, 3) or names[:3]
            raise EdgeqError(
                f"The model has no convolution or dense layer {key!r}. Give a number from 1 to "
                f"{len(names)}, or a name such as {', '.join(map(repr, close))}."
            )
    return {known[str(key)]: (parse_precision(text), None) for key, text in overrides.items()}


def feeders(net: Net) -> dict[str, set[str]]:
    """For each layer, the layers whose outputs reach it with no other layer between."""
    behind: dict[str, set[str]] = {net.input: set()}
    found = {}
    for op in net.ops:
        behind[op.output] = set().union(*(behind[name] for name in op.inputs))
        if isinstance(op, Linear):
            found[op.name], behind[op.output] = behind[op.output], {op.name}
    return found


def with_precisions(net: Net, mode: Precision, pins: Pins) -> Net:
    fed_by = feeders(net)
    inner = set().union(*fed_by.values())
    layers: dict[str, Linear] = {}
    for layer in net.layers:
        if layer.scale is not None and layer.name not in pins and not mode.is_float:
            precision = replace(layer.precision, input_bits=_given_bits(net, layer.inputs[0]))
            layers[layer.name] = replace(layer, precision=precision, reason="it was trained so")
            continue
        precision, reason = pins.get(layer.name) or _by_place(
            layer, mode, [layers[name] for name in fed_by[layer.name]], layer.name not in inner
        )
        while problem := _without_kernel(layer, precision):
            precision, reason = problem
        layers[layer.name] = replace(layer, precision=precision, reason=reason, scale=None)
    return net.with_ops(layers[op.name] if isinstance(op, Linear) else op for op in net.ops)


def _given_bits(net: Net, name: str) -> int:
    """The bits of the source's own quantizer that a tensor comes from, or else 8."""
    for op in reversed(net.ops):
        if op.output == name and isinstance(op, Stepped):
            return min(max((op.quantizer.high - op.quantizer.low).bit_length(), 2), 8)
        if op.output == name and keeps_codes(op):
            name = op.inputs[0]
    return 8


def _by_place(
    layer: Linear, mode: Precision, before: list[Linear], is_last: bool
) -> tuple[Precision, str | None]:
    if not mode.is_narrow:
        return mode, None
    if not before:
        return INT8, "it reads the model's input, which needs 8 bits"
    if is_last:
        is_fed_narrow = any(other.precision.is_narrow for other in before)
        precision = Precision(8, mode.input_bits) if is_fed_narrow else INT8
        return precision, None if precision == mode else "it gives the output, which needs 8 bits"
    if layer.groups > 1 and mode.weight_bits <= 2 and not _is_packed_depthwise(layer, mode):
        return INT8, f"there is no fast {mode} kernel for groups of its shape"
    if layer.has_gaps and mode.weight_bits == 1:
        return replace(mode, weight_bits=2), "its transposed kernel has gaps, which need a zero"
    return mode, None


def _is_packed_depthwise(layer: Linear, precision: Precision) -> bool:
    """Whether the one kernel for narrow groups takes it. See edgeq/plan/kernels/depthwise.py."""
    assert layer.sweep is not None
    taps = layer.sweep.window.height * layer.sweep.window.width
    is_depthwise = layer.weights.shape[1:] == (1, taps)
    return is_depthwise and precision == Precision(1, 2) and taps <= FORMAT["MAX_PACKED_TAPS"]


def _without_kernel(layer: Linear, precision: Precision) -> tuple[Precision, str] | None:
    if precision == FP16 and np.abs(layer.weights).max() > np.finfo(np.float16).max:
        return FP32, "its weights are beyond the range of float16"
    largest_product = ((1 << precision.weight_bits) - 1) * ((1 << precision.input_bits) - 1)
    if not precision.is_float and layer.fan_in * largest_product >= INT32_MAX:
        return FP16, "its sums could pass the integer kernels' 32 bits"
    return None
