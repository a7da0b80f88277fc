"""The fixed-point estimate by which the add kernel spares the affine op.

runtime_c/kernels/add.h has the method. In units of the estimate's last bit, its bias is up to 1 too
low, each product up to 3 too low, and each multiplier's rounding and the guard together move it by
up to 1 either way. So with the margin of 8 added, it is too high by less than 9.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeq.csource import FORMAT
from edgeq.network import Affine, Layer, Rounding, Tensor

_FRACTION_BITS, _MARGIN = FORMAT["FRACTION_BITS"], FORMAT["ESTIMATE_MARGIN"]
_ONE = 2**_FRACTION_BITS
_CODE_LIFTS = {2: FORMAT["PACKED_LIFT"], 8: FORMAT["BYTE_LIFT"]}
_NEAREST = (Rounding.HALF_EVEN, Rounding.HALF_UP, Rounding.HALF_DOWN)
_COARSE = 256
"""Results that are all multiples of one over this would often be whole, and so in doubt."""
_PROBES = 512


@dataclass(frozen=True)
class Estimate:
    lifts: tuple[int, ...]
    terms: NDArray[np.int64]
    """(channel, 3): an eq_estimate for each"""
    low: int
    high: int

    def doubtful_share(self, layer: Affine) -> float:
        """How often it is in doubt, over evenly spread inputs. Gains such as 1/2 make many ties."""
        random, terms = np.random.default_rng(0), np.resize(self.terms, (_PROBES, 3))
        values = terms[:, 0]
        for column, (tensor, lift) in enumerate(zip(layer.inputs, self.lifts, strict=True), 1):
            lifted = random.integers(tensor.low, tensor.high + 1, _PROBES) << lift
            values = values + (terms[:, column] * lifted >> 32)
        return float((values % _ONE < 2 * _MARGIN).mean())


def is_uniform(layer: Affine) -> bool:
    """Whether it adds bytes to bytes, in the same way for all channels."""
    records = np.column_stack([layer.multipliers, layer.bias, layer.shift, layer.guard])
    are_bytes = all(tensor.bits == 8 for tensor in (*layer.inputs, layer.output))
    return are_bytes and bool((records == records[0]).all())


def _peak(tensor: Tensor) -> int:
    return max(-tensor.low, tensor.high, 1)


def _lift(tensor: Tensor) -> int:
    """The shift that brings a tensor's integers close to 31 bits."""
    return _CODE_LIFTS[tensor.bits] if tensor.is_codes else 31 - _peak(tensor).bit_length()


def estimate_of(layer: Layer) -> Estimate | None:
    """Returns None unless the layer is an affine op that the add kernel can carry out."""
    if not (isinstance(layer, Affine) and len(layer.inputs) == 2 and layer.output.is_codes):
        return None
    lifts = tuple(map(_lift, layer.inputs))
    gains = np.ldexp(layer.multipliers, np.array(layer.input_shifts) - layer.shift[:, None])
    bias = np.ldexp(layer.bias, -layer.shift) + layer.offset
    if layer.rounding in _NEAREST:
        bias += 0.5
    elif layer.rounding is not Rounding.FLOOR:
        return None
    else:
        is_coarse = ~(gains * _COARSE % 1).any(axis=1) & _is_coarse(layer.bias, layer.shift)
        bias += is_coarse / (2 * _COARSE)
    multipliers = np.rint(np.ldexp(gains, 32 + _FRACTION_BITS - np.array(lifts)))
    reach = np.abs(gains) @ [_peak(tensor) for tensor in layer.inputs] + np.abs(bias) + 1
    is_exact = (
        min(lifts) >= 0
        and (reach * _ONE < 2**31).all()
        and (np.abs(multipliers) < 2**31).all()
        and (layer.guard <= np.maximum(layer.shift - _FRACTION_BITS, 0)).all()
        and np.ptp(layer.low) == np.ptp(layer.high) == 0
    )
    if not is_exact:
        return None
    terms = np.column_stack([np.floor(bias * _ONE) + _MARGIN, multipliers]).astype(np.int64)
    low, high = (int(ends[0]) + layer.offset for ends in (layer.low, layer.high))
    return Estimate(lifts, terms, low, high)


def _is_coarse(bias: NDArray[np.int64], shift: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.asarray(bias % np.maximum((1 << shift) // _COARSE, 1) == 0)
