"""COCO: one JSON file for many pictures."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from edgeq.data.marks.boxes import Boxes, Mark, Marked, check_stated_size
from edgeq.data.pixels import sides_of
from edgeq.errors import EdgeqError
from edgeq.files import read_file
from edgeq.text import decoded

_Id = int | str


class _Image(msgspec.Struct):
    id: _Id
    file_name: str
    height: float | None = None
    width: float | None = None


class _Category(msgspec.Struct):
    id: _Id
    name: str
    keypoints: list[str] | None = None


class _Annotation(msgspec.Struct):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = False
    keypoints: list[float] | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(file: Path, locate: Callable[[str], Path]) -> Boxes:
    """`locate` finds a picture by the name that the file has for it."""
    try:
        text = decoded(read_file(file, "annotation")).lstrip("\ufeff")
        held = msgspec.json.decode(text, type=_File, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise EdgeqError(
            f"{file} is no COCO annotation ({error}). Export it as COCO from the labelling tool."
        ) from None
    categories = {str(x.id): x for x in held.categories}
    by_image: dict[str, list[_Annotation]] = {str(x.id): [] for x in held.images}
    if len(by_image) < len(held.images):
        raise EdgeqError(f"{file} gives several images the same id. Export it again.")
    for x in held.annotations:
        for what, key, known in (
            ("image", x.image_id, by_image),
            ("category", x.category_id, categories),
        ):
            if str(key) not in known:
                raise EdgeqError(
                    f"{file} has an annotation for the {what} {key}, which it does not list. Add "
                    f"that {what}, or remove the annotation."
                )
        by_image[str(x.image_id)].append(x)
    pictures = []
    for image in held.images:
        path, marks, keypoints = locate(image.file_name), [], list[Mark]()
        for x in by_image[str(image.id)]:
            (left, top, width, height), category = x.bbox, categories[str(x.category_id)]
            corners = left, top, left + width, top + height
            marks.append(Mark(category.name, corners, bool(x.iscrowd)))
            keypoints += _keypoints(x.keypoints or [], category)
        pictures.append(Marked(path, sides_of(path), tuple(marks), file, tuple(keypoints)))
        check_stated_size(file, (image.height or 0, image.width or 0), pictures[-1])
    return Boxes(tuple(pictures), "COCO JSON", tuple(x.name for x in held.categories))


def _keypoints(numbers: list[float], category: _Category) -> Iterator[Mark]:
    """Each is x, y, and 0 if it is not labelled."""
    names = category.keypoints or [f"{category.name} {n}" for n in range(len(numbers) // 3)]
    for name, x, y, state in zip(names, numbers[::3], numbers[1::3], numbers[2::3], strict=False):
        if state:
            yield Mark(name, (x, y, x, y))
