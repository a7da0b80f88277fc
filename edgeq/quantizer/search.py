"""Finds a small mix of precisions that is accurate enough."""

import bisect
from collections.abc import Callable
from dataclasses import replace

from edgeq.ops import Linear
from edgeq.ops.grids import Floats
from edgeq.ops.precision import FP16, FP32, INT8, Precision
from edgeq.quantizer.calibration import Progress, Recipe, calibrate
from edgeq.quantizer.choice import with_precisions
from edgeq.quantizer.net import Net, relative_errors
from edgeq.quantizer.spool import Spool

_REASON = "it is too sensitive for --max-drop"
_MOST_SECOND_THOUGHTS = 10


def smallest_mix(
    source: Net,
    recipe: Recipe,
    samples: Spool,
    probes: Floats,
    passes: Callable[[Net], bool],
    progress: Progress,
) -> Net | None:
    """Widens as few layers as it can to int8; failing that to fp16, and then to fp32. The
    recipe's own pins stay. Sensitivities are measured on `probes`."""
    search = _Search(source, recipe, samples, probes, passes, progress)
    widened: dict[str, Precision] = {}
    for rung in INT8, FP16, FP32:
        if net := search.attempt(widened):
            return net
        layers = [
            layer
            for layer in with_precisions(source, recipe.mode, search.recipe(widened).pins).layers
            if layer.name not in recipe.pins and _is_narrower(layer.precision, rung)
        ]
        every = widened | {layer.name: rung for layer in layers}
        if search.attempt(every):
            return search.fewest(widened, layers, rung)
        widened = every
    return None


def _is_narrower(precision: Precision, rung: Precision) -> bool:
    return precision.weight_bits < rung.weight_bits or precision.input_bits < rung.input_bits


class _Search:
    def __init__(
        self,
        source: Net,
        recipe: Recipe,
        samples: Spool,
        probes: Floats,
        passes: Callable[[Net], bool],
        progress: Progress,
    ) -> None:
        self._source, self._recipe, self._samples = source, recipe, samples
        self._probes, self._passes, self._progress = probes, passes, progress
        self._tried: dict[frozenset[tuple[str, Precision]], Net | None] = {}

    def recipe(self, widened: dict[str, Precision]) -> Recipe:
        pins = {name: (precision, _REASON) for name, precision in widened.items()}
        return replace(self._recipe, pins={**self._recipe.pins, **pins})

    def attempt(self, widened: dict[str, Precision]) -> Net | None:
        """The calibrated mix, if it passes."""
        if (key := frozenset(widened.items())) not in self._tried:
            stage = f"Trying mix {len(self._tried) + 1}"
            net = calibrate(
                self._source,
                self.recipe(widened),
                self._samples,
                lambda _, done, total: self._progress(stage, done, total),
            )
            self._tried[key] = net if self._passes(net) else None
        return self._tried[key]

    def fewest(
        self, widened: dict[str, Precision], layers: list[Linear], rung: Precision
    ) -> Net | None:
        """Widening all `layers` passes, and widening none does not. Those that do the most harm
        for each byte saved go first; then the largest of them get another try as they were."""

        def extra_bytes(layer: Linear) -> float:
            return layer.weights.size * (rung.weight_bits - layer.precision.weight_bits) / 8

        def with_wider(chosen: list[Linear]) -> Net | None:
            return self.attempt(widened | {layer.name: rung for layer in chosen})

        harms = {}
        for layer in layers:
            harms[layer] = self._harm(layer) / (extra_bytes(layer) + 1)
            self._progress("Measuring each layer's sensitivity", len(harms), len(layers))
        ranked = sorted(layers, key=harms.__getitem__, reverse=True)
        counts = range(len(ranked))
        chosen = ranked[: bisect.bisect(counts, 0, key=lambda n: bool(with_wider(ranked[:n])))]
        for layer in sorted(chosen, key=extra_bytes, reverse=True)[:_MOST_SECOND_THOUGHTS]:
            others = [other for other in chosen if other is not layer]
            chosen = others if with_wider(others) else chosen
        return with_wider(chosen)

    def _harm(self, layer: Linear) -> float:
        """The squared error of the outputs when this layer alone is quantized."""
        recipe = replace(self._recipe, mode=FP32, pins={layer.name: (layer.precision, None)})
        net = calibrate(self._source, recipe, self._samples)
        errors = relative_errors(self._source, net, self._probes, net.outputs)
        return sum(error**2 for error in errors.values())
