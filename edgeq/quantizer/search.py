"""Finds a small mix of precisions that is accurate enough.

Looking at the held-out samples until a mix happens to pass would fit the choice to them. So other
samples decide which mixes are tried and in what order, from wide to narrow, and the first one that
the held-out samples fail ends the search. A mix that loses too much is then chosen only if the
first such mix in that order passes, which is the risk of one test however many are made. The mix
that was asked for is one test more, and each of the three wider precisions has its own order.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from edgeq.ops import Linear
from edgeq.ops.grids import Floats
from edgeq.ops.precision import FP16, FP32, INT8, Precision
from edgeq.quantizer.bound import LOOK_RISK, Evidence
from edgeq.quantizer.calibration import Progress, Recipe, calibrate
from edgeq.quantizer.choice import with_precisions
from edgeq.quantizer.net import Net, relative_errors
from edgeq.quantizer.spool import Spool

_REASON = "--max-drop does not allow it narrower"
_RUNGS = INT8, FP16, FP32
MOST_DESCENTS = 6
"""The most mixes below int8 that the search for a board tests."""
Widened = dict[str, Precision]


@dataclass(frozen=True)
class Trials:
    """The data that a search works with."""

    samples: Spool
    """The samples to calibrate on."""
    probes: Floats
    """A few samples that are not held out, to measure each layer's sensitivity on."""
    screen: Callable[[Net], Evidence]
    """Compares a mix with the float model on samples that are not held out."""
    test: Callable[[Net], Evidence]
    """Does the same on the held-out samples."""


@dataclass(frozen=True)
class Mix:
    net: Net
    changes: Evidence
    """What the held-out samples show of it."""


def smallest_mix(
    source: Net, recipe: Recipe, max_drop: float, trials: Trials, progress: Progress
) -> Mix | None:
    """Widens as few layers as it can to int8; failing that to fp16, and then to fp32. The
    recipe's own pins stay.

    Where every layer at one of these is within `max_drop`, but on too few samples to show it, that
    mix is the result: wider layers would not make up for the samples.
    """
    search = _Search(source, recipe, max_drop, trials, progress)
    widened: Widened = {}
    mix = search.tested(search.calibrated(widened))
    if mix.changes.shows(max_drop):
        return mix
    for rung in _RUNGS:
        layers = [
            layer
            for layer in with_precisions(source, recipe.mode, search.recipe(widened).pins).layers
            if layer.name not in recipe.pins and rung.is_wider_than(layer.precision)
        ]
        every = widened | {layer.name: rung for layer in layers}
        mix = search.tested(search.calibrated(every)) if layers else mix
        if mix.changes.shows(max_drop):
            return search.narrowed(mix, widened, layers, rung)
        if mix.changes.drop <= max_drop:
            return mix
        widened = every
    return None


def risk_after_search(source: Net) -> float:
    """The risk for one more test of a model that is made from the chosen mix. It is shared among
    all the mixes that the held-out samples could have chosen."""
    return LOOK_RISK / (1 + len(_RUNGS) * len(source.layers) + MOST_DESCENTS)


class _Search:
    def __init__(
        self, source: Net, recipe: Recipe, max_drop: float, trials: Trials, progress: Progress
    ) -> None:
        self._source, self._recipe, self._max_drop = source, recipe, max_drop
        self._trials, self._progress, self._count = trials, progress, 0

    def recipe(self, widened: Widened) -> Recipe:
        pins = {name: (precision, _REASON) for name, precision in widened.items()}
        return replace(self._recipe, pins={**self._recipe.pins, **pins})

    def calibrated(self, widened: Widened) -> Net:
        self._count += 1
        return calibrate(
            self._source,
            self.recipe(widened),
            self._trials.samples,
            lambda _, done, total: self._progress(f"Trying mix {self._count}", done, total),
        )

    def tested(self, net: Net) -> Mix:
        return Mix(net, self._trials.test(net))

    def narrowed(self, mix: Mix, widened: Widened, layers: list[Linear], rung: Precision) -> Mix:
        """`mix` has all the `layers` at `rung`, and with none of them there it would fail. They
        go back one at a time, first those that do the least harm for each byte saved. One that
        the screening expects to fail stays wide."""
        wide = {layer.name: rung for layer in layers}
        for layer in self._by_harm(layers, rung):
            if len(wide) == 1:
                break
            others = {name: rung for name in wide if name != layer.name}
            net = self.calibrated(widened | others)
            if self._trials.screen(net).over(mix.changes.samples).shows(self._max_drop):
                if not (narrower := self.tested(net)).changes.shows(self._max_drop):
                    break
                mix, wide = narrower, others
        return mix

    def _by_harm(self, layers: list[Linear], rung: Precision) -> list[Linear]:
        if len(layers) == 1:
            return layers
        harms = {}
        for layer in layers:
            saved = layer.weights.size * (rung.weight_bits - layer.precision.weight_bits) / 8
            harms[layer] = self._harm(layer) / (saved + 1)
            self._progress("Measuring each layer's sensitivity", len(harms), len(layers))
        return sorted(layers, key=harms.__getitem__)

    def _harm(self, layer: Linear) -> float:
        """The squared error of the outputs when this layer alone is quantized."""
        recipe = replace(self._recipe, mode=FP32, pins={layer.name: (layer.precision, None)})
        net = calibrate(self._source, recipe, self._trials.samples)
        errors = relative_errors(self._source, net, self._trials.probes, net.outputs)
        return sum(error**2 for error in errors.values())
