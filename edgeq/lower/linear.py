"""Convolutions and dense layers."""

from dataclasses import replace

import numpy as np

from edgeq.lower.constants import MOST_PLAIN_STEPS, common_units
from edgeq.lower.context import Lowering
from edgeq.lower.elementwise import then
from edgeq.lower.movement import channels_first_of
from edgeq.lower.sums import Filter, weighted_sums
from edgeq.lower.values import Activation, channels_first
from edgeq.network import Values, Window
from edgeq.ops import Linear
from edgeq.ops.grids import Floats


def lower_linear(state: Lowering, op: Linear) -> Activation:
    value, (rows, scale) = state.activation(op.name, op.inputs[0]), _weights(op)
    if op.sweep is None:
        sums = weighted_sums(state, op.name, *_dense(state, op.name, value, rows, scale))
        index = np.arange(sums.index.size).reshape(op.shape)
    else:
        value, window = channels_first_of(state, op.name, value), op.sweep.window
        weights = rows.reshape(len(rows), window.height, window.width, -1)
        sums = weighted_sums(state, op.name, value, Filter(weights, scale, window, op.sweep.size))
        index = channels_first(sums.shape, len(op.shape))
    return then(replace(sums, index=index), "add", op.along_channels(op.bias))


def _weights(op: Linear) -> tuple[Values, Floats]:
    """A row of weights for each output channel, and each channel's scale.

    Plain constants count as quantized where they are whole numbers, as FINN's are, or a few
    multiples of one unit for each channel, as Larq's are.
    """
    real = op.weights.reshape(-1, op.fan_in)
    if op.scale is not None:
        unit = op.scale.astype(np.float32)[:, None]
        return np.where(unit == 0, 1, np.rint(real / unit)).astype(np.int16), op.scale
    sizes = np.abs(real).astype(np.float64)
    if (sizes == sizes[:, :1]).all():
        return np.where(real < 0, -1, 1).astype(np.int16), sizes[:, 0]
    is_whole = not (sizes % 1).any() and sizes.max() <= 128
    if not is_whole and (units := common_units(real, MOST_PLAIN_STEPS)) is not None:
        return np.rint(real / units[:, None]).astype(np.int16), units
    return real.astype(np.int16 if is_whole else np.float32), np.ones(len(real))


def _dense(
    state: Lowering, name: str, value: Activation, rows: Values, scale: Floats
) -> tuple[Activation, Filter]:
    """A dense layer's window is its whole input. Over the last of several axes, it is 1 x 1."""
    *others, inputs = value.index.shape
    if inputs == value.index.size:
        weights = rows[:, np.argsort(value.index.ravel())].reshape(len(rows), *value.shape)
        return value, Filter(weights, scale, Window(*value.shape[:2]), (1, 1))
    pixels = np.moveaxis(value.index, -1, 0).reshape(inputs, -1, others[-1])
    value = channels_first_of(state, name, replace(value, index=pixels))
    return value, Filter(rows[:, None, None], scale, Window(1, 1), value.shape[:2])
