"""The reference for layers in float32. Every operation rounds to float32, in a stated order."""

from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from edgeq.network import FloatFunction, FloatMap, Values

Floats = NDArray[np.float32]
_F = np.float32


def float_order(values: Values) -> NDArray[np.int32]:
    """Integers that sort as the floats do. Applied to those, it gives the floats' bits back."""
    bits = values.view(np.int32)
    return np.where(bits < 0, bits ^ 0x7FFF_FFFF, bits)


def _sigmoid(x: Floats) -> Floats:
    """e^-x is 2^n times six terms of the series for the rest. It is within 2e-7 of the truth."""
    power = np.clip(x, _F(-64), _F(64)) * _F(-1.44269504)
    whole = np.floor(power + _F(0.5))
    rest = (power - whole) * _F(0.693147181)
    series = np.ones_like(x)
    for term in range(6, 0, -1):
        series = series * rest / _F(term) + _F(1)
    return np.asarray(_F(1) / (_F(1) + np.ldexp(series, whole.astype(np.int32))))


def _function(kind: FloatFunction, x: Floats, operand: Floats) -> Floats:
    match kind:
        case "add":
            return x + operand
        case "mul":
            return x * operand
        case "div":
            return x / operand
        case "max":
            return np.maximum(x, operand)
        case "min":
            return np.minimum(x, operand)
        case "leaky":
            return np.where(x < 0, x * operand, x)
        case "sigmoid":
            return np.where(operand, _sigmoid(x), x)
        case "tanh":
            return np.where(operand, _F(2) * _sigmoid(_F(2) * x) - _F(1), x)
        case _:
            assert_never(kind)


def float_map(layer: FloatMap, inputs: list[Values]) -> Values:
    x = np.zeros(layer.output.shape, _F)
    with np.errstate(all="ignore"):
        for gain, values in zip(layer.gains.T, inputs, strict=True):
            x += gain * values.astype(_F)
        for kind, operand in zip(layer.kinds, layer.operands.T, strict=True):
            x = _function(kind, x, operand)
        if layer.output.is_float:
            return x + _F(0)
        return np.floor(np.clip(x, -(2**30), 2**30)).astype(np.int32)
