"""Sets samples aside for scoring, so that they say how a network does on data that is new to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset
from edgeq.errors import EdgeqError, some, warn
from edgeq.training.samples import Indices

FEWEST_SAMPLES = 20
_SCARCE = 10
MOST_HELD_OUT = 2000


class Holdout(NamedTuple):
    training: Indices
    held_out: Indices
    how: str
    """Says in a few words which samples are held out."""


def check_enough(dataset: Dataset, labels: Indices | None, names: Sequence[str]) -> None:
    """`names` are those of the classes, where training has the labels alone to go by."""
    if len(dataset) < FEWEST_SAMPLES:
        raise EdgeqError(
            f"{dataset.title} has {len(dataset)} samples, which is too few to learn from and to "
            f"score on. Give at least {FEWEST_SAMPLES}, and better some hundreds of each class."
        )
    if labels is None or not names:
        return
    if len(names) < 2:
        raise EdgeqError(
            f"{dataset.title} has only the class {names[0]!r}. Add samples of another class, such "
            "as the background that it is to be told from."
        )
    counts = dict(zip(names, np.bincount(labels, minlength=len(names)).tolist(), strict=True))
    if lone := [name for name, count in counts.items() if count < 2]:
        amount = "only one sample" if all(counts[name] for name in lone) else "one sample or none"
        raise EdgeqError(
            f"{dataset.title} has {amount} of the class {some(lone)}. A class needs one to learn "
            "from and one to be scored on: add samples, remove the class, or correct a mistyped "
            "label."
        )
    if scarce := [name for name, count in counts.items() if count < _SCARCE]:
        warn(
            f"{dataset.title} has under {_SCARCE} samples of the class {some(scarce)}. Expect it "
            "to be missed often, and add more."
        )


def clusters_of(dataset: Dataset) -> Indices | None:
    """Numbers that samples share where they are not independent: their groups, or their runs."""
    if dataset.groups is not None:
        return dataset.groups
    return None if dataset.windows is None else dataset.windows.run


def hold_out(dataset: Dataset, labels: Indices | None, seed: int) -> Holdout:
    """A tenth of each class; up to a fifth of a small data set, and less of a large one."""
    count, random = len(dataset), np.random.default_rng(seed)
    least = 0 if dataset.marks else min(count / 5, 200)  # a marked picture holds many answers
    share = np.clip(count / 10, least, MOST_HELD_OUT) / count
    classes = np.zeros(count, np.int64) if labels is None else labels
    is_held, clusters = np.zeros(count, bool), clusters_of(dataset)
    if clusters is not None:
        is_held = _whole_clusters(clusters, classes, share, random)
    if clusters is not None and is_held.any():
        what = "runs of the log" if dataset.groups is None else "groups"
        held, every = (len(np.unique(x)) for x in (clusters[is_held], clusters))
        return Holdout(
            np.flatnonzero(~is_held), np.flatnonzero(is_held), f"{held:,} whole {what} of {every:,}"
        )
    if clusters is not None:
        warn(
            f"{dataset.title} has too few groups or recordings to hold whole ones out, so the "
            "score will flatter the network. Record each class again, or give --validation."
        )
    if dataset.windows is not None:
        return _ends_of_runs(dataset, share)
    for number in np.unique(classes):
        members = random.permutation(np.flatnonzero(classes == number))
        is_held[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = True
    how = "a random part" if labels is None else "a random part of each class"
    return Holdout(np.flatnonzero(~is_held), np.flatnonzero(is_held), how)


def _whole_clusters(
    clusters: Indices, classes: Indices, share: float, random: np.random.Generator
) -> NDArray[np.bool_]:
    """Takes each cluster that brings the held-out samples nearer to their `share` of every class,
    or brings a class that they lack. Every class keeps at least half of its clusters. None is taken
    unless most classes can be scored."""
    numbers = np.unique(clusters, return_inverse=True)[1]
    sizes = np.zeros((numbers.max() + 1, classes.max() + 1), np.int64)
    np.add.at(sizes, (numbers, classes), 1)
    wanted, spare = share * sizes.sum(axis=0), np.count_nonzero(sizes, axis=0) // 2
    held, is_taken = np.zeros_like(spare), np.zeros(len(sizes), bool)
    for number in random.permutation(len(sizes)):
        size = sizes[number]
        is_nearer = np.abs(held + size - wanted).sum() < np.abs(held - wanted).sum()
        if spare[size > 0].all() and (is_nearer or not held[size > 0].all()):
            held, spare, is_taken[number] = held + size, spare - (size > 0), True
    return np.asarray(is_taken[numbers] & (2 * np.count_nonzero(held) > np.count_nonzero(wanted)))


def _ends_of_runs(dataset: Dataset, share: float) -> Holdout:
    """The last windows of each run. Those that overlap them are used for nothing."""
    assert dataset.windows is not None
    starts, length = dataset.windows.start, dataset.windows.length
    is_held, is_learned = np.zeros(len(starts), bool), np.ones(len(starts), bool)
    for run in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(dataset.windows.run)) + 1):
        first = run[-math.ceil(share * len(run))]
        if (is_before := starts[run] + length <= starts[first]).any():
            is_held[first : run[-1] + 1], is_learned[run] = True, is_before
    if not is_held.any():
        raise EdgeqError(
            f"{dataset.title} has no run that is long enough for one window to learn from and "
            "another to score on. Give longer logs, a shorter --window, or --validation."
        )
    return Holdout(
        np.flatnonzero(is_learned), np.flatnonzero(is_held), "the end of each run of the log"
    )


def sampling_error(is_right: NDArray[np.bool_], clusters: Indices | None) -> float:
    """The standard error of an accuracy. One right and one wrong answer are added, so that even a
    perfect score has one. Samples of one cluster tend to fail together, which makes it larger."""
    count = len(is_right)
    share = (is_right.sum() + 1) / (count + 2)
    variance = share * (1 - share) / (count + 2)
    if clusters is not None and (groups := len(np.unique(clusters))) > 1:
        excess = np.bincount(clusters, is_right - is_right.mean())
        variance = max(variance, groups / (groups - 1) * np.square(excess).sum() / count**2)
    return math.sqrt(variance)
