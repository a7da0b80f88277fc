"""YOLO: a text file for each picture, and the classes' names in a file of their own."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from edgeq.data.lines import lines_of
from edgeq.data.marks.boxes import Mark, Marked
from edgeq.errors import EdgeqError

NAMES_FILE = re.compile(r"classes\.txt|.*\.names|.*\.labels|.*\.ya?ml", re.I)
_MOST_CLASSES = 10_000


class _Settings(msgspec.Struct):
    names: list[str | int] | dict[int, str | int] | None = None


def class_names(files: Sequence[Path]) -> tuple[str, ...]:
    """The names in the first of `files` that has any."""
    for file in files:
        lines = lines_of(file, f"The list of classes {file}")
        if file.suffix.lower() in (".yaml", ".yml"):
            lines = _names_in_yaml("\n".join(lines), file)
        if names := tuple(filter(None, map(str.strip, lines))):
            return names
    return ()


def _names_in_yaml(text: str, file: Path) -> list[str]:
    import yaml

    try:
        # Every value is loaded as text, so that a class may be called "no".
        fields = yaml.load(text, yaml.BaseLoader)
        names = msgspec.convert(fields or {}, _Settings, strict=False, str_keys=True).names or []
        return [str(names[number]) for number in range(len(names))]
    except (yaml.YAMLError, msgspec.ValidationError, KeyError, RecursionError) as error:
        raise EdgeqError(
            f"{file} does not list the classes as YOLO does ({error}). Give `names` a list, or "
            "numbers from 0."
        ) from None


def with_yolo_marks(picture: Marked, file: Path, names: Sequence[str]) -> Marked:
    marks = []
    for number, line in enumerate(lines_of(file, f"The annotation {file}"), 1):
        try:
            marks += [_mark(line.split(), picture.sides, names)] if line.strip() else []
        except ValueError as error:
            raise EdgeqError(
                f"Line {number} of {file} is no YOLO label ({error}). Give a class's number, and "
                "the centre's x and y, the width and the height, as shares of the picture."
            ) from None
    return replace(picture, marks=tuple(marks), file=file)


def _mark(words: list[str], sides: tuple[int, int], names: Sequence[str]) -> Mark:
    """Two numbers are a point, four a box, and six or more the corners of an outline."""
    kind, *numbers = map(float, words)
    if not (kind.is_integer() and 0 <= kind < (len(names) or _MOST_CLASSES)):
        raise ValueError(f"the class {words[0]} is unknown, as {len(names)} are named")
    if not numbers or len(numbers) % 2:
        raise ValueError(f"it has {len(words)} numbers")
    xs, ys = numbers[::2], numbers[1::2]
    if len(numbers) == 4:
        xs, ys = ([middle - size / 2, middle + size / 2] for middle, size in (xs, ys))
    height, width = sides
    corners = min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height
    if min(numbers[2:4], default=0) < 0 and len(numbers) == 4:
        raise ValueError("its size is negative")
    return Mark(names[int(kind)] if names else str(int(kind)), corners)
