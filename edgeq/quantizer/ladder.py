"""Orders mixes of integer widths from wide to narrow, by what each saves for its harm."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from edgeq.ops import Linear
from edgeq.ops.grids import TINY, Floats
from edgeq.ops.precision import INT8, Precision
from edgeq.quantizer.calibration import Progress, Recipe, calibrate
from edgeq.quantizer.choice import feeders
from edgeq.quantizer.net import Net, error_squares
from edgeq.quantizer.spool import Spool

RUNGS = tuple(itertools.starmap(Precision, itertools.product((8, 4, 3, 2, 1), (8, 4, 3, 2))))
"""The precisions to choose among. Five to seven bits run on the kernels of eight."""
Widths = dict[str, Precision]
Table = Mapping[str, Mapping[Precision, float]]
"""A figure for each precision of each layer, by the layer's name."""

_PROBE_ELEMENTS, _PROBES = 2**25, (4, 128)
_LEAST_SAVING = 0.03
"""A rung is not worth its harm unless it saves this share of the layer's cost."""


def descent(costs: Table, harms: Table) -> list[Widths]:
    """The mixes from the widest to the cheapest, each with one layer narrower than the last. A
    layer follows the lower convex hull of its harm over its cost, and the slopes set the turns."""
    mixes = [{name: min(own, key=RUNGS.index) for name, own in harms.items()}]
    while True:
        slopes = {
            (name, rung): (harm - harms[name][now]) / (costs[name][now] - costs[name][rung])
            for name, now in mixes[-1].items()
            for rung, harm in harms[name].items()
            if costs[name][rung] < (1 - _LEAST_SAVING) * costs[name][now]
        }
        if not slopes:
            return mixes
        name, rung = min(slopes, key=slopes.__getitem__)
        mixes.append(mixes[-1] | {name: rung})


def harms(
    source: Net, recipe: Recipe, rungs: list[Precision], samples: Floats, progress: Progress
) -> Table:
    """The squared error of the outputs when one layer alone is narrowed, for the layers that the
    recipe leaves free. The errors of narrow weights and of narrow inputs are taken to add up."""
    elements = sum(map(math.prod, source.shapes.values()))
    count = min(int(np.clip(_PROBE_ELEMENTS // elements, *_PROBES)), -(-len(samples) // 2))
    fitting, judging = list(source.run(samples[:count])), list(source.run(samples[-count:]))
    layers, fed_by = [x for x in source.layers if x.name not in recipe.pins], feeders(source)
    found: dict[str, dict[Precision, float]] = {}
    for layer in layers:
        progress("Measuring each layer's sensitivity", len(found), len(layers))
        inputs = Spool(values[layer.inputs[0]] for values in fitting)
        own = rungs if fed_by[layer.name] else [INT8, *(x for x in rungs if x.input_bits == 8)]
        alone = {INT8: 0.0}
        for part in {part for rung in own for part in _parts(rung)} - {INT8}:
            narrowed = _narrowed(source, layer, recipe, part, inputs)
            alone[part] = sum(_output_errors(source, narrowed, judging))
        found[layer.name] = {rung: sum(alone[part] for part in _parts(rung)) for rung in own}
    return found


def _parts(rung: Precision) -> tuple[Precision, Precision]:
    return Precision(rung.weight_bits, 8), Precision(8, rung.input_bits)


def _narrowed(source: Net, layer: Linear, recipe: Recipe, rung: Precision, inputs: Spool) -> Net:
    """The layer as a Net of its own, calibrated at `rung`."""
    alone = Net(layer.inputs[0], source.shapes[layer.inputs[0]], (layer,), (layer.output,))
    recipe = replace(recipe, pins={layer.name: (rung, None)}, ranges={}, input_grid=None)
    return calibrate(alone, recipe, inputs)


def _output_errors(source: Net, part: Net, batches: list[dict[str, Floats]]) -> Iterator[float]:
    """Runs `part` in place of its layer, and then only the ops that depend on it."""
    for exact in batches:
        (output,) = part.outputs
        changed = {output: np.concatenate([x[output] for x in part.run(exact[part.input])])}
        for op in source.ops:
            if changed.keys() & op.inputs:
                changed[op.output] = op.run(*(changed.get(x, exact[x]) for x in op.inputs))
        for name in changed.keys() & source.outputs:
            error, size = error_squares(exact[name], changed[name])
            yield float(error / (size + TINY))
