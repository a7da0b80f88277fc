"""The input shapes that one plan serves, and how its tensors shrink with the input."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.network import Layer, Mean, Network, Pool, SumPool, Tensor, Window
from edgeq.plan.planner import Plan

_MOST_PROBES = 256


@dataclass(frozen=True)
class Side:
    """The sizes from `most` down to `least`, `stride` apart."""

    least: int
    most: int
    stride: int = 1

    def takes(self, size: int) -> bool:
        return size in range(self.most, self.least - 1, -self.stride)


@dataclass(frozen=True)
class Shrink:
    """How one side of a tensor shrinks with the input: an eq_shrink."""

    divisor: int
    phase: int

    def by(self, input_short: int) -> int:
        return (input_short + self.phase) // self.divisor if self.divisor else 0


@dataclass(frozen=True)
class Coverage:
    height: Side
    width: Side
    max_batch: int = 1
    shrinks: dict[Tensor, tuple[Shrink, Shrink]] = field(default_factory=dict)
    """The rules for each tensor's height and width. A single shape has none."""

    @classmethod
    def exact(cls, network: Network, max_batch: int = 1) -> "Coverage":
        height, width, _ = network.input.shape
        return cls(Side(height, height), Side(width, width), max_batch)

    def takes(self, network: Network) -> bool:
        return self.height.takes(network.input.shape[0]) and self.width.takes(
            network.input.shape[1]
        )


def _tensors(network: Network) -> list[Tensor]:
    return [network.input, *(layer.output for layer in network.layers)]


def _is_global(layer: Layer) -> bool:
    is_whole = isinstance(layer, Pool) and layer.window == Window(*layer.inputs[0].shape[:2])
    return is_whole or isinstance(layer, Mean)


def _essence(layer: Layer) -> list[Any]:
    """What the layer does, whatever the size of its map."""
    fields = {x.name: getattr(layer, x.name) for x in dataclasses.fields(layer)}
    output = dataclasses.asdict(layer.output) | {"shape": None}
    fields |= {"inputs": len(layer.inputs), "output": output}
    if _is_global(layer):
        fields["window"] = None
    if isinstance(layer, SumPool) and max(*layer.row_factors, *layer.column_factors) == 1:
        fields |= {"row_factors": None, "column_factors": None}
    values = [(x.shape, x.tobytes()) if isinstance(x, np.ndarray) else x for x in fields.values()]
    return [type(layer), *values]


def _first_difference(largest: Network, other: Network) -> str | None:
    """The name of a layer that does something else in `other`."""
    for ours, theirs in zip(largest.layers, other.layers, strict=False):
        if _essence(ours) != _essence(theirs):
            return ours.name
    is_same = len(largest.layers) == len(other.layers)
    is_same &= largest.output_offsets[:-1] == other.output_offsets[:-1]
    return None if is_same else largest.output_names[0]


def _divisors(network: Network, axis: int) -> dict[Tensor, int]:
    """The product of the strides that lead to each tensor. It is 0 behind a global pool."""
    divisors = {network.input: 1}
    for layer in network.layers:
        window = getattr(layer, "window", Window(1, 1))
        stride = 0 if _is_global(layer) else (window.stride_y, window.stride_x)[axis]
        divisors[layer.output] = divisors[layer.inputs[0]] * stride if layer.inputs else 0
    return divisors


def cover_range(
    largest: Network, least: Sequence[int], at: Callable[[int, int], Network]
) -> tuple[Coverage, str | None]:
    """How one plan serves the inputs from `largest` down to the `least` height and width.

    `at` lowers the model with so many rows and columns fewer. Whatever depends on a size repeats
    with the product of the strides, so one such period of sizes shows it all. If a layer changes
    within the period, as "same" padding with a stride does, the plan takes one size in each period,
    and the name of that layer is returned too.
    """
    sides, shrinks, uneven = [], [], None
    for axis, smallest in enumerate(least):
        most, divisors = largest.input.shape[axis], _divisors(largest, axis)
        period = math.lcm(*filter(None, divisors.values()))
        span = most - smallest
        if min(period, span) > _MOST_PROBES:
            raise EdgeqError(f"The model's strides multiply to {period}. Use --profile optimal.")
        shorts = sorted({*range(1, min(period, span) + 1), span - span % period, span} - {0})
        probes = {n: at(0, n) if axis else at(n, 0) for n in shorts}
        changed = {n: name for n in shorts if (name := _first_difference(largest, probes[n]))}
        stride = period if changed else 1
        if always := [name for n, name in changed.items() if n % period == 0 or span < period]:
            raise EdgeqError(
                f"The layer {always[0]!r} changes with the input's size, so one plan cannot cover "
                "a range of sizes. Use --profile optimal, with a --shape for each size."
            )
        uneven = uneven or next(iter(changed.values()), None)
        probes = {n: probe for n, probe in probes.items() if n % stride == 0}
        sides.append(Side(smallest + span % stride, most, stride))
        shrinks.append(_fitted_shrinks(largest, probes, divisors, axis))
    pairs = {tensor: (shrinks[0][tensor], shrinks[1][tensor]) for tensor in _tensors(largest)}
    return Coverage(sides[0], sides[1], shrinks=pairs), uneven


def _fitted_shrinks(
    largest: Network, probes: dict[int, Network], divisors: dict[Tensor, int], axis: int
) -> dict[Tensor, Shrink]:
    shrinks = {}
    for tensor, *smaller in zip(*map(_tensors, [largest, *probes.values()]), strict=True):
        seen = [tensor.shape[axis] - other.shape[axis] for other in smaller]
        rules = (Shrink(divisors[tensor], phase) for phase in range(max(divisors[tensor], 1)))
        if not (rule := next((x for x in rules if list(map(x.by, probes)) == seen), None)):
            raise EdgeqError(
                "The model's maps do not follow its strides from one input size to the next. Use "
                "--profile optimal, with a --shape for each size."
            )
        shrinks[tensor] = rule
    return shrinks


def plan_at(plan: Plan, network: Network) -> Plan:
    """A range's plan as the runtime carries it out for `network`, a smaller shape of its own."""
    if network is plan.network:
        return plan
    tensors = dict(zip(_tensors(plan.network), _tensors(network), strict=True))

    def moved(part: Any) -> Any:
        if not isinstance(part, Layer):
            return part
        inputs = tuple(tensors[tensor] for tensor in part.inputs)
        return replace(part, inputs=inputs, output=tensors[part.output])

    steps = []
    for step in plan.steps:
        parts = {name: moved(part) for name, part in vars(step.operation).items()}
        steps.append(replace(step, operation=replace(step.operation, **parts)))
    offsets = {tensors[tensor]: offset for tensor, offset in plan.offsets.items()}
    return replace(plan, network=network, steps=tuple(steps), offsets=offsets)
