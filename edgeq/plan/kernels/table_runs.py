"""The table kernel's weights, cut into runs. runtime_c/kernels/conv_table.h explains the words."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeq.network import Flags
from edgeq.plan.layout import QWORD_CODES, ceil_div

_TABLE_CHANNELS = (5, 5, 6)
_TABLE_ENTRIES = 32
QWORD_FIELDS = 6
_FIELD_SHIFTS = np.array([0, 5, 10, 16, 21, 26], np.uint32)
_BYTE_LANE = 255


class Field(NamedTuple):
    unit: int
    """The unit's number among those that are live."""
    entry: int
    """The first entry of the field's table, within the unit."""
    kx: int


@dataclass(frozen=True)
class Run:
    units: int
    """The units whose tables are built before the run."""
    idle_pairs: int
    """The pairs of fields that only fill its first qword up."""
    fields: list[Field]
    qwords: NDArray[np.uint32]
    """The weights, as (ky, sum, qword)."""

    @property
    def length(self) -> int:
        """The run's qwords for one sum."""
        return int(self.qwords.shape[2])


class TableWeights:
    """The fields of every row of signs, and of the complement of the first."""

    def __init__(self, signs: Flags, max_code: int, max_qwords: int) -> None:
        """`signs` is (row, ky, kx, channel)."""
        rows = np.concatenate([signs, ~signs[:1]]).swapaxes(0, 1)
        self._channels, self._max_code, self._max_qwords = signs.shape[3], max_code, max_qwords
        self.units = ceil_div(self._channels, QWORD_CODES)
        padded = np.zeros((*rows.shape[:3], self.units * QWORD_CODES), bool)
        padded[..., : self._channels] = rows
        halves = np.packbits(padded, axis=3, bitorder="little").view("<u2").astype(np.uint32)
        masks = np.array([2**bits - 1 for bits in _TABLE_CHANNELS], np.uint32)
        self._values = halves[..., None] >> _FIELD_SHIFTS[:3] & masks
        """The fields, as (ky, sum, kx, unit, table)."""

    def runs(self, live: int) -> list[Run]:
        """The units that `live` leaves over go first or last, whichever makes fewer runs."""
        return min((self._split(first, live) for first in (0, self.units % live)), key=len)

    def _split(self, first: int, live: int) -> list[Run]:
        edges = sorted({0, *range(first, self.units, live), self.units})
        return [run for a, b in itertools.pairwise(edges) for run in self._runs_of(a, b - a)]

    def _runs_of(self, first: int, units: int) -> Iterator[Run]:
        """Only the last unit can lack tables. It goes first: what it then has fits any field."""
        places = [
            (kx, unit, table)
            for unit in reversed(range(units))
            for kx in range(self._values.shape[2])
            for table in range(len(_TABLE_CHANNELS))
            if (first + unit) * QWORD_CODES + _TABLE_CHANNELS[0] * table < self._channels
        ]
        taps, unit_numbers, tables = np.array(places).T
        idle = -len(places) % QWORD_FIELDS
        values = self._values[:, :, taps, first + unit_numbers, tables]
        values = np.pad(values, [(0, 0), (0, 0), (idle, 0)])
        shifted = values.reshape(*values.shape[:2], -1, QWORD_FIELDS) << _FIELD_SHIFTS
        qwords = shifted.sum(axis=3, dtype=np.uint32)
        fields = [Field(0, 0, 0)] * idle
        fields += [Field(unit, table * _TABLE_ENTRIES, kx) for kx, unit, table in places]
        for start, end in self._cuts(qwords):
            own = fields[start * QWORD_FIELDS : end * QWORD_FIELDS]
            yield Run(
                0 if start else units, 0 if start else idle // 2, own, qwords[:, :, start:end]
            )

    def _cuts(self, qwords: NDArray[np.uint32]) -> Iterator[tuple[int, int]]:
        """Only +1 weights add to a byte lane, so counting them proves how long a run may be."""
        ones, start = np.bitwise_count(qwords), 0
        while start < qwords.shape[2]:
            most = ones[:, :, start : start + self._max_qwords].cumsum(axis=2).max(axis=(0, 1))
            end = start + int((most * self._max_code <= _BYTE_LANE).sum())
            yield start, end
            start = end
