"""Finds the strides behind a Gather's index, so that it needs no table. See kernels/move.c."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Gather, Tensor
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import QWORD_CODES, ceil_div, qwords

_LEVELS = FORMAT["MOVE_LEVELS"]
Level = tuple[int, int, int]
"""A count, and the steps in the input and in the output."""


@dataclass(frozen=True)
class _Move:
    """An eq_move."""

    start: tuple[int, int]
    length: int
    levels: list[Level]


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    layer = operation.layer
    if not isinstance(layer, Gather):
        return
    index, moves, first = layer.index.ravel(), [], 0
    fills = layer.fill[(layer.index < 0).any(axis=(0, 1))].astype(layer.output.dtype)
    cycles = 300.0 + (6 * qwords(layer.output) if len(fills) else 0)
    for tensor in layer.inputs:
        places = np.flatnonzero((first <= index) & (index < first + tensor.size))
        if not (move := _move_of(np.stack([index[places] - first, places]))):
            return
        moves.append(move)
        first += tensor.size
        cycles += _cycles(move, tensor, layer.output, core)
    if fills.tobytes() == fills[:1].tobytes() * len(fills):
        yield Variant("move", partial(_params, moves, fills[:1].tobytes(), layer.output), cycles)


def _move_of(pairs: NDArray[np.intp]) -> _Move | None:
    """`pairs` has a row of places in the input, and one of their places in the output."""
    levels: list[Level] = []
    while pairs.shape[1] > 1:
        steps = np.diff(pairs)
        breaks = np.flatnonzero((steps != steps[:, :1]).any(axis=0)) + 1
        if (count := int(np.gcd.reduce(np.append(breaks, pairs.shape[1])))) == 1:
            return None
        levels.append((count, int(steps[0, 0]), int(steps[1, 0])))
        pairs = pairs[:, ::count]
    length = levels.pop(0)[0] if levels and levels[0][1:] == (1, 1) else 1
    if not pairs.size or len(levels) > _LEVELS:
        return None
    idle = [(1, 0, 0)] * (_LEVELS - len(levels))
    return _Move((int(pairs[0, 0]), int(pairs[1, 0])), length, sorted(levels, reverse=True) + idle)


def run_cycles(length: int, unit: int, source: Tensor, output: Tensor, core: KernelCosts) -> float:
    """What eq_copy_runs() takes for one run. `unit` divides its length and both its places."""
    bits, parts = unit * source.bits, ceil_div(length, QWORD_CODES)
    if source.bits != output.bits:
        return 110 * parts + 14 * length
    if bits % 8:
        return parts * by_core(core, 100, 150)
    return 10 + length * source.bits / (8 if bits % 32 else 32) * by_core(core, 7, 9)


def _cycles(move: _Move, source: Tensor, output: Tensor, core: KernelCosts) -> float:
    unit = math.gcd(move.length, *move.start, *(step for x in move.levels for step in x[1:]))
    runs = move.levels[0][0] * run_cycles(move.length, unit, source, output, core)
    return math.prod(level[0] for level in move.levels[1:]) * (130 + runs)


def _params(moves: list[_Move], fill: bytes, output: Tensor) -> bytes:
    repeats = 0xFFFFFFFF // (2**output.bits - 1)
    word = int.from_bytes(fill, "little") * repeats
    params = FORMAT.pack("eq_move_params", is_filled=int(bool(fill)), fill=word)
    words = [[*x.start, x.length, *(n for level in x.levels for n in level)] for x in moves]
    return params + np.array(words, "<i4").tobytes()
