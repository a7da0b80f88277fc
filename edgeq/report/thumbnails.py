"""Small pictures of samples, for the report's page."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset

_THUMBNAIL_SIDE = 96
_MOST_POINTS = 200
_MOST_TRACES = 9


def thumbnail_of(samples: Dataset, index: int) -> dict[str, Any]:
    """One sample, in its raw values and its own colours where those are known."""
    values, scaling = samples.floats([index]), samples.preprocessing
    (sample,) = scaling.nearest_raw(values) if scaling and scaling.raw_type else values
    sample = sample if samples.is_channels_last else np.moveaxis(sample, 0, -1)
    if scaling and scaling.color == "bgr" and sample.shape[-1] >= 3:
        sample = sample[..., 2::-1]
    return _thumbnail(sample.astype(np.float64))


def _thumbnail(sample: NDArray[Any]) -> dict[str, Any]:
    """A picture, or a trace for each channel of a signal. `sample` has its channels last."""
    from PIL import Image

    span = float(np.ptp(sample)) or 1.0
    shares = (sample - sample.min()) / span
    if sample.ndim == 3 and min(sample.shape[:2]) > 1:
        pixels = shares if sample.shape[2] == 3 else shares.mean(axis=2)
        picture, file = Image.fromarray(np.rint(255 * pixels).astype(np.uint8)), io.BytesIO()
        picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        picture.save(file, "PNG")
        return {"png": base64.b64encode(file.getvalue()).decode()}
    columns = shares.reshape(-1, sample.shape[-1] if sample.ndim > 1 else 1)
    columns = columns[:: -(-len(columns) // _MOST_POINTS), :_MOST_TRACES]
    return {"traces": np.rint(100 * columns.T).astype(int).tolist()}
