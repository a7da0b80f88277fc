"""Boxes and masks, drawn over pictures."""

import base64
import colorsys
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from edgeq.data.marks.masks import IGNORED

if TYPE_CHECKING:
    from PIL.Image import Image

    from edgeq.tasks.detect import Box

_GOLDEN_TURN = 0.382
_TINT = 130


def colour_of(number: int) -> tuple[int, ...]:
    """A class's red, green and blue. Neighbouring numbers get hues that are far apart."""
    return tuple(round(255 * x) for x in colorsys.hsv_to_rgb(number * _GOLDEN_TURN % 1, 0.9, 0.9))


def tinted(mask: NDArray[np.uint8]) -> "Image":
    """A layer to lay over a picture. The first class, which is the background, stays clear."""
    from PIL import Image

    colours = np.array([(*colour_of(number), _TINT) for number in range(IGNORED + 1)], np.uint8)
    colours[0], colours[IGNORED] = 0, (128, 128, 128, _TINT)
    return Image.fromarray(colours[mask])


def with_boxes(picture: "Image", boxes: Sequence["Box"]) -> "Image":
    from PIL import ImageDraw

    drawn, width = picture.copy(), max(max(picture.size) // 400, 1)
    pen = ImageDraw.Draw(drawn)
    for box in reversed(boxes):
        colour, margin = colour_of(box.number), 0 if box.right > box.left else 2 * width
        corners = box.left - margin, box.top - margin, box.right + margin, box.bottom + margin
        pen.rectangle(corners, outline=colour, width=width)
        text = " ".join(f"{box.label} {box.score:.2f}".split())
        pen.text((box.left + 3 * width, box.top + width), text, colour, font_size=10 * width)
    return drawn


def data_of(picture: "Image") -> str:
    """The picture as the text of a PNG in a page."""
    picture.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()
