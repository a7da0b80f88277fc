"""Regression: one or more numbers for each sample, in their own units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Answers, Dataset
from edgeq.data.source import spread
from edgeq.errors import EdgeqError
from edgeq.tasks.facts import ModelFacts
from edgeq.tasks.losses import SquaredError
from edgeq.tasks.task import Inputs, Labels, Outputs, Score, Shares, Tallies, Task, Thumbnails

_MOST_PLOTS, _MOST_POINTS = 6, 400


@dataclass(frozen=True)
class RegressionScore(Score):
    values: Shares
    """The RMS error of each number."""
    names: tuple[str, ...] | None


@dataclass(frozen=True)
class Quantities:
    names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Regress(Task):
    name: ClassVar[str] = "regress"
    metric: ClassVar[str] = "rms_error"
    needs: ClassVar[Answers] = "numbers"

    count: int
    """The numbers for each sample: all the values of all the outputs."""
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: ModelFacts) -> Self:
        if any(output.meaning == "classes" for output in model.outputs):
            raise model.unsuited(cls.name, "values, not the numbers of classes")
        count = sum(math.prod(output.shape) for output in model.outputs)
        names = stored.names if (stored := model.settings(Quantities)) else ()
        if names and len(names) != count:
            raise model.damaged(f"it names {len(names)} numbers of {count}")
        return cls(count=count, names=names, is_certain=True)

    @property
    def stored(self) -> Quantities | None:
        return Quantities(self.names) if self.names else None

    def with_data(self, dataset: Dataset) -> Self:
        names = dataset.target_names if len(dataset.target_names) == self.count else ()
        if self.names and names != self.names and sorted(names) == sorted(self.names):
            raise EdgeqError(
                f"The model gives {', '.join(self.names)}, in that order. Give --label-column the "
                "same order, or leave it out."
            )
        return replace(self, names=self.names or names)

    def labels(self, dataset: Dataset) -> NDArray[np.float32]:
        if (targets := dataset.targets()).shape[1] != self.count:
            raise EdgeqError(
                f"{dataset.title} has {targets.shape[1]} number(s) to predict for each sample, and "
                f"the model gives {self.count}. For a CSV file, list them all in --label-column."
            )
        return targets

    def decode(self, outputs: Outputs, inputs: Inputs) -> Labels:
        return np.hstack([values.reshape(len(values), -1) for values in outputs.values()])

    def tallies(self, truth: Labels, predictions: Labels) -> Tallies:
        """The true numbers, and their errors."""
        return np.stack([truth, predictions - truth], axis=1).astype(np.float64)

    def value(self, tallies: Tallies) -> float:
        return float(np.sqrt(np.square(tallies[:, 1]).mean()))

    def drop(self, before: Tallies, after: Tallies) -> float:
        """A point is a hundredth of a number's own standard deviation."""
        growth = _rms_errors(after) - _rms_errors(before)
        return float(100 * np.mean(growth / np.maximum(before[:, 0].std(axis=0), 1e-30)))

    def score(self, truth: Labels, predictions: Labels) -> RegressionScore:
        tallies = self.tallies(truth, predictions)
        errors = tuple(_rms_errors(tallies).tolist())
        return RegressionScore(
            self.metric, self.value(tallies), len(truth), errors, self.names or None
        )

    def answers(self, outputs: Outputs, samples: Dataset) -> dict[str, Any]:
        return {"names": self.names or None}

    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        score, chosen, plots = self.score(truth, predictions), spread(len(truth), _MOST_POINTS), []
        for number in range(min(self.count, _MOST_PLOTS)):
            pairs = np.column_stack([truth[chosen, number], predictions[chosen, number]])
            low, high = float(pairs.min()), float(pairs.max())
            plots.append(
                {
                    "name": self.names[number] if self.names else f"Number {number}",
                    "error": score.values[number],
                    "spread": float(truth[:, number].std()),
                    "low": low,
                    "high": high,
                    "points": ((pairs.astype(float) - low) / (high - low or 1)).round(3).tolist(),
                }
            )
        return {"value": score.value, "samples": score.samples, "plots": plots}

    @property
    def loss(self) -> SquaredError:
        return SquaredError()


def _rms_errors(tallies: Tallies) -> NDArray[np.float64]:
    return np.asarray(np.sqrt(np.square(tallies[:, 1]).mean(axis=0)))
