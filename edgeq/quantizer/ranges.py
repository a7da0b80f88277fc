"""Chooses a tensor's grid from the values that it takes."""

import itertools
from dataclasses import dataclass

import numpy as np

from edgeq.ops.grids import Floats, Grid, Scheme
from edgeq.quantizer.spool import Spool

METHODS = ("mse", "minmax", "percentile")
TRAINED_RANGES = ("learned", "averaged")
_BINS = 4096


@dataclass(frozen=True)
class RangeRule:
    method: str = "mse"
    percentile: float = 99.99

    def grid(self, values: Spool, scheme: Scheme) -> Grid:
        if self.method == "minmax" or values.low == values.high:
            return scheme.grid(values.low, values.high)
        means, counts = _histogram(values)
        if self.method == "percentile":
            shares = 1 - self.percentile / 100, self.percentile / 100
            low, high = np.quantile(means, shares, weights=counts, method="inverted_cdf")
            return scheme.grid(float(low), float(high))
        tries = 24 if values.low < 0 < values.high else 160
        lows, highs = (
            np.unique(end * np.geomspace(1 / 64, 1, tries)).tolist()
            for end in (min(values.low, 0), max(values.high, 0))
        )
        grids = itertools.starmap(scheme.grid, itertools.product(lows, highs))
        return min(grids, key=lambda grid: float(counts @ (grid.nearest(means) - means) ** 2))


def _histogram(values: Spool) -> tuple[Floats, Floats]:
    """The mean and the count of each bin that is not empty. Means keep values such as a Relu's
    zeros and an image's 256 levels exact."""
    counts, sums = np.zeros(_BINS + 1), np.zeros(_BINS + 1)
    for batch in values:
        flat = batch.ravel("K").astype(np.float64)
        bins = ((flat - values.low) * (_BINS / (values.high - values.low))).astype(np.intp)
        counts += np.bincount(bins, minlength=_BINS + 1)
        sums += np.bincount(bins, flat, _BINS + 1)
    used = counts > 0
    return sums[used] / counts[used], counts[used]
