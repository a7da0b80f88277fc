"""How a tensor lies in the engine's main memory. Every packing is row, column, channel."""

import enum
from dataclasses import dataclass

import numpy as np

from edgeq.fpga.stages import Stage, Term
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


def _fill(readers: list[Term]) -> int:
    """Spare channels hold a reader's padding, so that they add the same to every window."""
    choosy = [term for term in readers if term.reads_padding and not term.is_wide]
    return next((term.conv.pad_code & 3 for term in [*choosy, *readers]), 0)


def storages_of(source: Tensor, stages: list[Stage], engine: Engine) -> dict[Tensor, Storage]:
    """The storage of the input, and that of each stage's output."""
    readers: dict[Tensor, list[Term]] = {}
    for stage in stages:
        for term in stage.terms:
            readers.setdefault(term.source, []).append(term)
    first = readers[source]
    shape = (1, 1, source.size) if all(term.conv.is_dense for term in first) else source.shape
    has_words = engine.runs_graphs and source.bits == 2 and any(x.conv.groups > 1 for x in first)
    packing = Packing.BYTES if all(x.is_wide for x in first) and not has_words else Packing.CODES
    result = {source: Storage(source, packing, engine, shape, _fill(first))}
    for stage in stages:
        output, packing = stage.output, Packing.CODES if stage.makes_codes else Packing.SCORES
        fill = _fill(readers.get(output, []))
        result[output] = Storage(output, packing, engine, output.shape, fill)
    return result
