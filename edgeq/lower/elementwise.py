"""Element-wise functions and sums of branches. Neither makes a layer: they wait for a reader."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from edgeq.lower.constants import constant
from edgeq.lower.context import Lowering
from edgeq.lower.forms import added
from edgeq.lower.movement import aligned, channels_first_of, without_repeats
from edgeq.lower.pairs import combined, unclamped
from edgeq.lower.requantize import real_range
from edgeq.lower.values import Activation, Dynamic, Tail, Value, in_storage_order
from edgeq.ops import Elementwise, Sum
from edgeq.ops.chain import Chain, Function, Kind
from edgeq.ops.grids import Floats
from edgeq.ops.problems import PerPixelError, UnsupportedError

D = TypeVar("D", bound=Dynamic)


def then(value: D, kind: Kind, operand: Floats | float) -> D:
    """The value after one more function, whose operand broadcasts against the source tensor."""
    if kind == "div" and not np.all(operand):
        raise UnsupportedError("it divides by zero. Train and export the model again.")
    return replace(value, chain=value.chain.then(kind, value.spread(np.asarray(operand))))


def _is_per_pixel(value: Dynamic, operand: Floats) -> bool:
    try:
        value.spread(operand)
    except PerPixelError:
        return True
    return False


def ready_for(state: Lowering, name: str, value: D, constants: Sequence[Floats]) -> D | Activation:
    """The value, laid out anew if a constant runs along an axis that is not its channels, as
    after a flatten or a shuffle."""
    for operand in constants:
        if _is_per_pixel(value, operand):
            assert isinstance(value, Activation)
            axis = int(np.argmax(operand.shape)) - operand.ndim
            turned: Activation = replace(value, index=np.moveaxis(value.index, axis, 0))
            turned = channels_first_of(state, name, turned)
            return replace(turned, index=np.moveaxis(turned.index, 0, axis))
    return value


def lower_elementwise(state: Lowering, op: Elementwise) -> Value:
    value = state.value(op)
    if isinstance(value, Tail):
        return value.then(op)
    if isinstance(value, Activation):
        return applied(state, op.name, value, op.chain)
    for function in op.chain.functions:
        value = then(value, *function)
    return value


def applied(state: Lowering, name: str, value: Activation, chain: Chain) -> Activation:
    """The value after functions whose operands broadcast against the source tensor."""
    for function in chain.functions:
        if function.runs_along_several_axes and _is_per_pixel(value, function.operand):
            value = _per_pixel(state, name, value, function)
            continue
        value = ready_for(state, name, value, [without_repeats(function.operand)])
        if not _is_idle_clamp(value, function):
            value = then(value, *function)
    return value


def _per_pixel(state: Lowering, name: str, value: Activation, function: Function) -> Activation:
    """A function whose operand has to be a tensor of its own."""
    kind, stored = function.kind, in_storage_order(value.index, function.operand)
    stored, is_float = stored.reshape(value.shape), value.is_float or value.chain.is_curved
    if kind == "div" and not stored.all():
        raise UnsupportedError("it divides by zero. Train and export the model again.")
    if kind != "add":
        stored = without_repeats(1 / stored if kind == "div" else stored)
    other = constant(state, name, stored, value.index, is_float)
    if kind == "add":
        return added(state, name, value, other)
    if kind in ("max", "min"):
        return combined(state, name, kind, value, other)
    if kind in ("mul", "div"):
        return combined(state, name, "product", value, other)
    assert kind == "leaky", "every other function has one operand for the whole tensor"
    above, below = (then(value, side, 0) for side in ("max", "min"))
    above = unclamped(state, name, above) or above
    return added(state, name, above, combined(state, name, "product", below, other))


def _is_idle_clamp(value: Activation, function: Function) -> bool:
    """Whether it never takes effect, like a Relu of unsigned codes. Leaving it out keeps the
    chain linear."""
    if function.kind not in ("max", "min") or value.is_float:
        return False
    (low, high), bounds = real_range(value), value.spread(function.operand)
    return bool((low >= bounds if function.kind == "max" else high <= bounds).all())


def lower_sum(state: Lowering, op: Sum) -> Activation:
    values = [state.activation(op.name, name) for name in op.inputs]
    if op.subtracts:
        values[1] = then(values[1], "mul", -1)
    total, *others = sorted(values, key=lambda value: -value.index.size)
    for value in others:
        total = added(state, op.name, total, aligned(state, op.name, value, total))
    return total
