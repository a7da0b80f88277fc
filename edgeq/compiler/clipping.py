"""Notices data that lies outside the range which the model's input quantizer can hold."""

import numpy as np

from edgeq.data import Dataset
from edgeq.errors import EdgeqError, warn
from edgeq.lower import InputCoding

_NOTABLE_SHARE = 0.05
_MARGIN = 1 / 8
"""A calibrated range cuts off the data's tails on purpose. So a value counts as clipped only
beyond this share of the range's width, and beyond the distance between two codes."""
_MOST_VALUES = 2**20
_MOST_SAMPLES = 64


def warn_if_clipped(coding: InputCoding, samples: Dataset) -> None:
    """Looks at samples from all over the data, but at few, so that it costs next to nothing."""
    quantizer = coding.quantizer
    if quantizer is None or coding.chain.is_curved:
        return
    count = min(len(samples), _MOST_SAMPLES, max(_MOST_VALUES // coding.order.size, 1))
    try:
        values = samples.floats(np.linspace(0, len(samples) - 1, count).astype(np.intp))
    except EdgeqError:  # reading all the samples will name the first bad one
        return
    low, high = np.sort(coding.span(), axis=0)
    margin = (high - low) * max(_MARGIN, 1 / max(quantizer.high - quantizer.low, 1))
    share = float(((values < low - margin) | (values > high + margin)).mean())
    if share >= _NOTABLE_SHARE:
        warn(
            f"{samples.title} is clipped: about {share:.0%} of its values lie outside the model's "
            f"input range of {low.min():.4g} to {high.max():.4g}. They run from "
            f"{values.min():.4g} to {values.max():.4g}. Floats are never scaled: scale them as in "
            "training, or give the raw integers with the right --mean and --std."
        )
