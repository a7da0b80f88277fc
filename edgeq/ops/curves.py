"""The smooth activation functions, in the precision of their argument, and where each turns."""

import math
from collections.abc import Callable

import numpy as np

from edgeq.network import Curve
from edgeq.ops.grids import Floats

_ERF_FACTORS = 1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0


def sigmoid(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-x)))


def _softplus(x: Floats) -> Floats:
    return np.asarray(np.logaddexp(x, 0))


def _erf(x: Floats) -> Floats:
    """NumPy has none. This is formula 7.1.26 of Abramowitz and Stegun, within float32's error."""
    series = np.polyval(np.array(_ERF_FACTORS, x.dtype), 1 / (1 + 0.3275911 * np.abs(x)))
    return np.asarray(np.sign(x) * (1 - series * np.exp(-x * x)))


CURVES: dict[Curve, tuple[Callable[[Floats], Floats], tuple[float, ...]]] = {
    "hard_swish": (lambda x: x * np.clip(x / 6 + 0.5, 0, 1), (-1.5,)),
    "silu": (lambda x: x * sigmoid(x), (-1.2784645428,)),
    "gelu": (lambda x: x * (1 + _erf(x * math.sqrt(0.5))) / 2, (-0.7517915247,)),
    "gelu_tanh": (
        lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
        (-0.7524614221,),
    ),
    "mish": (lambda x: x * np.tanh(_softplus(x)), (-1.1924312145,)),
    "elu": (lambda x: np.where(x < 0, np.expm1(x), x), ()),
    "softplus": (_softplus, ()),
    "erf": (_erf, ()),
    "exp": (np.exp, ()),
    "square": (np.square, (0.0,)),
}
