"""Pairs the pictures in a folder with their marks, however a labelling tool has laid them out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from edgeq.data.folders import Listing, files_under
from edgeq.data.lines import lines_of
from edgeq.data.marks.boxes import Boxes, Marked, checked
from edgeq.data.marks.coco import read_coco
from edgeq.data.marks.masks import Masks
from edgeq.data.marks.voc import with_voc_marks
from edgeq.data.marks.yolo import NAMES_FILE, class_names, with_yolo_marks
from edgeq.data.pixels import is_picture, sides_of
from edgeq.data.source import Answers
from edgeq.data.splits import chosen_part, part_names, split_and_rest, split_in
from edgeq.errors import EdgeqError, some
from edgeq.files import read_file

BOXES: Answers = "boxes"
MASKS: Answers = "masks"
_OF_PICTURES = re.compile(r"(jpeg|png)?images?|imgs?(_dir)?|pictures|photos|frames|data", re.I)
_OF_MARKS = re.compile(
    r"annotations?|ann(s|_dir)?|labels?|masks?|xmls?|gt|ground_?truth|segmentationclass(png)?", re.I
)
_MASK_ENDING = re.compile(r"[_.-](mask|label|gt|seg)$", re.I)
_NOT_A_LABEL = re.compile(r"(readme|licen[cs]e|labelmap|requirements).*|classes|default", re.I)
_COCO_KEYS = re.compile(rb'"(images|annotations|categories)"\s*:\s*\[')


def _split_of(name: str) -> str | None:
    """The part that a file's folder is, such as "train" for images/train2017 or obj_train_data."""
    folders = PurePosixPath(name).parts[:-1]
    return next(filter(None, (split_in(x.removeprefix("obj_")) for x in folders)), None)


def _is_mask(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(_MASK_ENDING.search(path.stem) or any(map(_OF_MARKS.fullmatch, path.parts[:-1])))


def _key(name: str, is_mask: bool = False) -> tuple[str, ...]:
    """What a picture shares with its file of marks: the path, less the folders of their kinds."""
    path = PurePosixPath(name)
    folders = (
        x for x in path.parts[:-1] if not (_OF_PICTURES.fullmatch(x) or _OF_MARKS.fullmatch(x))
    )
    return *folders, _MASK_ENDING.sub("", path.stem) if is_mask else path.stem


@dataclass(frozen=True)
class MarkedFolder:
    folder: Path
    title: str
    apart: Path | None = None
    """A COCO file, or a folder of marks, that the user has named."""

    @classmethod
    def at(cls, path: Path, title: str, labels: Path | None) -> "MarkedFolder | None":
        """A COCO file's pictures lie beside it, or beside its folder of annotations."""
        if path.is_dir():
            return cls(path, title, labels)
        if path.suffix.lower() != ".json":
            return None
        is_filed = _OF_MARKS.fullmatch(path.resolve().parent.name)
        return cls(path.resolve().parents[1] if is_filed else path.parent, title, path)

    @cached_property
    def _names(self) -> list[str]:
        return files_under(self.folder)

    @cached_property
    def _pictures(self) -> list[str]:
        skipped = "SegmentationObject/", "ImageSets/"
        return [
            x for x in self._names if is_picture(x) and not (_is_mask(x) or x.startswith(skipped))
        ]

    def _files(self, wanted: Callable[[str], object]) -> dict[str, Path]:
        """The files of marks that are `wanted`, by their names within their folder."""
        if self.apart and not self.apart.is_dir():
            return {self.apart.name: self.apart} if wanted(self.apart.name) else {}
        folder, names = (
            (self.apart, files_under(self.apart)) if self.apart else (self.folder, self._names)
        )
        return {name: folder / name for name in names if wanted(name)}

    @cached_property
    def _formats(self) -> dict[str, dict[str, Path]]:
        """The files of each format that has any for these pictures."""

        def is_label(name: str) -> bool:
            path = PurePosixPath(name)
            is_list = "ImageSets" in path.parts or (split_in(path.stem) and len(path.parts) == 1)
            return path.suffix.lower() == ".txt" and not (
                is_list or _NOT_A_LABEL.fullmatch(path.stem)
            )

        keys = set(map(_key, self._pictures))
        found = {
            "Pascal VOC": self._files(lambda x: x.lower().endswith(".xml")),
            "YOLO text": self._files(is_label),
            MASKS: self._files(lambda x: is_picture(x) and (self.apart or _is_mask(x))),
        }
        found = {k: x for k, x in found.items() if keys & {_key(name, k == MASKS) for name in x}}
        lists = self._files(lambda x: x.lower().endswith(".json"))
        lists = {k: x for k, x in lists.items() if x == self.apart or _is_coco(x)}
        return found | ({"COCO JSON": lists} if lists else {})

    @property
    def kinds(self) -> set[Answers]:
        """BOXES, MASKS, both or neither."""
        return {MASKS if name == MASKS else BOXES for name in self._formats}

    @property
    def has_class_folders(self) -> bool:
        folders = {_key(name)[:-1] for name in self._pictures}
        return len({x for inner in folders for x in inner if not split_and_rest(x)[0]}) > 1

    def _lists(self, kind: str) -> dict[str, Path]:
        """The files that name the pictures of each part, as Pascal VOC has them."""
        inner = "ImageSets/Segmentation" if kind == MASKS else "ImageSets/Main"
        paths = (self.folder / name for name in self._names if name.startswith(inner + "/"))
        return {path.stem: path for path in paths if split_in(path.stem)}

    def parts(self, kind: str) -> tuple[str, ...]:
        if kind == BOXES and "COCO JSON" in self._formats:
            return tuple(filter(None, self._coco_parts()))
        return tuple(self._lists(kind)) or part_names([_split_of(x) or "" for x in self._pictures])

    def _coco_parts(self) -> dict[str | None, Path]:
        files = self._formats["COCO JSON"]
        parts = {_split_of(x) or split_and_rest(path.stem)[0]: path for x, path in files.items()}
        if len(parts) < len(files) or (None in parts and len(parts) > 1):
            raise EdgeqError(f"{self.title} has the COCO files {some(files)}. Give one as --data.")
        return parts

    def _part(self, kind: str, split: str | None) -> str | None:
        parts = self.parts(kind)
        if split is None and len(parts) <= 1:
            return parts[0] if parts else None
        return chosen_part(parts, split, self.title)

    def listing(self, kind: str, split: str | None) -> Listing:
        """The pictures of one part, with their marks of that kind."""
        part, formats = self._part(kind, split), [x for x in self._formats if x != MASKS]
        if kind == MASKS:
            pairs = self._paired(MASKS, MASKS, part)
            if bare := [name for name, mask in pairs.items() if mask is None]:
                raise EdgeqError(f"{self.title} has no mask for {some(bare, 3)}. Add or remove it.")
            masks = Masks.in_files({x: self.folder / name for name, x in pairs.items() if x})
            return Listing(self.folder, tuple(pairs), None, masks)
        if len(formats) > 1:
            raise EdgeqError(
                f"{self.title} has boxes as {' and as '.join(formats)}. Name the file or the "
                "folder of those to use with --labels."
            )
        boxes = checked(self._boxes(formats[0], part))
        names = tuple(x.picture.relative_to(self.folder).as_posix() for x in boxes.pictures)
        if not names:
            raise EdgeqError(f"{self.title} lists no pictures. Export it again, with some.")
        return Listing(self.folder, names, None, boxes)

    def _boxes(self, format: str, part: str | None) -> Boxes:
        if format == "COCO JSON":
            file = self._coco_parts()[part]
            return read_coco(file, partial(self._locate, file, part))
        read, names = with_voc_marks, tuple[str, ...]()
        if format == "YOLO text":
            lists = self._files(lambda x: NAMES_FILE.fullmatch(PurePosixPath(x).name))
            above = (
                x for x in self.folder.resolve().parent.glob("*.yaml") if split_in(self.folder.name)
            )
            near = (self.folder / x for x in self._names if NAMES_FILE.fullmatch(x))
            names = class_names([*lists.values(), *near, *above])
            read = partial(with_yolo_marks, names=names)
        pictures = []
        for name, own in self._paired(format, BOXES, part).items():
            bare = Marked(self.folder / name, sides_of(self.folder / name), ())
            pictures.append(read(bare, own) if own else bare)
        return Boxes(tuple(pictures), format, names, format == "YOLO text" and not names)

    def _paired(self, format: str, kind: str, part: str | None) -> dict[str, Path | None]:
        """Each picture of the part, with its file of marks if it has one."""
        files = {_key(name, kind == MASKS): path for name, path in self._formats[format].items()}
        pictures = _by_key(self._pictures, self.title)
        if part is not None and (file := self._lists(kind).get(part)):
            stems = [x.strip() for x in lines_of(file, f"The list {file}") if x.strip()]
            keys = [tuple(x.split("/")) for x in stems]
            keys = [x if x in pictures else _key(stem) for x, stem in zip(keys, stems, strict=True)]
            wanted = dict.fromkeys(keys, file)
        else:
            wanted = {
                x: path for x, path in files.items() if _split_of("/".join(x)) in (part, None)
            }
            keys = [key for key, name in pictures.items() if part in (None, _split_of(name))]
        if lost := [key for key in wanted if key not in pictures]:
            raise self._missing(wanted[lost[0]], lost[0][-1])
        return {pictures[key]: files.get(key) for key in keys}

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._pictures:
            found.setdefault(PurePosixPath(name).name, []).append(name)
        return found

    def _locate(self, file: Path, part: str | None, stated: str) -> Path:
        """Tools write paths from other computers, so the file's name counts first, then its part,
        and then as much of its path as there is."""
        steps = PurePosixPath(stated.replace("\\", "/")).parts or ("",)
        found = self._by_file_name.get(steps[-1], [])
        found = [name for name in found if _split_of(name) in (part, None)] or found
        for count in range(2, len(steps) + 1):
            found = [x for x in found if PurePosixPath(x).parts[-count:] == steps[-count:]] or found
        if len(found) > 1:
            raise EdgeqError(f"{file} names {stated!r}, which may be {some(found, 3)}. Keep one.")
        if not found:
            raise self._missing(file, stated)
        return self.folder / found[0]

    def _missing(self, file: Path, name: str) -> EdgeqError:
        return EdgeqError(
            f"{file} is for the picture {name!r}, which is missing from {self.folder}. Put it "
            "back, or remove its annotation."
        )


def _by_key(names: Iterable[str], title: str) -> dict[tuple[str, ...], str]:
    found: dict[tuple[str, ...], str] = {}
    for name in names:
        if (other := found.setdefault(_key(name), name)) != name:
            raise EdgeqError(
                f"{title} has the pictures {other!r} and {name!r}, which would share one "
                "annotation. Rename or remove one."
            )
    return found


def _is_coco(path: Path) -> bool:
    return len(set(_COCO_KEYS.findall(read_file(path, "annotation").replace(b"\0", b"")))) == 3
