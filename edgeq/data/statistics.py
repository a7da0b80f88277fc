"""The scaling that gives a new model's raw data a mean of 0 and a standard deviation of 1."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.preprocessing import Preprocessing


def with_scaling_of(
    batches: Iterable[NDArray[Any]], raw_type: str, options: Preprocessing, per_channel: bool
) -> Preprocessing:
    """Eight-bit data has one whole mean and one std, whatever `per_channel` says, as that
    makes each raw value its own code on a board."""
    is_bytes = raw_type in ("uint8", "int8")
    count, low, high = 0, 0.0, 0.0
    origin = sums = squares = np.zeros(1)
    for batch in batches:
        values = batch if options.is_channels_last else np.moveaxis(batch, 1, -1)
        channels = values.shape[-1] if per_channel and not is_bytes else 1
        values = values.reshape(-1, channels).astype(np.float64)
        low, high = min(low, values.min()), max(high, values.max())
        # Sums about a value of the data lose no digits where the mean is far from zero.
        origin = origin if count else values[0].copy()
        values -= origin
        count += len(values)
        sums, squares = sums + values.sum(axis=0), squares + np.square(values).sum(axis=0)
    mean = sums / count
    std = np.sqrt(np.maximum(squares / count - mean**2, 0)).astype(np.float32)
    mean = np.rint(mean + origin) if is_bytes else mean + origin
    if raw_type == "int32" or (raw_type == "int16" and not -(2**15) <= low <= high < 2**15):
        raw_type = "float32"
    return replace(
        options,
        raw_type=raw_type,
        mean=tuple(float(str(x)) for x in mean.astype(np.float32)),
        std=tuple(float(f"{x:.4g}") if x > 0 else 1.0 for x in std),
    )
