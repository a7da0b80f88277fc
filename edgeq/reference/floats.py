"""The reference for layers in float32. Every operation rounds to float32, in a stated order."""

from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from edgeq.network import Curve, FloatFunction, FloatMap, Values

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


def _exp(x: Floats) -> Floats:
    x = np.clip(x, _F(-80), _F(88))
    whole = np.floor(x * _F(1.44269504) + _F(0.5))
    rest = x - whole * _F(0.693359375) + whole * _F(2.12194440e-4)
    series = np.ones_like(x)
    for term in range(7, 0, -1):
        series = np.asarray(series * rest / _F(term) + _F(1))
    return np.asarray(np.ldexp(series, whole.astype(np.int32)))


def _logistic(x: Floats) -> Floats:
    return _F(1) / (_F(1) + _exp(-np.clip(x, _F(-64), _F(64))))


def _softplus(x: Floats) -> Floats:
    small = _exp(-np.minimum(np.abs(x), _F(32)))
    ratio, series = small / (_F(2) + small), np.zeros_like(x)
    for term in range(13, 0, -2):
        series = series * ratio * ratio + _F(2) / _F(term)
    return np.asarray(np.maximum(x, _F(0)) + series * ratio)


def _erf(x: Floats) -> Floats:
    size = np.minimum(np.abs(x), _F(6))
    t, series = _F(1) / (_F(1) + _F(0.3275911) * size), np.zeros_like(x)
    for factor in 1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592:
        series = (series + _F(factor)) * t
    return np.where(np.signbit(x), _F(-1), _F(1)) * (_F(1) - series * _exp(-(size * size)))


def _curve(kind: Curve, x: Floats) -> Floats:
    """runtime_c/eq_curves.c explains the formulas."""
    match kind:
        case "hard_swish":
            return np.asarray(x * (np.clip(x, _F(-3), _F(3)) / _F(6) + _F(0.5)))
        case "silu":
            return x * _logistic(x)
        case "gelu":
            return x * (_F(0.5) + _F(0.5) * _erf(x * _F(0.707106781)))
        case "gelu_tanh":
            cubic: Floats = np.asarray(x + _F(0.044715) * x * x * x)
            return np.asarray(x * _logistic(_F(1.59576912) * cubic))
        case "mish":
            return x * (_F(2) * _logistic(_F(2) * _softplus(x)) - _F(1))
        case "elu":
            return np.where(x < 0, _exp(x) - _F(1), x)
        case "softplus":
            return _softplus(x)
        case "erf":
            return _erf(x)
        case "exp":
            return _exp(x)
        case "square":
            return x * x
        case _:
            assert_never(kind)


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
            return np.where(operand, _curve(kind, x), x)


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


def softmax(x: Floats) -> Floats:
    powers = _exp(x - x.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.cumsum(axis=-1)[..., -1:])
