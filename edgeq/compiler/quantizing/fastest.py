"""`--board` with `--max-drop`: the mix with the fewest cycles that keeps the limit and fits.

As in the search for the smallest mix, samples that are not held out choose the mixes and their
order, and the first that the held-out samples fail ends the search. This order continues the one
that began with int8 throughout, so it adds no risk.
"""

import bisect
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edgeq.compiler.costing import Board
from edgeq.compiler.describe import ModelInfo, describe_anywhere
from edgeq.compiler.quantizing.job import Job
from edgeq.errors import EdgeqError
from edgeq.ops.precision import INT8, Precision
from edgeq.quantizer import ladder
from edgeq.quantizer.calibration import Progress, calibrate, no_progress
from edgeq.quantizer.net import Net
from edgeq.quantizer.search import MOST_DESCENTS, Mix, Trials, smallest_mix
from edgeq.quantizer.spool import Spool
from edgeq.report.summary import LayerInfo

_MEMORY_SHARES = 0, 0.7, 1
"""How far memory counts in a layer's cost, in place of cycles. Each is tried until a mix fits."""
_WORTHWHILE = 0.9
"""Accuracy is spent only for a mix that takes at most this share of the widest one's cycles."""
_ENGINE_RUNGS = Precision(8, 2), Precision(1, 2)
"""The FPGA engine passes only 2-bit codes between layers, and has no weights between these."""


@dataclass(frozen=True)
class FastestMix:
    job: Job
    board: Board
    max_drop: float
    trials: Trials
    progress: Progress

    def choose(self) -> Mix | None:
        """None if no mix keeps the limit. `--precision` is the narrowest that a layer may get."""
        job, floor = self.job, self.job.recipe.mode
        recipe = replace(job.recipe, mode=INT8 if floor.is_narrow else floor)
        narrowest = self._describe(self._calibrated({}, None, floor))
        if not narrowest.fits:
            raise self._misfit(f"Even at {floor}", narrowest, "")
        mix = smallest_mix(job.source, recipe, self.max_drop, self.trials, self.progress)
        if mix is None:
            return None
        passed = [mix]
        free = [x for x in mix.net.layers if x.name not in recipe.pins]
        if mix.changes.shows(self.max_drop) and all(x.precision == INT8 for x in free):
            rungs = _ENGINE_RUNGS if narrowest.timing == "planned" else ladder.RUNGS
            allowed = [x for x in rungs if not floor.is_wider_than(x)]
            for net in self._screened(allowed, mix.changes.samples):
                if not (changes := self.trials.test(net)).shows(self.max_drop):
                    break
                passed.append(Mix(net, changes))
        described = [(mix, self._describe(mix.net)) for mix in passed]
        if fitting := [(mix, info) for mix, info in described if info.fits]:
            cycles = [info.cycles or 0 for _, info in fitting]
            is_worthwhile = min(cycles) <= _WORTHWHILE * cycles[0]
            return fitting[cycles.index(min(cycles)) if is_worthwhile else 0][0]
        within = f"With what the samples allow within --max-drop {self.max_drop:g}"
        raise self._misfit(within, described[-1][1], "Raise --max-drop, or give more samples. ")

    def _screened(self, rungs: list[Precision], held_out: int) -> list[Net]:
        """Mixes from wide to narrow, closing in on the narrowest that seems to keep the limit."""
        job, steps = self.job, {rung: self._steps(rung) for rung in dict.fromkeys([INT8, *rungs])}
        harms = ladder.harms(job.source, job.recipe, rungs, self.trials.probes, self.progress)
        cycles = _shares(steps, lambda step: step.cycles or 0)
        memory = _shares(steps, lambda step: step.weight_bytes + 4 * step.input_qwords)
        nets: dict[int, Net] = {}

        def fails(mixes: list[ladder.Widths], number: int) -> bool:
            tell = partial(self._tell, f"Trying mix {number + 1} of {len(mixes)}")
            nets[number] = self._calibrated(mixes[number], self.trials.samples, INT8, tell)
            return not self.trials.screen(nets[number]).over(held_out).shows(self.max_drop)

        for share in _MEMORY_SHARES:
            costs = {
                name: {x: (1 - share) * cycles[x][name] + share * memory[x][name] for x in own}
                for name, own in harms.items()
            }
            mixes = ladder.descent(costs, harms)
            spaced = np.linspace(0, len(mixes) - 1, 2**MOST_DESCENTS - 1, dtype=int)
            numbers = np.unique(spaced).tolist()
            nets.clear()
            passing = bisect.bisect(numbers, False, key=partial(fails, mixes))
            if self._describe(nets[numbers[max(passing - 1, 0)]]).fits:
                break
        return [nets[number] for number in sorted(nets)]

    def _tell(self, stage: str, _: str, done: int, total: int) -> None:
        self.progress(stage, done, total)

    def _calibrated(
        self,
        chosen: Mapping[str, Precision],
        samples: Spool | None,
        others: Precision,
        progress: Progress = no_progress,
    ) -> Net:
        recipe = self.job.recipe
        pins = {name: (precision, None) for name, precision in chosen.items()}
        recipe = replace(recipe, mode=others, pins={**pins, **recipe.pins})
        return calibrate(self.job.source, recipe, samples, progress)

    def _describe(self, net: Net) -> ModelInfo:
        return self.board.describe(self.job.shipped(net))

    def _steps(self, rung: Precision) -> tuple[LayerInfo, ...]:
        """The steps of the model with every layer at `rung`. The engine plans nothing that does
        not fit, so the C runtime's planner ranks its layers too."""
        self.progress("Costing each precision", ladder.RUNGS.index(rung), len(ladder.RUNGS))
        every = {layer.name: rung for layer in self.job.source.layers}
        model = self.job.shipped(self._calibrated(every, None, INT8))
        info = self.board.describe(model)
        return (info if info.timing == "estimated" else describe_anywhere(model)).layers

    def _misfit(self, start: str, info: ModelInfo, advice: str) -> EdgeqError:
        return EdgeqError(
            f"{start}, the model does not fit {self.board.name}. {' '.join(info.problems)} "
            f"{advice}`edgeq train --teacher` designs a network that does fit."
        )


def _shares(
    steps: Mapping[Precision, tuple[LayerInfo, ...]], cost: Callable[[LayerInfo], int]
) -> dict[Precision, Counter[str]]:
    """Each layer's cost at each precision, in millionths of the whole model's at int8."""
    whole = sum(map(cost, steps[INT8])) or 1
    shares: dict[Precision, Counter[str]] = {rung: Counter() for rung in steps}
    for rung, own in steps.items():
        for step in own:
            shares[rung][step.name] += 10**6 * cost(step) // whole
    return shares
