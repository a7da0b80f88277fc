"""Variables, which last from one run to the next."""

from dataclasses import replace

import numpy as np

from edgeq.lower.context import Lowering
from edgeq.lower.forms import in_floats
from edgeq.lower.movement import aligned
from edgeq.lower.quantizing import codes_of
from edgeq.lower.values import Activation
from edgeq.network import Gather, Recall, Rounding, Store, Tensor
from edgeq.ops import AssignVariable, Chain, ReadVariable
from edgeq.ops.budget import map_shape
from edgeq.ops.quantizers import Quantizer


def lower_read(state: Lowering, op: ReadVariable) -> Activation:
    """The variable's last axis is its channels."""
    shape = map_shape((op.shape[-1], *op.shape[:-1]))
    tensor = Tensor.floats(shape) if op.lowest is None else Tensor(shape, 0, 255, is_codes=True)
    initial = op.initial.astype(np.float32).reshape(shape) - (op.lowest or 0)
    state.emit(Recall(op.name, (), tensor, op.variable, initial))
    index = np.arange(tensor.size).reshape(op.shape)
    return Activation.of(tensor, Chain().then("add", op.lowest or 0), index)


def lower_assign(state: Lowering, op: AssignVariable) -> Activation:
    value, old = (state.activation(op.name, name) for name in op.inputs)
    value, lowest = aligned(state, op.name, value, old), op.read.lowest
    if lowest is None:
        ((tensor, _),) = in_floats(state, op.name, value).terms
    else:
        whole = Quantizer(np.ones(()), np.zeros(()), lowest, lowest + 255, Rounding.HALF_EVEN)
        tensor = codes_of(state, op.name, value, whole.spread_by(value.spread))
    stored = replace(old.terms[0][0])
    state.emit(
        Store(op.name, (apart_from_state(state, op.name, tensor),), stored, op.read.variable)
    )
    return old


def apart_from_state(state: Lowering, name: str, tensor: Tensor) -> Tensor:
    """The tensor, or a copy if it is a variable's, which the run may write over."""
    if not isinstance(state.made.get(tensor), Recall):
        return tensor
    index = np.arange(tensor.size).reshape(tensor.shape)
    return state.emit(Gather(name, (tensor,), replace(tensor), index, np.zeros(tensor.channels)))
