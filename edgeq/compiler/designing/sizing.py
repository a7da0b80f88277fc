"""Finds the largest design that keeps a budget of time, flash and RAM."""

import bisect
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from edgeq.compiler.costing import Board
from edgeq.compiler.describe import ModelInfo
from edgeq.compiler.designing.families import NARROWEST, WIDEST, Block, Resolution
from edgeq.compiler.model import CompiledModel
from edgeq.errors import EdgeqError
from edgeq.report.engine_summary import PAGED

_MARGIN = 1.02
"""The table kernel cuts its work by the weights' signs, so training moves cycles and flash."""
_MACS_PER_VALUE, _FEWEST_MACS, _MOST_MACS = 8_000, 300_000, 30_000_000
"""These size a network by its input where no time is given."""


@dataclass(frozen=True)
class Budget:
    board: Board
    clock_hz: int
    max_ms: float | None
    max_cycles: int | None

    def __post_init__(self) -> None:
        if self.max_ms is not None and self.max_cycles is not None:
            raise EdgeqError("--max-ms and --max-cycles are the same budget. Give one of them.")
        for option, limit in ("--max-ms", self.max_ms), ("--max-cycles", self.max_cycles):
            if limit is not None and not 0 < limit < math.inf:
                raise EdgeqError(f"{option} is {limit}. Give a number above zero.")

    @property
    def cycles(self) -> int | None:
        return self.max_cycles if self.max_ms is None else int(self.max_ms * self.clock_hz / 1000)

    def allows(self, cycles: float) -> bool:
        return self.cycles is None or cycles <= self.cycles

    def refusal(self, least: int) -> EdgeqError:
        milliseconds = math.ceil(100_000 * least / self.clock_hz) / 100
        option = f"--max-cycles {least}" if self.max_ms is None else f"--max-ms {milliseconds:g}"
        return EdgeqError(
            f"No network for these samples runs in {self.cycles:,} cycles on {self.board.name}. "
            f"The smallest needs {least:,} cycles, which is {milliseconds:g} ms. Give at least "
            f"{option}, smaller samples or a faster board."
        )


@dataclass(frozen=True)
class Design:
    resolution: Resolution
    blocks: tuple[Block, ...]

    def saved(self, settings: str) -> str:
        """The text for a checkpoint. A run that resumes keeps its network, even where a later
        release would choose another. `settings` stands for all that it was chosen by."""
        return msgspec.json.encode((settings, self)).decode()

    @classmethod
    def restored(cls, text: str, settings: str) -> "Design | None":
        """None unless `text` was saved with these `settings`."""
        try:
            chosen_by, design = msgspec.json.decode(text, type=tuple[str, Design])
        except msgspec.DecodeError:
            return None
        return design if chosen_by == settings else None


@dataclass(frozen=True)
class Sized:
    """A design, and its run on the emulator."""

    design: Design
    macs: int
    cycles: int
    seconds: float
    """The wall time that planning it and running it took."""


class Sizer:
    """Searches by the planner's estimate, which it corrects by running its choice on the emulator.

    `compile` gives the model of a design, with random weights.
    """

    def __init__(self, budget: Budget, compile: Callable[[Design], CompiledModel]) -> None:
        self._budget, self._compile = budget, compile
        self._described: dict[Design, ModelInfo] = {}
        self._measured: dict[Design, Sized] = {}
        self._correction = 1.0

    def choose(self, resolutions: Sequence[Resolution]) -> Sized:
        """`resolutions` go from the finest to the coarsest."""
        smallest = self._smallest(resolutions)
        while (design := self._largest(resolutions) or smallest) not in self._measured:
            cycles = self.measure(design).cycles
            self._correction = cycles / (self._info(design).cycles or cycles)
        if not self._budget.allows(least := self._cycles(design)):
            raise self._budget.refusal(least)
        return self._measured[design]

    def measure(self, design: Design) -> Sized:
        info, start = self._info(design), time.monotonic()
        cycles = self._budget.board.cycles(self._compile(design))
        self._measured[design] = Sized(design, info.macs, cycles, time.monotonic() - start)
        return self._measured[design]

    def _info(self, design: Design) -> ModelInfo:
        if design not in self._described:
            self._described[design] = self._budget.board.describe(self._compile(design))
        return self._described[design]

    def _cycles(self, design: Design) -> int:
        """The most that the design should take once it is trained."""
        info = self._info(design)
        cycles = (info.cycles or 0) * self._correction
        cycles = self._measured[design].cycles if design in self._measured else cycles
        return math.ceil(cycles if info.timing == "planned" else cycles * _MARGIN)

    def _fits(self, design: Design) -> bool:
        info = self._info(design)
        flash = (info.flash_bytes or 0) + info.weight_bytes * (_MARGIN - 1)
        if not info.fits or flash > (info.flash_limit or math.inf):
            return False
        if self._budget.cycles is not None:
            return self._budget.allows(self._cycles(design))
        # Weights in an FPGA's flash make a run many times slower, which a count of MACs misses.
        if any(layer.kernel.endswith(PAGED) for layer in info.layers):
            return False
        values = math.prod(design.resolution.layout.shape)
        return info.macs <= min(max(_MACS_PER_VALUE * values, _FEWEST_MACS), _MOST_MACS)

    def _smallest(self, resolutions: Sequence[Resolution]) -> Design:
        designs = [_design(resolution, NARROWEST) for resolution in reversed(resolutions)]
        if found := next((design for design in designs if self._info(design).fits), None):
            return found
        problems = " ".join(self._info(designs[0]).problems)
        raise EdgeqError(
            f"Not even the smallest network for these samples fits {self._budget.board.name}. "
            f"{problems} For pictures, --shape makes the samples smaller."
        )

    def _largest(self, resolutions: Sequence[Resolution]) -> Design | None:
        """The widest design of the finest resolution that can have a good width. Failing that, of
        the finest that can have half of it, and so on."""
        for share in 1, 2, 4, 8:
            chosen = None
            for resolution in reversed(resolutions):
                if self._fits(_design(resolution, max(resolution.good_width // share, NARROWEST))):
                    chosen = resolution
                elif chosen:
                    break
            if chosen:
                widths = range(max(chosen.good_width // share, NARROWEST), WIDEST + 1)
                designs = list(dict.fromkeys(_design(chosen, width) for width in widths))
                count = bisect.bisect(designs, False, lo=1, key=lambda x: not self._fits(x))
                return self._filled(designs[count - 1], designs[min(count, len(designs) - 1)])
        return None

    def _filled(self, design: Design, wider: Design) -> Design:
        """Gives `design` as many of the layers of the next `wider` one as fit, from the last. Late
        layers have the most weights for their cycles."""
        for number in reversed(range(len(design.blocks))):
            blocks = list(design.blocks)
            blocks[number] = wider.blocks[number]
            if self._fits(filled := Design(design.resolution, tuple(blocks))):
                design = filled
        return design


def _design(resolution: Resolution, width: int) -> Design:
    return Design(resolution, resolution.blocks(width))
