"""The weights with which resizing and adaptive pooling blend the elements along one axis."""

from dataclasses import dataclass

import numpy as np

from edgeq.ops.grids import Floats
from edgeq.ops.moves import Index

_LARGEST_DENOMINATOR = 2**15


@dataclass(frozen=True, eq=False)
class Taps:
    places: Index
    """(output, tap), as are the weights. Those of one output add up to one."""
    weights: Floats

    @classmethod
    def between(cls, coordinates: Floats, size: int) -> "Taps":
        """Interpolates linearly. A coordinate beyond an end takes the element there."""
        inside = np.clip(coordinates.astype(np.float64), 0, size - 1)
        first = np.floor(inside).astype(np.intp)
        places, share = np.column_stack([first, np.minimum(first + 1, size - 1)]), inside - first
        return cls(places, np.column_stack([1 - share, share]))

    @classmethod
    def adaptive(cls, size: int, outputs: int) -> "Taps":
        """Averages over the windows of PyTorch's adaptive pools, which may overlap."""
        edges = np.arange(outputs + 1) * size
        starts, ends = edges[:-1, None] // outputs, -(-edges[1:, None] // outputs)
        places = starts + np.arange((ends - starts).max())
        return cls(np.minimum(places, size - 1), (places < ends) / (ends - starts))

    def along(self, x: Floats, axis: int) -> Floats:
        picked = np.moveaxis(x, axis, -1)[..., self.places]
        sums: Floats = (picked * self.weights.astype(x.dtype)).sum(axis=-1)
        return np.moveaxis(sums, -1, axis)

    def denominator(self) -> int | None:
        """The least one that all the weights have, if that is small. A weight may be off by
        float32's error in its coordinate."""
        error = 1e-7 * (self.places.max() + 1)
        fitting = np.arange(1, _LARGEST_DENOMINATOR + 1)
        for weight in np.unique(self.weights):
            fitting = fitting[np.abs(np.rint(fitting * weight) / fitting - weight) <= error]
        return int(fitting[0]) if fitting.size else None
