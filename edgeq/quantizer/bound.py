"""How much accuracy a quantized model may lose on fresh data, judging by held-out samples."""

import bisect
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from statistics import NormalDist

LOOK_RISK = 0.01
"""The chance that one test passes a mix which loses too much. A search and its fine-tuning spend
this at most five times."""
CONFIDENCE = 0.95
_MOST_SAMPLES = 10**9
_STUDENT = 1.12
"""Student's t over the normal quantile, at the jackknife's 29 degrees of freedom."""


class Evidence(ABC):
    """What some samples show of a quantized model's loss."""

    samples: int

    @property
    @abstractmethod
    def drop(self) -> float:
        """The measured loss, in points."""

    @abstractmethod
    def over(self, samples: int) -> "Evidence":
        """What another number of such samples would show."""

    @abstractmethod
    def shows(self, points: float, risk: float = LOOK_RISK) -> bool:
        """Whether they rule out a loss of more than `points`, but for a chance of `risk`."""

    @abstractmethod
    def without_gain(self) -> "Evidence":
        """The same, but with no luck that more samples would not repeat."""

    def bound(self) -> float:
        """The least loss that they can show, in tenths of a point."""
        return bisect.bisect(range(1001), False, key=lambda x: self.shows(x / 10)) / 10

    def samples_to_show(self, points: float) -> int | None:
        """The samples that would show `points` at these shares. None if no number would."""
        counts = range(1, _MOST_SAMPLES)
        found = bisect.bisect(counts, False, key=lambda count: self.over(count).shows(points))
        return counts[found] if found < len(counts) and points > 0 else None


@dataclass(frozen=True)
class Disagreements(Evidence):
    """The samples on which just one of the two models is right. Without labels, the float model
    counts as always right."""

    lost: float
    gained: float
    samples: int

    @property
    def drop(self) -> float:
        return 100 * (self.lost - self.gained) / self.samples

    def over(self, samples: int) -> "Disagreements":
        factor = samples / self.samples
        return Disagreements(self.lost * factor, self.gained * factor, samples)

    def shows(self, points: float, risk: float = LOOK_RISK) -> bool:
        """This is the score test for paired shares (Tango, 1998). It takes the variance that the
        loss would have if it were at the limit. The samples' own variance is no guide: it is zero
        where a few samples show no change.
        """
        limit, count = points / 100, self.samples
        if limit >= 1:
            return True
        # The likeliest share of gains, given a loss at the limit, is a root of a quadratic.
        linear = (2 * count - self.lost + self.gained) * limit - self.lost - self.gained
        constant = -self.gained * limit * (1 - limit)
        gains = (math.sqrt(max(linear**2 - 8 * count * constant, 0)) - linear) / (4 * count)
        spread = math.sqrt(count * max(2 * gains + limit * (1 - limit), 0))
        return count * limit - (self.lost - self.gained) > -NormalDist().inv_cdf(risk) * spread

    def without_gain(self) -> "Disagreements":
        return Disagreements(self.lost, min(self.gained, self.lost), self.samples)


@dataclass(frozen=True)
class Shortfall(Evidence):
    """A loss in any other metric, with its standard error from a jackknife."""

    points: float
    error: float
    samples: int

    @property
    def drop(self) -> float:
        return self.points

    def over(self, samples: int) -> "Shortfall":
        return Shortfall(self.points, self.error * math.sqrt(self.samples / samples), samples)

    def shows(self, points: float, risk: float = LOOK_RISK) -> bool:
        return self.points - _STUDENT * NormalDist().inv_cdf(risk) * self.error <= points

    def without_gain(self) -> "Shortfall":
        return Shortfall(max(self.points, 0), self.error, self.samples)
