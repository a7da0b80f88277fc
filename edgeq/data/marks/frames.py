"""The part of a source picture that a model sees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Frame(NamedTuple):
    """A rectangle in a source picture's pixels."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def of(cls, sides: tuple[int, int], model: tuple[int, ...], resize: str | None) -> "Frame":
        """`sides` are the picture's height and width, and `model` those of the model's input."""
        height, width = sides
        if resize != "crop":
            return cls(0, 0, width, height)
        scale = min(height / model[0], width / model[1])
        seen = scale * model[1], scale * model[0]
        return cls((width - seen[0]) / 2, (height - seen[1]) / 2, *seen)

    def to_shares(self, corners: NDArray[np.float64]) -> NDArray[np.float64]:
        """Rows of left, top, right and bottom, from pixels to shares of the frame's sides."""
        return np.asarray((corners - np.tile(self[:2], 2)) / np.tile(self[2:], 2))

    def to_pixels(self, corners: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(corners * np.tile(self[2:], 2) + np.tile(self[:2], 2))
