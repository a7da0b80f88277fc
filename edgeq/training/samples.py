"""What a network learns from: samples in a balanced order, their labels and a teacher's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from edgeq.ops.grids import Floats
from edgeq.training.augmentation import Augmenter, Warp, mixed

if TYPE_CHECKING:
    from edgeq.training.sound import SoundAugmenter

Indices = NDArray[np.int64]
Forward = Callable[[Floats], Sequence[Floats]]
"""A function from samples to a model's outputs, each before any final Softmax."""


class Teacher:
    """A model whose outputs are the targets. It sees each sample as the student does, unless it
    `remembers`: it then runs once on each unchanged sample, which costs far less."""

    def __init__(self, run: Forward, sample_count: int, remembers: bool) -> None:
        self.run, self.remembers = run, remembers
        self._is_known = np.zeros(sample_count, bool)
        self._kept: list[Floats] = []

    def recall(self, indices: Indices, samples: Floats) -> list[Floats]:
        """The outputs for the unchanged `samples`, whose numbers are `indices`."""
        if not self._is_known[indices].all():
            outputs = self.run(samples)
            self._kept = self._kept or [
                np.empty((len(self._is_known), *x.shape[1:]), np.float32) for x in outputs
            ]
            for kept, output in zip(self._kept, outputs, strict=True):
                kept[indices] = output
            self._is_known[indices] = True
        return [kept[indices] for kept in self._kept]


@dataclass(frozen=True)
class Batch:
    samples: Floats
    labels: Floats | None
    """Each sample's share of each class, or what another task's loss takes."""
    targets: Sequence[Floats]
    """The teacher's outputs, or none without a teacher."""


@dataclass(frozen=True)
class TrainingSet:
    floats: Callable[[Indices], Floats]
    indices: Indices
    """The numbers of the samples that training may see."""
    labels: Indices | None = None
    """The class of every sample, by its number."""
    class_count: int = 0
    teacher: Teacher | None = None
    augmenter: "Augmenter | SoundAugmenter | None" = None
    when_cut: Indices | None = None
    """For each class, the one that a cut clip of it is given."""
    strata: Indices | None = None
    """The class of every sample, where rare classes are to be drawn more often."""
    answers: Callable[[Indices, Floats, Warp], Floats] | None = None
    """For other tasks, a function from some samples' numbers, their augmented values and their
    Warp to their labels."""

    @cached_property
    def draws(self) -> Indices | None:
        """How many samples of each class an epoch has. They go by the square root of the class's
        size, since even numbers would repeat the few samples of a rare class too often."""
        if self.strata is None:
            return None
        weights = np.sqrt(np.bincount(self.strata[self.indices], minlength=self.class_count))
        edges = np.rint(weights.cumsum() * (len(self.indices) / weights.sum()))
        return np.asarray(np.diff(edges, prepend=0), np.int64)

    def epoch(self, random: np.random.Generator) -> Indices:
        """The numbers of one epoch's samples, in order."""
        if self.strata is None or self.draws is None:
            return random.permutation(self.indices)
        classes = self.strata[self.indices]
        drawn = [
            np.resize(random.permutation(self.indices[classes == number]), count)
            for number, count in enumerate(self.draws.tolist())
        ]
        return random.permutation(np.concatenate(drawn))

    def batch(self, indices: Indices, random: np.random.Generator) -> Batch:
        samples = unchanged = self.floats(indices)
        labels, shares, warp = None, None, Warp()
        targets: Sequence[Floats] = ()
        if self.augmenter:
            shares = self.augmenter.strengths.mixup_shares(len(indices), random)
            samples, warp = self.augmenter(samples, random)
            samples = mixed(samples, shares)
        if self.answers:
            labels = self.answers(indices, samples, warp)
        if self.labels is not None:
            classes = self.labels[indices]
            if warp.is_cut is not None and self.when_cut is not None:
                classes = np.where(warp.is_cut, self.when_cut[classes], classes)
            is_class = classes[:, None] == np.arange(self.class_count)
            labels = mixed(is_class.astype(np.float32), shares)
        if self.teacher and self.teacher.remembers:
            targets = [mixed(x, shares) for x in self.teacher.recall(indices, unchanged)]
        elif self.teacher:
            targets = self.teacher.run(samples)
        return Batch(samples, labels, targets)
