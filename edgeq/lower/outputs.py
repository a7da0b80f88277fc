"""The Network's outputs, and the ops that follow them on the host: Softmax, ArgMax and TopK."""

from dataclasses import replace

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.forms import in_floats, with_one_scale
from edgeq.lower.movement import channels_first_of
from edgeq.lower.values import Activation, Tail
from edgeq.network import FloatSoftmax, Tensor
from edgeq.ops import Chain, Elementwise, InnerSoftmax, Rank, Softmax


def tail_of(state: Lowering, reader: str, name: str) -> Tail:
    """The tensor `name` as an output with one scale and offset. A curve after integers goes to
    the host. Any layer that this takes is named after the `reader`."""
    if isinstance(known := state.tails.get((reader, name)) or state.values.get(name), Tail):
        return known
    state.tails[reader, name] = _new_tail(state, reader, name)
    return state.tails[reader, name]


def _new_tail(state: Lowering, reader: str, name: str) -> Tail:
    value = state.activation(reader, name)
    if value.is_float or state.graph.preserves_type:
        return Tail(in_floats(state, reader, value))
    straight, rest = value.chain.at_first_curve()
    channels = value.shape[2]
    value, line = replace(value, chain=straight), straight.line(channels)
    is_uniform = (line.gain == line.gain[0]).all() and (line.offset == line.offset[0]).all()
    if len(value.terms) > 1 or line.is_clamped or not is_uniform or not 0 < line.gain[0] < np.inf:
        value = with_one_scale(state, reader, value)
    if not rest.functions:
        return Tail(value)
    curve = rest.select(value.index % channels)
    return Tail(value).then(Elementwise(reader, (name,), name, value.index.shape, curve))


def lower_softmax(state: Lowering, op: Softmax) -> Tail:
    return tail_of(state, op.name, op.inputs[0]).then(op)


def lower_inner_softmax(state: Lowering, op: InnerSoftmax) -> Activation:
    """The kernel works along the channels, so the op's axes become those."""
    value, axes = state.activation(op.name, op.inputs[0]), [axis - 1 for axis in op.axes]
    turned = np.moveaxis(value.index, axes, range(len(axes)))
    index = turned.reshape(-1, *turned.shape[len(axes) :])
    value = channels_first_of(state, op.name, replace(value, index=index))
    ((source, _),) = in_floats(state, op.name, value).terms
    output = state.emit(FloatSoftmax(op.name, (source,), Tensor.floats(source.shape)))
    index = np.moveaxis(value.index.reshape(turned.shape), range(len(axes)), axes)
    return Activation.of(output, Chain(), index)


def lower_rank(state: Lowering, op: Rank) -> Tail:
    tail = tail_of(state, op.name, op.inputs[0]).then(op)
    return replace(tail, meaning="classes" if op.is_largest and not op.is_values else "other")
