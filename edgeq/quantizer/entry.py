"""The model's input: where its quantizer goes, and the grid that raw data already has."""

import numpy as np

from edgeq.ops import Chain, Elementwise, Rearrange, moves
from edgeq.ops.grids import Grid, Scheme
from edgeq.preprocessing import Preprocessing
from edgeq.quantizer.net import Net


def _own_scaling(net: Net) -> list[Elementwise]:
    """What the model applies to its input before it branches or reaches a layer."""
    readers, found, tensor = net.reader_counts(), [], net.input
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
    return [net.input, *(op.output for op in _own_scaling(net))][-1]


def raw_grid(net: Net, scaling: Preprocessing | None, wide: Scheme) -> Grid | None:
    """The grid on which each raw value is its own code, so that nothing is lost and a board needs
    no table. There is none if the channels are scaled differently, or the data is too wide."""
    if scaling is None or scaling.raw_type is None:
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
