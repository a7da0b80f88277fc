"""Post-training quantization: one op at a time, each fed what the quantized ops before it give."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

import numpy as np

from edgeq.errors import EdgeqError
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
    Rearrange,
    Reduce,
    Stepped,
    Sum,
)
from edgeq.ops.grids import Grid, Range, Scheme
from edgeq.ops.precision import Precision
from edgeq.quantizer.choice import Pins, with_precisions
from edgeq.quantizer.net import Net
from edgeq.quantizer.placement import with_quantizers
from edgeq.quantizer.ranges import RangeRule
from edgeq.quantizer.spool import ELEMENT_BYTES, Spool
from edgeq.quantizer.weights import compensated, matched, rounded, with_integers

STATIC_BOUND = 15.0
WORKING_BYTES = 2**31
"""The most that the tensors of a calibration take in the temporary folder, besides its samples."""
_GROWTH = 3
"""The tensors are computed afresh, for more samples, once this many times as many fit."""
Progress = Callable[[str, int, int], None]
"""A function that is told the stage, how much of it is done, and how much there is in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The default Progress."""


@dataclass(frozen=True)
class Recipe:
    mode: Precision
    pins: Pins
    scheme: Scheme
    rule: RangeRule
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """The ranges that are given for float tensors, and so not chosen by the rule."""
    input_grid: Grid | None = None
    """The grid of the raw data, where that has one."""


def calibrate(
    source: Net, recipe: Recipe, samples: Spool | None, progress: Progress = no_progress
) -> Net:
    """Without samples, the ranges are static and the weights are plainly rounded."""
    net = with_quantizers(with_precisions(source, recipe.mode, recipe.pins), recipe.scheme)
    ranges = dict(recipe.ranges)
    if samples is None:
        ranges = net.bounds(STATIC_BOUND) | ranges
    ops = []
    for op in net.ops:
        if isinstance(op, FakeQuant) and op.is_input and recipe.input_grid:
            op = replace(op, scheme=recipe.input_grid.scheme, grid=recipe.input_grid)
        elif isinstance(op, FakeQuant) and op.inputs[0] in ranges:
            op = replace(op, grid=op.scheme.grid(*ranges[op.inputs[0]]))
        ops.append(op)
    if samples is None:
        return net.with_ops(rounded(op) if isinstance(op, Linear) else op for op in ops)
    return _fitted(net.with_ops(ops), recipe.rule, samples, progress)


def _fitted(net: Net, rule: RangeRule, samples: Spool, progress: Progress) -> Net:
    """`exact` holds the float model's tensors that are still to be read, and `actual` the
    quantized model's."""
    exact: dict[str, Spool] = {}
    actual: dict[str, Spool] = {}
    ops: list[Op] = []
    floats = [replace(op, grid=None) if isinstance(op, FakeQuant) else op for op in net.ops]
    readers, follows_narrow, count = _readers(net), False, 0
    for op, allowed in zip(net.ops, _sample_counts(net, samples.samples), strict=True):
        progress("Calibrating", len(ops), len(net.ops))
        if allowed > count and allowed >= min(_GROWTH * count, samples.samples):
            count, live = allowed, list(exact) or [net.input]
            exact, actual = {}, {}  # frees their files first
            exact = _tensors(net, floats[: len(ops)], live, samples, count)
            actual = _tensors(net, ops, live, samples, count) if ops else dict(exact)
        if isinstance(op, Linear) and not op.precision.is_float:
            follows_narrow |= op.precision.is_narrow
        op, exact[op.output], actual[op.output] = _fit(op, exact, actual, rule, follows_narrow)
        ops.append(op)
        readers.subtract(op.inputs)
        for name in {name for name in (*op.inputs, op.output) if not readers[name]}:
            del exact[name], actual[name]
    progress("Calibrating", len(ops), len(ops))
    return net.with_ops(ops)


def _fit(
    op: Op, exact: dict[str, Spool], actual: dict[str, Spool], rule: RangeRule, compensates: bool
) -> tuple[Op, Spool, Spool]:
    """The fitted op, the float model's output there, and its own."""
    exact_inputs, inputs = ([side[name] for name in op.inputs] for side in (exact, actual))
    match op:
        case FakeQuant():
            op = replace(op, grid=op.grid or rule.grid(inputs[0], op.scheme))
            return op, exact_inputs[0], _applied(op, inputs)
        case Linear() if not op.precision.is_float and op.scale is None:
            target = _applied(op, exact_inputs)
            op = compensated(op, inputs[0], target) if compensates else rounded(op)
            op, output = _rescaled(op, _applied(op, inputs), target)
            return op, target, output
        case (
            Features()
            | Linear()
            | Elementwise()
            | Sum()
            | Combine()
            | Blend()
            | Rearrange()
            | Pooling()
            | Reduce()
            | InnerSoftmax()
            | Stepped()
        ):
            target = _applied(op, exact_inputs)
            op = rounded(op) if isinstance(op, Linear) else op
            return op, target, target if inputs == exact_inputs else _applied(op, inputs)
        case _:
            assert_never(op)


def _readers(net: Net) -> Counter[str]:
    return Counter(name for op in net.ops for name in op.inputs)


def _sample_counts(net: Net, most: int) -> list[int]:
    """For each op, the samples with which it and all later ones keep within WORKING_BYTES.

    Each tensor is held twice, and an op's output a third time while it is rescaled. An op over
    large maps gets fewer samples, but each of those has many pixels.
    """
    sizes = {name: math.prod(shape) for name, shape in net.shapes.items()}
    readers, live, counts = _readers(net), {net.input}, []
    for op in net.ops:
        elements = 2 * sum(sizes[name] for name in live) + 3 * sizes[op.output]
        counts.append(min(max(WORKING_BYTES // (ELEMENT_BYTES * elements), 1), most))
        readers.subtract(op.inputs)
        live = {name for name in (*live, op.output) if readers[name]}
    return list(itertools.accumulate(reversed(counts), min))[::-1]


def _tensors(
    net: Net, ops: Sequence[Op], names: list[str], samples: Spool, count: int
) -> dict[str, Spool]:
    """The tensors `names` for the first `count` samples, from the `ops` that lead to them."""
    if not ops and count == samples.samples:
        return {net.input: samples}
    spools = {name: Spool() for name in names}
    for batch in samples.first(count):
        values = {net.input: batch}
        for op in ops:
            with np.errstate(over="ignore", invalid="ignore"):
                values[op.output] = op.run(*(values[name] for name in op.inputs))
        for name, spool in spools.items():
            spool.append(values[name])
    return spools


def _applied(op: Op, inputs: list[Spool]) -> Spool:
    with np.errstate(over="ignore", invalid="ignore"):
        output = Spool(map(op.run, *inputs))
    if not np.isfinite([output.low, output.high]).all():
        raise EdgeqError(
            f"On these samples, {op.name!r} overflows float32. Scale the data as in training."
        )
    return output


def _rescaled(layer: Linear, outputs: Spool, targets: Spool) -> tuple[Linear, Spool]:
    assert layer.scale is not None
    gain, offset = matched(layer, outputs, targets)
    integers = np.rint(layer.weights / layer.scale.reshape(layer.groups, -1, 1))
    fitted = with_integers(layer, integers, layer.scale * gain, layer.bias * gain + offset)
    gain, offset = layer.along_channels(gain), layer.along_channels(offset)
    return fitted, Spool(y * gain + offset for y in outputs)
