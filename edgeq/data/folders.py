"""A folder of pictures, of sound or of CSV files: its parts, its classes and its files."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

import numpy as np

from edgeq.data.labels import Labels
from edgeq.data.marks.boxes import Boxes
from edgeq.data.marks.masks import Masks
from edgeq.data.pixels import is_picture
from edgeq.data.sound import is_sound
from edgeq.data.splits import are_splits, chosen_part
from edgeq.errors import EdgeqError, some, warn

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir")
_TABLE = re.compile(r".*\.[ct]sv(\.gz)?", re.I)
_TEXT = re.compile(r"(?!(.*/)?(readme|licen[cs]e)[^/]*$).*\.(txt|dat|log)(\.gz)?", re.I)
_ARRAYS = re.compile(r".*\.np[yz]|.*images.idx3.*", re.I)


@dataclass(frozen=True)
class Listing:
    folder: Path
    names: tuple[str, ...]
    """The files' paths within the folder, with forward slashes."""
    labels: Labels | None
    """The name of each file's class folder."""
    marks: Boxes | Masks | None = None

    @property
    def has_pictures(self) -> bool:
        return is_picture(self.names[0])


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _refuse(error: OSError) -> None:
    raise EdgeqError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")


def _entries(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the folders, and of the files, directly in `folder`."""
    _, folders, files = next(os.walk(folder, onerror=_refuse))
    return sorted(filterfalse(_is_clutter, folders)), sorted(filterfalse(_is_clutter, files))


def files_under(folder: Path) -> list[str]:
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(x for x in folders if not _is_clutter(x))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += [prefix + name for name in names if not _is_clutter(name)]
    return sorted(found, key=lambda name: name.replace("/", "\0"))


def parts_of(folder: Path) -> tuple[list[str], bool]:
    """The folders or files that are the data set's parts, if it has any; and whether they lie
    within each class's folder, as in cats/train."""
    folders, files = _entries(folder)
    if are_splits(folders):
        return folders, False
    files = [x for x in files if any(kind.fullmatch(x) for kind in (_TABLE, _TEXT, _ARRAYS))]
    if are_splits([name.split(".")[0] for name in files]):
        inside = [name for name in files_under(folder) if "/" in name]
        if not any(is_picture(x) or is_sound(x) or _TABLE.fullmatch(x) for x in inside):
            return files, False
    inner = {name for top in folders for name in _entries(folder / top)[0]}
    return (sorted(inner), True) if are_splits(sorted(inner)) else ([], False)


def opened_folder(folder: Path, split: str | None, title: str) -> Listing | Path:
    """The files of the folder or of one of its parts; or that part, if it is a file."""
    parts, are_inner = parts_of(folder)
    if not parts and split is None:
        return _listing(folder, None, title)
    # Any folder of class folders can be chosen, whatever its name.
    parts = parts or [name for name in _entries(folder)[0] if _entries(folder / name)[0]]
    part = chosen_part(parts, split, title)
    if are_inner:
        return _listing(folder, part, title)
    if not (folder / part).is_dir():
        return folder / part
    return _listing(folder / part, None, title)


def _listing(folder: Path, inner_part: str | None, title: str) -> Listing:
    everything = files_under(folder)
    if inner_part:
        everything = [name for name in everything if name.split("/")[1:-1][:1] == [inner_part]]
    kinds: list[Callable[[str], object]] = [is_picture, is_sound, _TABLE.fullmatch, _TEXT.fullmatch]
    pictures, sounds, tables, texts = (list(filter(kind, everything)) for kind in kinds)
    files = max(pictures, sounds, key=len) or tables or texts
    if not files:
        raise EdgeqError(
            f"{title} holds no pictures, sound or CSV files. Give a folder with a folder of those "
            "for each class, or the path of one data file."
        )
    filed = [name for name in files if "/" in name]
    if strays := sorted(set(everything).difference(filed or files)):
        noun = "pictures" if files is pictures else "sound" if files is sounds else "CSV files"
        place = " in a class's folder" if filed else ""
        warn(f"In {folder}, these are not {noun}{place}, and are left out: {some(strays, 3)}.")
    if not filed:
        return Listing(folder, tuple(files), None)
    tops = np.array([name.partition("/")[0] for name in filed])
    doubt = None if inner_part else _doubt(filed, title)
    return Listing(folder, tuple(filed), Labels(tops, "the folders", None, True, doubt))


def _doubt(files: list[str], title: str) -> str | None:
    """Where every folder holds the same folders, either level may be the classes."""
    inner: dict[str, set[str]] = {}
    for name in files:
        top, *rest = name.split("/")
        inner.setdefault(top, set()).add(rest[0] if len(rest) > 1 else "")
    shared = set.intersection(*inner.values())
    if len(shared) < 2 or any("" in names for names in inner.values()):
        return None
    return (
        f"{title} has the folders {some(inner, 4)}, and {some(sorted(shared), 4)} within each. If "
        "the inner ones are the classes, choose an outer one with --split. If the outer ones are, "
        "name them with --classes."
    )
