"""The objects in pictures, in one form whatever file they came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeq.data.labels import place_among
from edgeq.data.marks.frames import Frame
from edgeq.errors import EdgeqError, some, warn

CLASS, LEFT, TOP, RIGHT, BOTTOM, WEIGHT = range(6)
"""The columns of an array of objects. WEIGHT is a prediction's score. A true object has 1 there, or
0 if it is marked as difficult or as a crowd, and so counts as neither hit nor miss."""
CORNERS = slice(LEFT, WEIGHT)
Objects = NDArray[np.float64]
"""A row for each object of one picture. Places are shares of the sides of the model's input."""

_SLACK = 0.01
"""Labelling tools pass a picture's edge by a pixel or two, or by this share of its side."""


class Mark(NamedTuple):
    name: str
    corners: tuple[float, float, float, float]
    """Left, top, right and bottom, in the picture's pixels. A point has no size."""
    is_difficult: bool = False

    @property
    def has_area(self) -> bool:
        left, top, right, bottom = self.corners
        return right > left and bottom > top


@dataclass(frozen=True)
class Marked:
    """One picture's marks."""

    picture: Path
    sides: tuple[int, int]
    """The picture's height and width."""
    marks: tuple[Mark, ...]
    file: Path | None = None
    """The file that holds the marks, if the picture has one."""
    keypoints: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class Boxes:
    pictures: tuple[Marked, ...]
    format: str
    listed: tuple[str, ...] = ()
    """The classes in their own file's order, where there is such a list."""
    are_numbered: bool = False
    """Whether the marks' names are numbers that nothing names."""

    def subset(self, chosen: NDArray[np.intp]) -> "Boxes":
        return replace(self, pictures=tuple(self.pictures[i] for i in chosen.tolist()))

    @property
    def _marks(self) -> list[Mark]:
        return [mark for picture in self.pictures for mark in picture.marks]

    @property
    def are_points(self) -> bool:
        return bool(self._marks) and not any(mark.has_area for mark in self._marks)

    @property
    def description(self) -> str:
        empty = sum(not picture.marks for picture in self.pictures)
        noun = "points" if self.are_points else "boxes"
        text = f"{len(self._marks):,} {noun} from {self.format} ({some(self.classes(), 6)})"
        return f"{text}; {empty:,} picture(s) with no object" if empty else text

    def classes(self) -> tuple[str, ...]:
        """The classes that have objects: in their list's order, or else sorted."""
        names = {mark.name for mark in self._marks}
        if self.are_numbered:
            return tuple(map(str, range(max(map(int, names), default=-1) + 1)))
        return tuple(x for x in dict.fromkeys(self.listed or sorted(names)) if x in names)

    def as_keypoints(self) -> "Boxes":
        """The keypoints in place of the objects that they belong to, if there are any."""
        if not any(picture.keypoints for picture in self.pictures):
            return self
        pictures = tuple(replace(x, marks=x.keypoints, keypoints=()) for x in self.pictures)
        return Boxes(pictures, f"the keypoints of {self.format}")

    def objects(
        self, classes: Sequence[str], sides: tuple[int, ...], resize: str | None
    ) -> NDArray[np.object_]:
        """The Objects of each picture, for a model with these classes and an input of `sides`."""
        found = np.empty(len(self.pictures), object)
        places = {name: self._place(name, classes) for name in {x.name for x in self._marks}}
        for number, picture in enumerate(self.pictures):
            if unknown := [x.name for x in picture.marks if places[x.name] is None]:
                raise EdgeqError(
                    f"{picture.file} has the class {unknown[0]!r}, and the model knows "
                    f"{some(classes)}. Correct that name, or give the model's with --classes."
                )
            rows = [(places[x.name], *x.corners, not x.is_difficult) for x in picture.marks]
            objects = np.array(rows, np.float64).reshape(-1, WEIGHT + 1)
            frame = Frame.of(picture.sides, sides, resize)
            objects[:, CORNERS] = frame.to_shares(objects[:, CORNERS])
            found[number] = in_view(objects)
        return found

    def _place(self, name: str, classes: Sequence[str]) -> int | None:
        if self.are_numbered:
            return int(name) if int(name) < len(classes) else None
        return place_among(name, classes)


def centres(objects: Objects) -> NDArray[np.float64]:
    """Each object's x and y."""
    return np.asarray((objects[:, LEFT:RIGHT] + objects[:, RIGHT:WEIGHT]) / 2)


def in_view(objects: Objects) -> Objects:
    """The objects whose centres are within the model's input, cut to its edges."""
    seen = objects[((centres(objects) >= 0) & (centres(objects) <= 1)).all(axis=1)]
    seen[:, CORNERS] = seen[:, CORNERS].clip(0, 1)
    return seen


def checked(boxes: Boxes) -> Boxes:
    """Refuses a box that is not on its picture. One that is partly outside is cut to the edge, and
    one without area is left out unless all are points; a warning names each kind."""
    cut: list[str] = []
    flat: list[str] = []
    are_points = boxes.are_points

    def fitted(picture: Marked, marks: tuple[Mark, ...], may_be_flat: bool) -> tuple[Mark, ...]:
        limits, kept = np.tile(picture.sides[::-1], 2), []
        for mark in marks:
            corners, slack = np.array(mark.corners), np.maximum(_SLACK * limits, 2)
            is_outside = (corners < -slack) | (corners > limits + slack)
            inside = mark._replace(corners=tuple(corners.clip(0, limits).tolist()))
            is_turned = (corners[2:] < corners[:2]).any() or not math.isfinite(corners.sum())
            if is_turned or (is_outside.any() and not inside.has_area):
                raise EdgeqError(
                    f"{picture.file} has a {mark.name!r} at {_numbers(mark)} (left, top, right, "
                    f"bottom), which is no box within the {limits[0]} x {limits[1]} pixels of "
                    f"{picture.picture.name}. Correct or remove it."
                )
            if is_outside.any():
                cut.append(picture.picture.name)
            if inside.has_area or may_be_flat:
                kept.append(inside)
            else:
                flat.append(picture.picture.name)
        return tuple(kept)

    pictures = tuple(
        replace(x, marks=fitted(x, x.marks, are_points), keypoints=fitted(x, x.keypoints, True))
        for x in boxes.pictures
    )
    for names, fate in (
        (cut, "reach outside their picture, and are cut to its edge"),
        (flat, "have no area, and are left out"),
    ):
        if names:
            warn(f"{len(names):,} box(es) {fate}: in {some(dict.fromkeys(names), 4)}.")
    return replace(boxes, pictures=pictures)


def _numbers(mark: Mark) -> str:
    return ", ".join(f"{x:.5g}" for x in mark.corners)


def check_stated_size(file: Path, stated: tuple[float, float], picture: Marked) -> None:
    """`stated` is the height and the width that `file` gives. Some tools leave them zero."""
    if all(stated) and stated != picture.sides:
        raise EdgeqError(
            f"{file} is for a picture of {stated[1]:g} x {stated[0]:g} pixels, and "
            f"{picture.picture} has {picture.sides[1]} x {picture.sides[0]}. It may have been "
            "resized or turned since it was labelled: export the labels again with the pictures."
        )
