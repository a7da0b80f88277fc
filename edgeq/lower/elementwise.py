"""Element-wise functions and sums of branches. Neither makes a layer: they wait for a reader."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.forms import added
from edgeq.lower.movement import channels_first_of, moved
from edgeq.lower.requantize import real_range
from edgeq.lower.values import Activation, Dynamic, Tail, Value
from edgeq.ops import Elementwise, Sum
from edgeq.ops.chain import Function, Kind
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Index
from edgeq.ops.problems import PerPixelError, UnsupportedError

D = TypeVar("D", bound=Dynamic)


def then(value: D, kind: Kind, operand: Floats | float) -> D:
    """The value after one more function, whose operand broadcasts against the source tensor."""
    if kind == "div" and not np.all(operand):
        raise UnsupportedError("it divides by zero. Train and export the model again.")
    return replace(value, chain=value.chain.then(kind, value.spread(np.asarray(operand))))


def ready_for(state: Lowering, name: str, value: D, constants: Sequence[Floats]) -> D | Activation:
    """The value, laid out anew if a constant runs along an axis that is not its channels, as
    after a flatten or a shuffle."""
    for constant in constants:
        try:
            value.spread(constant)
        except PerPixelError:
            assert isinstance(value, Activation)
            axis = int(np.argmax(constant.shape)) - constant.ndim
            turned: Activation = replace(value, index=np.moveaxis(value.index, axis, 0))
            turned = channels_first_of(state, name, turned)
            return replace(turned, index=np.moveaxis(turned.index, 0, axis))
    return value


def lower_elementwise(state: Lowering, op: Elementwise) -> Value:
    value = state.value(op)
    if isinstance(value, Tail):
        return value.then(op)
    value = ready_for(state, op.name, value, [operand for _, operand in op.chain.functions])
    for function in op.chain.functions:
        if not _is_idle_clamp(value, function):
            value = then(value, *function)
    return value


def _is_idle_clamp(value: Dynamic, function: Function) -> bool:
    """Whether it never takes effect, like a Relu of unsigned codes. Leaving it out keeps the
    chain linear."""
    if function.kind not in ("max", "min") or not isinstance(value, Activation) or value.is_float:
        return False
    (low, high), bounds = real_range(value), value.spread(function.operand)
    return bool((low >= bounds if function.kind == "max" else high <= bounds).all())


def _aligned(state: Lowering, name: str, value: Activation, like: Activation) -> Activation:
    """The value, broadcast to the shape of `like` and in its layout."""
    if value.shape == like.shape and np.array_equal(value.index, like.index):
        return value
    order = np.argsort(like.index.ravel())

    def move(indices: list[Index]) -> Index:
        stored = np.broadcast_to(indices[0], like.index.shape).ravel()[order]
        return stored.reshape(like.shape).transpose(2, 0, 1)

    return replace(moved(state, name, [value], move, is_channels_first=True), index=like.index)


def lower_sum(state: Lowering, op: Sum) -> Activation:
    values = [state.activation(op.name, name) for name in op.inputs]
    if op.subtracts:
        values[1] = then(values[1], "mul", -1)
    total, *others = sorted(values, key=lambda value: -value.index.size)
    for value in others:
        total = added(state, op.name, total, _aligned(state, op.name, value, total))
    return total
