"""Mask pictures, which give each pixel a class by its index, its grey or its colour."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.marks.frames import Frame
from edgeq.data.pixels import opened, sides_of
from edgeq.errors import EdgeqError, some

IGNORED = 255
"""The class of a pixel that counts for nothing, as Pascal VOC marks the outlines."""
_MOST_CLASSES = 160
_COLOUR = 1 << 24
"""A mask's value is an index or a grey, or this plus a colour's 24 bits."""
Values = NDArray[np.int32]


def value_name(value: int) -> str:
    return f"#{value - _COLOUR:06x}" if value >= _COLOUR else str(value)


@dataclass(frozen=True)
class Masks:
    names: tuple[str, ...]
    read: Callable[[str], Values]
    """A function from one of the `names` to that mask, at its picture's size."""
    description: str

    @classmethod
    def in_files(cls, pictures: dict[Path, Path]) -> "Masks":
        """`pictures` has the picture of each mask file."""

        def read(name: str) -> Values:
            return _file_values(Path(name), pictures[Path(name)])

        return cls(tuple(map(str, pictures)), read, "Masks from pictures")

    @classmethod
    def in_array(cls, array: NDArray[Any]) -> "Masks":
        def read(name: str) -> Values:
            return np.asarray(array[int(name)], np.int32).reshape(array.shape[1:3])

        return cls(tuple(map(str, range(len(array)))), read, "Masks from an array")

    def subset(self, chosen: NDArray[np.intp]) -> "Masks":
        return replace(self, names=tuple(self.names[i] for i in chosen.tolist()))

    @cached_property
    def values(self) -> tuple[int, ...]:
        """The values that stand for classes, ascending. 255 is none beside several small numbers,
        where it marks the pixels to ignore."""
        found: set[int] = set()
        for name in self.names:
            found.update(np.unique(self.read(name)).tolist())
            if len(found) > _MOST_CLASSES:
                raise EdgeqError(
                    f"With the mask {name}, there are over {_MOST_CLASSES} different values. Save "
                    "masks as PNG, with no smoothing of their edges."
                )
        others = sorted(found - {IGNORED})
        is_void = len(others) > 1 and all(np.diff(others) <= 32) and others[-1] < 2 * _MOST_CLASSES
        return tuple(others if is_void else sorted(found))

    def classes(
        self, values: Sequence[int], sides: tuple[int, ...], resize: str | None
    ) -> Iterator[NDArray[np.uint8]]:
        """Each mask at `sides`, as the place of each pixel's value among `values`."""
        for name in self.names:
            mask = self.read(name)
            frame = Frame.of((mask.shape[0], mask.shape[1]), sides, resize)
            rows = frame.top + (np.arange(sides[0]) + 0.5) * frame.height / sides[0]
            columns = frame.left + (np.arange(sides[1]) + 0.5) * frame.width / sides[1]
            kinds, which = np.unique(
                mask[np.ix_(rows.astype(int), columns.astype(int))], return_inverse=True
            )
            if unknown := set(kinds.tolist()) - {*values, IGNORED}:
                raise EdgeqError(
                    f"The mask {name} has the value {value_name(min(unknown))}, and the model's "
                    f"classes have {some(map(value_name, values))}. Save it as the others are."
                )
            places = [values.index(x) if x in values else IGNORED for x in kinds.tolist()]
            yield np.array(places, np.uint8)[which].reshape(sides)


def _file_values(path: Path, picture: Path) -> Values:
    from PIL import ImageOps

    with opened(path) as stored:
        if stored.format == "JPEG":
            raise ValueError("a mask's exact values are lost in a JPEG file, so it must be a PNG")
        mask = ImageOps.exif_transpose(stored)
        if mask.mode in ("1", "LA"):
            mask = mask.convert("L")
        values = np.asarray(mask if len(mask.getbands()) == 1 else mask.convert("RGB"), np.int32)
    if values.ndim == 3:
        colours = _COLOUR + values @ np.array([1 << 16, 1 << 8, 1], np.int32)
        values = np.where(np.ptp(values, axis=2), colours, values[..., 0])
    if values.shape != (sides := sides_of(picture)):
        raise EdgeqError(
            f"The mask {path} has {values.shape[1]} x {values.shape[0]} pixels, and its picture "
            f"{sides[1]} x {sides[0]}. Save both at one size."
        )
    return values
