"""How a tensor lies in the engine's main memory. Every packing is row, column, channel."""

import enum
from dataclasses import dataclass

import numpy as np

from edgeq.fpga.stages import Stage
from edgeq.hardware.fpga_chips import Engine
from edgeq.network import Shape, Tensor, Values
from edgeq.plan.layout import ceil_div, round_up

_CODE_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)


class Packing(enum.Enum):
    CODES = enum.auto()  # a code has 2 bits, and each pixel is whole words
    BYTES = enum.auto()
    SCORES = enum.auto()  # a score has a word


@dataclass(frozen=True)
class Storage:
    tensor: Tensor
    packing: Packing
    engine: Engine
    shape: Shape
    """The stored shape: the tensor's own, or that of one long pixel."""
    fill: int = 0
    """The code of the channels that only complete a word."""

    @property
    def depth(self) -> int:
        """The elements of a pixel."""
        return round_up(self.shape[2], self.engine.lanes if self.packing is Packing.CODES else 1)

    @property
    def bytes(self) -> int:
        bits = {Packing.CODES: 2, Packing.BYTES: 8, Packing.SCORES: 8 * self.engine.word_bytes}
        return self.shape[0] * self.shape[1] * self.depth * bits[self.packing] // 8

    @property
    def words(self) -> int:
        return ceil_div(self.bytes, self.engine.word_bytes)


def pack(storage: Storage, values: Values) -> bytes:
    if storage.packing is Packing.SCORES:
        return values.astype(f"<i{storage.engine.word_bytes}").tobytes()
    full = np.full((*storage.shape[:2], storage.depth), storage.fill, np.uint8)
    full[..., : storage.shape[2]] = values.reshape(storage.shape)
    if storage.packing is Packing.BYTES:
        return full.tobytes()
    return bytes((full.reshape(-1, 4) << _CODE_SHIFTS).sum(axis=1, dtype=np.uint8))


def unpack(storage: Storage, data: bytes) -> Values:
    """The values of a stage's output, as (y, x, channel)."""
    if storage.packing is Packing.SCORES:
        return np.frombuffer(data, f"<i{storage.engine.word_bytes}").reshape(storage.shape)
    codes = np.frombuffer(data, np.uint8)[:, None] >> _CODE_SHIFTS & 3
    return codes.reshape(*storage.shape[:2], -1)[..., : storage.shape[2]]


def storages_of(stages: list[Stage], engine: Engine) -> list[Storage]:
    """The storage of the input, and then that of each stage's output.

    Spare channels hold the reader's padding, so that they add the same to every window.
    """
    first, fills = stages[0], [*(stage.conv.pad_code & 3 for stage in stages), 0]
    shape = (1, 1, first.source.size) if first.conv.is_dense else first.source.shape
    packing = Packing.BYTES if first.is_wide else Packing.CODES
    result = [Storage(first.source, packing, engine, shape, fills[0])]
    for stage, fill in zip(stages, fills[1:], strict=True):
        packing = Packing.CODES if stage.makes_codes else Packing.SCORES
        result.append(Storage(stage.output, packing, engine, stage.output.shape, fill))
    return result
