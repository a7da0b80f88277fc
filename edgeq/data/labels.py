"""Labels, as numbers or as names, matched with a model's classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.cells import is_number
from edgeq.errors import EdgeqError, some, warn

_WHOLE = re.compile(r"[-+]?\d{1,18}([.,]0*)?|\d\.0*e\+00")
_FRACTION = re.compile(r"[-+]?(\d*[.,]\d+(e[-+]?\d+)?|\d+e-\d+|inf)|nan", re.I)
_MOST_GRADES = 10
"""So few different fractions may be grades, or classes with a slip in them."""
_SEPARATORS = r"[\s_/\\:.,'\u2019|-]+"


@dataclass(frozen=True)
class Labels:
    """A class, or a group, for each sample, as the data gives it."""

    values: NDArray[Any]
    origin: str
    """Where they come from, as in "the column 'label'"."""
    names: tuple[str, ...] | None = None
    """The classes that the values number, where the same file lists them."""
    are_folders: bool = False
    doubt: str | None = None
    """Why they may not be the classes. It is the refusal unless the classes' names are known."""

    def subset(self, chosen: NDArray[np.intp]) -> "Labels":
        return replace(self, values=self.values[chosen])

    def checked(self, samples: int, title: str, noun: str = "labels") -> "Labels":
        """The same as a vector of numbers or of text. One-hot rows become numbers. Other rows of
        numbers, and masks, stay as they are for the tasks that take such."""
        values = self.values
        if not are_labels(values, samples):
            hint = " Each row of one-hot labels has a single 1." if values.ndim == 2 else ""
            problem = (
                f"{title} has {samples:,} samples, and {noun} of shape {values.shape}. Give one "
                f"for each sample.{hint}"
            )
            if noun != "labels" or not are_targets(values, samples):
                raise EdgeqError(problem)
            return replace(self, doubt=problem)
        if values.size != samples:
            return replace(self, values=values.argmax(axis=1), origin=f"{self.origin}, one-hot")
        if values.dtype.kind == "S":
            values = np.char.decode(values, errors="replace")
        is_numeric = values.dtype.kind in "biuf"
        return replace(self, values=values.ravel() if is_numeric else values.ravel().astype(str))


def are_labels(values: NDArray[Any], samples: int) -> bool:
    """Whether there is one value, or one one-hot row, for each sample."""
    if values.shape in ((samples,), (samples, 1)):
        return True
    if values.ndim != 2 or len(values) != samples or values.dtype.kind not in "biuf":
        return False
    return bool(((values == 0) | (values == 1)).all() and (values.sum(axis=1) == 1).all())


def are_targets(values: NDArray[Any], samples: int) -> bool:
    """Whether each sample has an array of numbers."""
    return values.ndim > 1 and len(values) == samples and values.dtype.kind in "biuf"


def are_quantities(labels: Labels) -> bool:
    """Whether the labels are all numbers, and cannot be classes: fractions, or several for each."""
    if labels.values.ndim > 1 or labels.are_folders:
        return labels.values.ndim == 2
    kinds = np.unique(labels.values).tolist()
    are_numbers = all(not isinstance(x, str) or is_number(x) for x in kinds)
    return are_numbers and any(_whole(x) is None for x in kinds) and len(kinds) > _MOST_GRADES


def _whole(label: object) -> int | None:
    """The whole number that a label is or spells."""
    if isinstance(label, str):
        return int(re.split("[.,]", label)[0]) if _WHOLE.fullmatch(label) else None
    return int(label) if isinstance(label, int | float) and float(label).is_integer() else None


def _loosely(name: str) -> str:
    """A name without its case, and without the marks between its words: a folder cannot be called
    "T-shirt/top". Other marks tell classes apart, as in "A+" and "A-", or "1.5" and "15"."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    name = re.sub(r"(?<=[^\W\d])\.$", "", name)
    name = re.sub(rf"(?<=\d){_SEPARATORS}(?=\d)", "\0", name)
    return re.sub(rf"(?<=[^\W_]){_SEPARATORS}(?=[^\W_])", "", name)


def in_one_spelling(cells: NDArray[Any], title: str) -> NDArray[Any]:
    """Typed labels, with 1.0 spelt as 1 and a word's rare spellings as its usual one, so that a
    slip neither makes a class nor cuts a run."""
    kinds, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
    names, usual = kinds.tolist(), dict[int | str, int]()
    chosen = np.arange(len(names))
    for i in np.argsort(-counts, kind="stable").tolist():
        name, number = names[i], _whole(names[i])
        first = usual.setdefault(_loosely(name) if number is None else number, i)
        is_same = len({unicodedata.normalize("NFC", x) for x in (name, names[first])}) == 1
        if is_same or number is not None:
            chosen[i] = first
        elif len(name) > 2 and 3 * counts[i] <= counts[first]:
            warn(f"{title} has {name!r} in {counts[i]:,} row(s). It is read as {names[first]!r}.")
            chosen[i] = first
    return np.asarray(kinds[chosen][which])


def place_among(name: str, known: Sequence[str]) -> int | None:
    if name in known:
        return known.index(name)
    close = [i for i, other in enumerate(known) if _loosely(other) == _loosely(name)]
    return close[0] if len(close) == 1 else None


def are_same_classes(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether each of `names` is among `others`, in whatever order."""
    return all(place_among(name, others) is not None for name in names)


def names_in(labels: Labels) -> tuple[str, ...] | None:
    """The names among the labels, sorted as PyTorch and Keras number folders. None for numbers."""
    if labels.values.dtype.kind != "U":
        return None
    names = tuple(filter(None, np.unique(labels.values).tolist()))
    numbers = [x for x in map(_whole, names) if x is not None]
    if len(numbers) < len(names):
        return names
    # Folders such as 1, 2 and 3 are names, where sorting them as text and by size agree.
    is_named = labels.are_folders and numbers == sorted(numbers) != list(range(len(numbers)))
    return names if is_named else None


def classes_in(labels: Labels, title: str) -> tuple[str, ...]:
    """The classes of a model that is yet to be made: names in sorted order, or numbers by size."""
    if labels.doubt:
        raise EdgeqError(labels.doubt)
    kinds, first = (x.tolist() for x in np.unique(labels.values, return_index=True))
    numbers = [x for x in map(_whole, kinds) if x is not None]
    if len(numbers) == len(kinds):
        return tuple(map(str, sorted(set(numbers))))
    are_words = any(isinstance(x, str) and x[:1].isalpha() and x.lower() != "nan" for x in kinds)
    for label, sample in zip(kinds, first, strict=True):
        is_number = not isinstance(label, str) or _FRACTION.fullmatch(label)
        is_fraction = is_number and _whole(label) is None and not (are_words or labels.are_folders)
        if is_fraction or label == "":
            raise EdgeqError(
                f"{title} has the label {label!r} for sample {sample}, which is no class. Give "
                "every sample a name or a whole number."
            )
    spellings = Counter(map(_loosely, kinds))
    if alike := [name for name in kinds if spellings[_loosely(name)] > 1]:
        warn(f"{title} has the classes {some(alike)}, which are kept apart. Check their spelling.")
    return tuple(kinds)


def class_numbers(
    labels: Labels, count: int, classes: Sequence[str] | None, title: str
) -> NDArray[np.int64]:
    """The place of each label among a model's `count` scores, which `classes` may name."""
    if (values := labels.values).ndim > 1:
        raise EdgeqError(labels.doubt)
    kinds, first, which = np.unique(values, return_index=True, return_inverse=True)
    known = classes or _unnamed_classes(labels, count, title)
    wholes = [_whole(label) for label in kinds.tolist()]
    if labels.names and not any(x is None for x in wholes):
        places = _listed_places(wholes, labels.names, known)
    else:
        places = _number_places(labels, wholes, known, count, title)
    for i, label in enumerate(kinds.tolist()):
        if isinstance(label, str) and (wholes[i] is None or (label in known and None in wholes)):
            places[i] = place_among(label, known)
    numbers = np.array([-1 if place is None else place for place in places], np.int64)
    if len(strange := first[(numbers < 0) | (numbers >= count)]):
        sample, advice = int(strange.min()), f"Use the numbers 0 to {count - 1}"
        if classes:
            advice += f", or the names {some(classes)}"
        elif None not in wholes and len(wholes) == count <= 30:
            order = ",".join(map(str, sorted(x for x in wholes if x is not None)))
            advice += f". If the labels are the classes' names, give --classes {order}"
        raise EdgeqError(
            f"{title} has the label {values[sample].item()!r} for sample {sample}, and the model "
            f"has {count} classes. {advice}."
        )
    return numbers[which]


def _unnamed_classes(labels: Labels, count: int, title: str) -> Sequence[str]:
    """The names that the labels themselves give to a model's classes, if any."""
    if labels.doubt:
        raise EdgeqError(labels.doubt)
    names, kinds = names_in(labels) or (), np.unique(labels.values).tolist()
    if len(names) == count:
        return names
    if any(_whole(name) is None for name in names) and "" not in kinds:
        raise EdgeqError(
            f"{title} has {len(names)} classes ({some(names)}), and the model has {count}. Name "
            "the model's classes, in the order of its scores, with --classes."
        )
    if not labels.are_folders:
        return [name for name in names if _whole(name) is None]
    as_text = sorted(map(str, range(count)))
    if any(name in as_text and as_text.index(name) != int(name) for name in kinds):
        raise EdgeqError(
            f"{title} has numbers for folders, and PyTorch and Keras sort those as text: "
            f"{', '.join(as_text[:4])} and so on. Give the order of the model's scores with "
            f"--classes: {','.join(as_text)} or {','.join(map(str, range(count)))}."
        )
    if names and all(0 < (_whole(name) or 0) < count for name in names):
        warn(
            f"{title} has the folders {some(names)}, which are taken for class numbers that count "
            "from 0. If they are names, give --classes."
        )
    return ()


def _listed_places(
    wholes: list[int | None], listed: Sequence[str], known: Sequence[str]
) -> list[int | None]:
    """The places of labels that number their own file's list of classes, or else are in it."""
    names = [_whole(name) for name in listed]
    if set(wholes) <= set(range(len(listed))):
        numbers = wholes
    elif set(wholes) <= set(names):
        numbers = [names.index(x) for x in wholes]
    else:
        return list(wholes)
    if not are_same_classes(listed, known):
        return list(numbers)
    return [place_among(listed[x or 0], known) for x in numbers]


def _number_places(
    labels: Labels, wholes: list[int | None], known: Sequence[str], count: int, title: str
) -> list[int | None]:
    """The places of the labels that are whole numbers. They are all names, or all places."""
    named = {x: place for place, x in enumerate(map(_whole, known)) if x is not None}
    numbers = {x for x in wholes if x is not None}
    moved = sorted(x for x in numbers if named.get(x, x) != x)
    if not moved:
        return list(wholes)
    may_be_places = numbers <= set(range(count))
    if may_be_places and not numbers <= named.keys():
        warn(
            f"{title} has the label {min(numbers - named.keys())}, which names none of the classes "
            f"{some(known)}. So its labels are taken for places in that list, counted from 0."
        )
        return list(wholes)
    if may_be_places and labels.values.dtype.kind != "U" and named.keys() == set(range(count)):
        raise EdgeqError(
            f"{title} has the label {moved[0]}, which may be the class of that name or the one in "
            f"that place of {some(known)}. For names, give the labels as text. For places, give "
            "--classes with the numbers in rising order."
        )
    return [None if x is None else named.get(x) for x in wholes]
