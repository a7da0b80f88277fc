"""From each decision's scores to events, by the rule of export/eq_events.c."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeq.streaming.scores import Scores


@dataclass(frozen=True)
class EventRule:
    threshold: int
    """The least smoothed score of an event."""
    smoothing: int
    """The decisions whose scores are averaged."""
    quiet: int
    """The decisions after an event that start no other."""
    is_background: tuple[bool, ...]


class Peak(NamedTuple):
    half_hops: int
    """Twice the number of the decision in the middle of those that were averaged."""
    label: int
    score: int


class Level(NamedTuple):
    """One decision after smoothing."""

    best: Peak
    """The highest class that is no background. The first wins a tie."""
    scores: list[int]


class Smoother:
    """Averages each class's last scores. At a stream's start it takes as many as there are."""

    def __init__(self, rule: EventRule) -> None:
        self._rule, self._count = rule, 0
        self._recent = np.zeros((rule.smoothing, len(rule.is_background)), np.int64)

    def levels(self, scores: Scores) -> Iterator[Level]:
        """Takes the next decisions' scores."""
        length, joined = self._rule.smoothing, np.concatenate([self._recent, scores])
        numbers, totals = self._count + np.arange(len(scores)), joined.cumsum(axis=0)
        counts = np.minimum(numbers + 1, length)
        means = (totals[length:] - totals[:-length]) // counts[:, None]
        self._recent, self._count = joined[-length:], self._count + len(scores)
        heard = np.where(self._rule.is_background, -1, means)
        columns = 2 * numbers - counts + 1, heard.argmax(axis=1), heard.max(axis=1)
        return map(Level, map(Peak, *(x.tolist() for x in columns)), means.tolist())


class PeakFinder:
    """An event is a peak of the best class, at or above the threshold. That class gives no other
    until it has been below the threshold."""

    def __init__(self, rule: EventRule) -> None:
        self._rule, self._quiet = rule, 0
        self._rising: Peak | None = None
        self._held: int | None = None
        self.peaks: list[Peak] = []

    def add(self, level: Level) -> None:
        best, threshold = level.best, self._rule.threshold
        if self._rising and best.score <= self._rising.score:
            self.peaks.append(self._rising)
            self._held, self._rising, self._quiet = self._rising.label, None, self._rule.quiet
        elif self._quiet:
            self._quiet -= 1
        elif best.score >= threshold and best.label != self._held:
            self._rising = best
        if self._held is not None and level.scores[self._held] < threshold:
            self._held = None
