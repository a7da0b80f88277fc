"""Small pictures of samples, for the report's page."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset
from edgeq.tasks.drawing import data_of

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_POINTS = 200
_MOST_TRACES = 9


def thumbnail_of(samples: Dataset, index: int, side: int) -> dict[str, Any]:
    """A picture of at most `side` pixels, or a trace for each channel of a signal."""
    shares = _shares(samples, index)
    if shares.ndim == 3 and min(shares.shape[:2]) > 1:
        picture = picture_of(samples, index)
        picture.thumbnail((side, side))
        return {"png": data_of(picture)}
    columns = shares.reshape(-1, shares.shape[-1] if shares.ndim > 1 else 1)
    columns = columns[:: -(-len(columns) // _MOST_POINTS), :_MOST_TRACES]
    return {"traces": np.rint(100 * columns.T).astype(int).tolist()}


def picture_of(samples: Dataset, index: int) -> "Image":
    """A sample as the model sees it."""
    from PIL.Image import fromarray

    shares = _shares(samples, index)
    pixels = shares if shares.shape[2] == 3 else shares.mean(axis=2)
    return fromarray(np.rint(255 * pixels).astype(np.uint8))


def _shares(samples: Dataset, index: int) -> NDArray[Any]:
    """One sample from 0 to 1, with its channels last, and in its own colours where it has any."""
    values, scaling = samples.floats([index]), samples.preprocessing
    (sample,) = scaling.nearest_raw(values) if scaling and scaling.raw_type else values
    sample = sample if samples.is_channels_last else np.moveaxis(sample, 0, -1)
    if scaling and scaling.color == "bgr" and sample.shape[-1] >= 3:
        sample = sample[..., 2::-1]
    sample = sample.astype(np.float64)
    return np.asarray((sample - sample.min()) / (np.ptp(sample) or 1.0))
