"""Post-training quantization: one op at a time, each fed what the quantized ops before it give."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.ops import FakeQuant, Linear, Op
from edgeq.ops.grids import Grid, Range, Scheme
from edgeq.ops.precision import Precision
from edgeq.quantizer.choice import Pins, with_precisions
from edgeq.quantizer.net import Net
from edgeq.quantizer.placement import with_quantizers
from edgeq.quantizer.ranges import RangeRule
from edgeq.quantizer.spool import Spool
from edgeq.quantizer.weights import compensated, matched, rounded, with_integers

STATIC_BOUND = 15.0
Progress = Callable[[str, int, int], None]
"""Is told the stage, how much of it is done, and how much there is in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The default Progress."""


@dataclass(frozen=True)
class Recipe:
    mode: Precision
    pins: Pins
    scheme: Scheme
    rule: RangeRule
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """Of the float tensors whose range is given, and so not chosen by the rule."""
    input_grid: Grid | None = None
    """Where the raw data has one."""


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
    exact, actual = {net.input: samples}, {net.input: samples}
    readers, ops, follows_narrow = net.reader_counts(), [], False
    for number, op in enumerate(net.ops):
        progress("Calibrating", number, len(net.ops))
        exact_inputs, inputs = ([side[name] for name in op.inputs] for side in (exact, actual))
        target = exact_inputs[0] if isinstance(op, FakeQuant) else _applied(op, exact_inputs)
        if isinstance(op, FakeQuant):
            op = replace(op, grid=op.grid or rule.grid(inputs[0], op.scheme))
        if isinstance(op, Linear) and not op.precision.is_float:
            follows_narrow |= op.precision.is_narrow
            op = compensated(op, inputs[0], target) if follows_narrow else rounded(op)
            op, output = _rescaled(op, _applied(op, inputs), target)
        else:
            op = rounded(op) if isinstance(op, Linear) else op
            is_unchanged = inputs == exact_inputs and not isinstance(op, FakeQuant)
            output = target if is_unchanged else _applied(op, inputs)
        ops.append(op)
        exact[op.output], actual[op.output] = target, output
        readers.subtract(op.inputs)
        for name in {name for name in op.inputs if not readers[name]}:
            del exact[name], actual[name]
    progress("Calibrating", len(ops), len(ops))
    return net.with_ops(ops)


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
