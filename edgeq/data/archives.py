"""Which arrays of an .npz file are its samples, labels, groups and classes."""

import re
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edgeq.data.array_files import open_array
from edgeq.data.arrays import ArrayReader
from edgeq.data.labels import Labels, are_labels, are_targets
from edgeq.data.splits import chosen_part, part_names, split_and_rest
from edgeq.errors import EdgeqError, some, warn

_ROLES = {
    "inputs": r"inputs?|xs?|data|images?|imgs?|features|samples|signals|arr_0",
    "labels": r"labels?|ys?|targets?|masks?|arr_1",
    "groups": r"(group|subject|speaker|person|user|participant|recording|session)s?(_ids?)?",
    "classes": r"classes|(class|target|label)_?names",
}
"""The names that people give to each. The key itself is the one that edgeq documents."""


def archive_parts(names: list[str]) -> tuple[str, ...]:
    """The parts, of which one must be chosen. There are none beside an array of all samples."""
    return () if _playing("inputs", {name: name for name in names}) else part_names(names)


def _in_part(names: list[str], split: str | None, title: str) -> dict[str, str]:
    """The arrays of one part, each with what its name says besides."""
    parts = part_names(names) if split else archive_parts(names)
    if split is None and not parts:
        return {name: name for name in names}
    part = parts[0] if split is None and len(parts) == 1 else chosen_part(parts, split, title)
    meanings = {name: split_and_rest(name) for name in names}
    return {
        name: rest
        for name, (own, rest) in meanings.items()
        if own == part or (own is None and re.fullmatch(_ROLES["classes"], name, re.I))
    }


def _playing(role: str, meanings: dict[str, str]) -> list[str]:
    exact = [name for name, meaning in meanings.items() if meaning == role]
    return exact or [
        x for x, meaning in meanings.items() if re.fullmatch(_ROLES[role], meaning, re.I)
    ]


def labels_name(names: list[str], role: str, split: str | None, title: str) -> str:
    """The array to read from a file of labels or of groups."""
    meanings = _in_part(names, split if archive_parts(names) else None, title)
    if len(found := _playing(role, meanings) or list(meanings)) != 1:
        raise EdgeqError(
            f"{title} holds [{some(names)}], and needs {role!r}. Save it with "
            f"numpy.savez(file, {role}=...)."
        )
    return found[0]


def archive_reader(path: Path, names: list[str], split: str | None, what: str) -> ArrayReader:
    title = f"The {what} {path}"
    meanings = _in_part(names, split, title)
    found = {role: _playing(role, meanings) for role in _ROLES}
    unknown = [name for name in meanings if not any(name in x for x in found.values())]
    if len(samples := found["inputs"] or unknown or (names if len(names) == 1 else [])) != 1:
        raise EdgeqError(
            f"{title} holds [{some(names)}], and it is not clear which is the samples. Save it "
            "with numpy.savez(file, inputs=..., labels=...)."
        )
    rows, used = open_array(path, what, samples[0]), set(samples)

    def array(role: str) -> tuple[str, NDArray[Any]] | None:
        """An array that does not have its documented name is taken only if it fits."""
        names = [name for name in found[role] if name not in used]
        if len(names) != 1:
            return None
        is_documented = meanings[names[0]] == role and role != "groups"
        try:
            held = open_array(path, what, names[0])
            values = held.whole() if is_documented or len(held.shape) <= 3 else None
        except EdgeqError:
            if is_documented:
                raise
            values = None
        fits = values is not None and (role == "classes" or are_labels(values, count))
        fits |= role == "labels" and values is not None and are_targets(values, count)
        if values is None or not (fits or is_documented):
            warn(f"{title} has the array {names[0]!r}, which is left out: it holds no {role}.")
            return None
        used.add(names[0])
        return f"the array {names[0]!r}", values

    count = rows.shape[0] if rows.shape else 0
    labels, groups = (Labels(x[1], x[0]) if x else None for x in map(array, ("labels", "groups")))
    listed = array("classes")
    classes = tuple(listed[1].ravel().astype(str).tolist()) if listed else None
    notes = [] if samples == ["inputs"] else [f"the array {samples[0]!r}"]
    if unused := [name for name in meanings if name not in used]:
        notes.append(f"left out: {some(unused, 8)}")
    return ArrayReader(rows, title, labels, groups, classes, tuple(notes))
