"""Pascal VOC: an XML file for each picture."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from edgeq.data.marks.boxes import Mark, Marked, check_stated_size
from edgeq.errors import EdgeqError
from edgeq.files import read_file
from edgeq.text import decoded


def with_voc_marks(picture: Marked, file: Path) -> Marked:
    try:
        root = ElementTree.fromstring(decoded(read_file(file, "annotation")).lstrip("\ufeff \r\n"))
        if root.tag != "annotation":
            raise ValueError(f"it holds a <{root.tag}>, and no <annotation>")
        stated = [float(root.findtext(f"size/{side}") or 0) for side in ("height", "width")]
        marks = tuple(map(_mark, root.findall("object")))
    except (ElementTree.ParseError, ValueError) as error:
        raise EdgeqError(
            f"{file} is no Pascal VOC annotation ({error}). Save it again from the labelling tool."
        ) from None
    check_stated_size(file, (stated[0], stated[1]), picture)
    return replace(picture, marks=marks, file=file)


def _mark(element: ElementTree.Element) -> Mark:
    def text(path: str) -> str:
        if not (found := (element.findtext(path) or "").strip()):
            raise ValueError(f"an <object> lacks {path}")
        return found

    paths = [f"bndbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax")]
    if element.find("bndbox") is None and element.find("point") is not None:
        paths = ["point/x", "point/y"] * 2
    left, top, right, bottom = (float(text(path)) for path in paths)
    is_difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
    return Mark(text("name"), (left, top, right, bottom), is_difficult)
