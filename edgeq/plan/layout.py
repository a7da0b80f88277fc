"""How a tensor lies in the arena. The layouts are those of eq_params.h."""

import numpy as np

from edgeq.csource import FORMAT
from edgeq.network import Tensor, Values

QWORD_CODES = FORMAT["QWORD_CODES"]


def ceil_div(count: int, unit: int) -> int:
    return -(-count // unit)


def round_up(count: int, unit: int) -> int:
    return ceil_div(count, unit) * unit


def layout_of(tensor: Tensor) -> str:
    return {2: "PACKED", 8: "BYTES", 32: "FLOATS" if tensor.is_float else "WORDS"}[tensor.bits]


def qwords(tensor: Tensor) -> int:
    """The tensor's size in 32-bit words."""
    return ceil_div(tensor.size * tensor.bits, 32)


def pack(tensor: Tensor, values: Values) -> bytes:
    """The tensor's words in the arena, for its values as (y, x, channel)."""
    stored = values.astype(tensor.dtype).ravel()
    if tensor.bits == 2:
        fours = np.pad(stored, (0, -stored.size % 4)).reshape(-1, 4)
        stored = (fours << np.arange(0, 8, 2)).sum(axis=1).astype(np.uint8)
    return stored.tobytes().ljust(4 * qwords(tensor), b"\0")


def unpack(tensor: Tensor, stored: bytes) -> Values:
    """The values, as (y, x, channel), of a tensor's bytes in the arena."""
    values: Values = np.frombuffer(stored, tensor.dtype)
    if tensor.bits == 2:
        values = (values[:, None] >> np.arange(0, 8, 2) & 3).ravel()
    return values[: tensor.size].reshape(tensor.shape)
