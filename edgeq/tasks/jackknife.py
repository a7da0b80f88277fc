"""The sampling error of any figure, from how it moves as parts of the samples are left out."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_PARTS = 30


def standard_error(
    figure: Callable[[NDArray[np.bool_]], float | None],
    count: int,
    clusters: NDArray[np.int64] | None = None,
) -> float | None:
    """`figure` takes which of the `count` samples to use. Those of one cluster are left out
    together. None if the figure cannot do without some part."""
    numbers = np.arange(count) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    parts = numbers % _PARTS
    if (size := int(parts.max()) + 1) < 2:
        return None
    values = [value for part in range(size) if (value := figure(parts != part)) is not None]
    return math.sqrt((size - 1) * np.var(values)) if len(values) == size else None
