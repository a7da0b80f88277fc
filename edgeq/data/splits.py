"""The names of a data set's parts, as its folders, files and arrays spell them."""

import re
from collections.abc import Sequence

from edgeq.errors import EdgeqError, some

_SPELLINGS = {
    "train": "train|training|trn",
    "validation": "val|valid|validation|validate|dev",
    "test": "test|testing|tst|t10k|eval|evaluation|holdout|publictest|privatetest",
    "trainval": "trainval",
}
_FILLERS = r"(set|data|dataset|images?|imgs?|split|part|samples|files|logs|\d+)*"


def split_and_rest(name: str) -> tuple[str | None, str]:
    """The part that a name such as x_train or TestSet speaks of, and what else it says."""
    words = [word.lower() for word in re.findall(r"t10k|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
    for i, word in enumerate(words):
        for split, spellings in _SPELLINGS.items():
            if found := re.fullmatch(rf"([xy]?)(?:{spellings})([xy]|{_FILLERS})", word):
                return split, "_".join(
                    filter(None, [*words[:i], *found.group(1, 2), *words[i + 1 :]])
                )
    return None, name


def split_in(name: str) -> str | None:
    """The part that `name` is, with no more than a word such as "set" or "data" beside it."""
    split, rest = split_and_rest(name)
    return split if re.fullmatch(rf"(public|private)?{_FILLERS}", rest.replace("_", "")) else None


def are_splits(names: Sequence[str]) -> bool:
    """Whether folders or files of these names are parts. One class may well be called "train"."""
    if len(names) == 1:
        return split_in(names[0]) is not None
    by_rest: dict[str, set[str]] = {}
    for name in names:
        split, rest = split_and_rest(name)
        if split:
            by_rest.setdefault("" if split_in(name) else rest, set()).add(split)
    return any(len(splits) > 1 for splits in by_rest.values())


def part_names(names: Sequence[str]) -> tuple[str, ...]:
    """The usual names of the parts among `names`: train, validation and test."""
    found = {split_and_rest(name)[0] for name in names}
    return tuple(split for split in _SPELLINGS if split in found)


def chosen_part(names: Sequence[str], wanted: str | None, title: str) -> str:
    """The one of `names` that is the part `wanted`, however either spells it."""
    if not names:
        raise EdgeqError(f"{title} names no parts, so it has none called {wanted!r}. Omit --split.")
    if wanted is None:
        raise EdgeqError(f"{title} is split into {some(names)}. Choose one with --split.")
    found = [name for name in names if name.casefold() == wanted.casefold()]
    if not found and (split := split_in(wanted)):
        found = [name for name in names if split_and_rest(name)[0] == split]
    if len(found) != 1:
        raise EdgeqError(
            f"{title} has {'several parts' if found else 'no part'} called {wanted!r}. Give "
            f"--split one of {some(found or names)}."
        )
    return found[0]
