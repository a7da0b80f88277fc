"""What a model costs on a board, for the commands that choose a model by that."""

from dataclasses import replace
from typing import Protocol

from edgeq.compiler.describe import ModelInfo
from edgeq.compiler.model import CompiledModel

_MOST_EMULATED_CYCLES = 50_000_000
"""A model that takes longer would keep the emulator for a noticeable share of the time."""


class Board(Protocol):
    """The part of a target that costing needs."""

    name: str
    has_cycle_model: bool

    def describe(self, model: CompiledModel) -> ModelInfo: ...
    def cycles(self, model: CompiledModel) -> int: ...


def timed(board: Board, model: CompiledModel, cycles: int | None = None) -> ModelInfo:
    """The model's description, with the emulator's cycles in place of an estimate where it fits
    and is quick to emulate. `cycles` are those, if they are known already."""
    info = board.describe(model)
    if info.timing != "estimated" or not info.clock_hz or not board.has_cycle_model:
        return info
    if cycles is None and info.fits and (info.cycles or 0) <= _MOST_EMULATED_CYCLES:
        cycles = board.cycles(model)
    if cycles is None:
        return info
    return replace(info, cycles=cycles, seconds=cycles / info.clock_hz, timing="modelled")
