"""The kernel that moves elements by tables of places."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Gather
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core
from edgeq.plan.kernels.move import run_cycles
from edgeq.plan.kernels.variant import Variant

_FILL = -(2**31)
"""The entry for the fill. A sum of three entries stays negative if one of them is this."""


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    layer = operation.layer
    if not isinstance(layer, Gather):
        return
    source, (height, width, channels) = layer.inputs[0], layer.output.shape
    pixel = channels * by_core(core, 90, 120)
    if _moves_whole_pixels(layer):
        unit = math.gcd(channels, source.channels, int(layer.index[0, 0, 0]))
        pixel = by_core(core, 110, 150) + run_cycles(channels, unit, source, layer.output, core)
    yield Variant("gather", partial(_params, layer), 400 + height * width * pixel)


def _moves_whole_pixels(layer: Gather) -> bool:
    """Whether the kernel can copy each pixel as one run."""
    index = layer.index
    is_inside = index.min() >= 0 and index.max() < layer.inputs[0].size
    return (
        bool(is_inside and (np.diff(index) == 1).all()) and _separated(index[..., :1]) is not None
    )


def _separated(places: NDArray[np.int64]) -> NDArray[np.int64] | None:
    """Entries for rows, columns and channels whose sums are the places, if there are such."""
    y, x, c = np.unravel_index(np.argmax(places >= 0), places.shape)
    rows, columns = (
        np.where(line < 0, _FILL, line - places[y, x, c])
        for line in (places[:, x, c], places[y, :, c])
    )
    channels = np.where(places[y, x] < 0, _FILL, places[y, x])
    sums = rows[:, None, None] + columns[:, None] + channels
    is_equal = (np.maximum(sums, -1) == places).all()
    return np.concatenate([rows, columns, channels]) if is_equal else None


def _params(layer: Gather) -> bytes:
    stored = [
        np.arange(tensor.size, dtype=np.int64) + (number << FORMAT["GATHER_INPUT_SHIFT"])
        for number, tensor in enumerate(layer.inputs)
    ]
    places = np.where(layer.index < 0, -1, np.concatenate(stored)[layer.index])
    table = _separated(places)
    params = FORMAT.pack("eq_gather_params", is_separable=int(table is not None))
    fills = layer.fill.astype("<f4" if layer.output.is_float else "<i4")
    return params + fills.tobytes() + (places if table is None else table).astype("<i4").tobytes()
