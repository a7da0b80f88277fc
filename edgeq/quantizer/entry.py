"""The model's input: where its quantizer goes, and the grid that raw data already has."""

import numpy as np

from edgeq.lower import InputCoding
from edgeq.ops import Chain, Elementwise, Features, Rearrange, moves
from edgeq.ops.grids import Grid, Scheme
from edgeq.preprocessing import Preprocessing
from edgeq.quantizer.net import Net


def _source(net: Net) -> str:
    """The input, or the features that a front end makes of it."""
    return next((op.output for op in net.ops if isinstance(op, Features)), net.input)


def _own_scaling(net: Net) -> list[Elementwise]:
    """What the model applies to its input before it branches or reaches a layer."""
    readers, found, tensor = net.reader_counts(), [], _source(net)
    for op in net.ops:
        if op.inputs == (tensor,) and readers[tensor] == 1:
            if isinstance(op, Elementwise):
                found.append(op)
            elif not (isinstance(op, Rearrange) and isinstance(op.move, moves.View)):
                break
            tensor = op.output
    return found


def entry_tensor(net: Net) -> str:
    """The tensor that the input's quantizer reads."""
    return [_source(net), *(op.output for op in _own_scaling(net))][-1]


def raw_grid(net: Net, scaling: Preprocessing | None, wide: Scheme) -> Grid | None:
    """The grid on which each raw value is its own code, so that nothing is lost and a board needs
    no table. There is none if the channels are scaled differently, or the data is too wide."""
    if scaling is None or scaling.raw_type is None or _source(net) != net.input:
        return None
    kind = np.dtype(scaling.raw_type)
    chain = Chain().then("add", -np.array(scaling.mean)).then("div", np.array(scaling.std))
    for op in _own_scaling(net):
        chain += op.chain
    is_one_line = chain.is_affine and not any(np.ptp(x) for _, x in chain.functions)
    if kind.kind == "f" or 8 * kind.itemsize > wide.bits or not is_one_line:
        return None
    line = chain.with_operands(lambda x: x.ravel()[:1]).line(1)
    scheme, scale = Scheme(8 * kind.itemsize, is_signed=kind.kind == "i"), float(line.gain[0])
    if scale <= 0 or not scheme.low <= (zero := float(-line.offset[0] / scale)) <= scheme.high:
        return None
    # Padding needs a code for zero. A mean between two codes is moved, by under half the scale.
    moved = zero - round(zero)
    return Grid(scheme, scale, round(zero), moved * scale if abs(moved) > 0.25 else 0.0)


def byte_grid(coding: InputCoding) -> Grid | None:
    """The input integers of a quantized model, where one 8-bit grid gives them."""
    if coding.quantizer is None or not coding.chain.is_affine:
        return None
    scheme, (lows, highs) = Scheme(8, is_signed=coding.quantizer.low < 0), coding.span()
    is_bytes = (coding.quantizer.low, coding.quantizer.high) == (scheme.low, scheme.high)
    low, scale = float(lows.min()), float(highs.max() - lows.min()) / scheme.levels
    if not is_bytes or np.ptp(lows) or np.ptp(highs) or scale <= 0:
        return None
    zero = scheme.low - low / scale
    is_code = abs(zero - round(zero)) < 1e-3 and scheme.low <= round(zero) <= scheme.high
    return Grid(scheme, scale, round(zero)) if is_code else None
