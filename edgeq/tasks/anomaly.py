"""Anomaly detection: a sample is scored by how badly an autoencoder gives it back."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset
from edgeq.data.labels import place_among
from edgeq.errors import EdgeqError, some, warn
from edgeq.tasks.facts import ModelFacts
from edgeq.tasks.losses import SquaredError
from edgeq.tasks.task import (
    Inputs,
    Labels,
    Outputs,
    Score,
    Tallies,
    Task,
    Thumbnails,
    sample_name,
)

DEFAULT_FALSE_ALARMS = 0.01
_NORMAL = re.compile(r"normal|good|ok|healthy|nominal", re.I)
_VALUES_AT_ONCE = 2**20
_MOST_ROC_POINTS, _MOST_DRAWN, _THUMBNAIL_SIDE = 200, 10, 96


@dataclass(frozen=True)
class RocPoint:
    threshold: float
    false_alarms: float
    """The share of the normal samples that score above the threshold."""
    detected: float
    """The share of the anomalies that do."""


@dataclass(frozen=True)
class AnomalyScore(Score):
    """The public EvalResult explains the fields."""

    roc: tuple[RocPoint, ...]
    threshold: float | None
    false_alarms: float | None
    detected: float | None


@dataclass(frozen=True)
class Scoring:
    """The score is the mean of ((output - input) / std) squared. Value i of a sample has the std
    stds[i // period % len(stds)]."""

    stds: Annotated[
        tuple[Annotated[float, msgspec.Meta(gt=0)], ...], msgspec.Meta(min_length=1)
    ] = (1.0,)
    period: Annotated[int, msgspec.Meta(ge=1, le=2**31)] = 1
    normal: tuple[str, ...] = ()
    """The labels that count as normal, if the data that it was made from had any."""
    threshold: float | None = None
    false_alarms: float | None = None
    """The share of normal samples that the threshold was set to pass over."""

    def std_of_each(self, count: int) -> NDArray[np.float32]:
        return np.array(self.stds, np.float32)[np.arange(count) // self.period % len(self.stds)]


def checked_rate(false_alarms: float | None, task: Task) -> float:
    if false_alarms is not None and not isinstance(task, Anomaly):
        raise EdgeqError("--false-alarms is for anomaly detection. Add --task anomaly, or omit it.")
    if false_alarms is not None and not 0 < false_alarms < 1:
        raise EdgeqError(f"--false-alarms is {false_alarms}. Give a share, such as 0.01 for 1%.")
    own = task.scoring.false_alarms if isinstance(task, Anomaly) else None
    return false_alarms or own or DEFAULT_FALSE_ALARMS


@dataclass(frozen=True, kw_only=True)
class Anomaly(Task):
    name: ClassVar[str] = "anomaly"
    metric: ClassVar[str] = "roc_auc"

    scoring: Scoring = Scoring()

    @classmethod
    def of(cls, model: ModelFacts) -> Self:
        if not model.reconstructs:
            raise model.unsuited(cls.name, f"one that gives back the input, {model.input.shape}")
        return cls(scoring=model.settings(Scoring) or Scoring(), is_certain=True)

    @property
    def stored(self) -> Scoring:
        return self.scoring

    def with_data(self, dataset: Dataset) -> Self:
        """The normal labels are those that the user names, the model's own, one that says so, or 0
        beside 1."""
        normal = dataset.stated_classes or self.scoring.normal
        if not normal and dataset.has_labels:
            names = np.unique(dataset.label_names()).tolist()
            normal = tuple(filter(_NORMAL.fullmatch, names))
            normal = normal or (("0",) if set(names) <= {"0", "1"} else ())
        return self.with_normal(normal)

    def with_normal(self, normal: tuple[str, ...]) -> Self:
        return replace(self, scoring=replace(self.scoring, normal=normal))

    def labels(self, dataset: Dataset) -> NDArray[np.bool_]:
        """Whether each sample is an anomaly. Without labels, none is."""
        if not dataset.has_labels:
            return np.zeros(len(dataset), bool)
        names, which = np.unique(dataset.label_names(), return_inverse=True)
        if not self.scoring.normal:
            raise EdgeqError(
                f"{dataset.title} has the labels {some(names.tolist())}, and it is not clear which "
                "are normal. Name those with --classes."
            )
        return np.array([place_among(x, self.scoring.normal) is None for x in names.tolist()])[
            which
        ]

    def decode(self, outputs: Outputs, inputs: Inputs) -> NDArray[np.float32]:
        (values,) = outputs.values()
        rows, scores = values.reshape(len(values), -1), []
        stds, parts = self.scoring.std_of_each(rows.shape[1]), -(-rows.size // _VALUES_AT_ONCE)
        for places in np.array_split(np.arange(len(rows)), min(parts, len(rows))):
            errors = (rows[places] - inputs(places).reshape(len(places), -1)) / stds
            scores.append(np.square(errors, dtype=np.float64).mean(axis=1))
        return np.concatenate(scores).astype(np.float32)

    def as_truth(self, predictions: Labels) -> Labels:
        return np.zeros(len(predictions), bool)

    def tallies(self, truth: Labels, predictions: Labels) -> Tallies:
        return np.column_stack([predictions, truth])

    def value(self, tallies: Tallies) -> float | None:
        """The chance that an anomaly scores above a normal sample, with a tie for half."""
        normal, others = _by_truth(tallies)
        if not (len(normal) and len(others)):
            return None
        return float(_shares_below(normal, others).mean())

    def drop(self, before: Tallies, after: Tallies) -> float:
        """Without anomalies, a point is a hundredth of the samples that the mean one passes in
        their order by score."""
        if self.value(before) is not None:
            return super().drop(before, after)
        ranks = [_shares_below(np.sort(x[:, 0]), x[:, 0]) for x in (before, after)]
        return float(100 * np.abs(ranks[0] - ranks[1]).mean())

    def calibrated(self, tallies: Tallies, false_alarms: float) -> Self:
        """Sets the threshold that a fresh normal sample passes with at most that chance, if it is
        like the normal ones among `tallies`."""
        normal, _ = _by_truth(tallies)
        if not len(normal):
            raise EdgeqError("No held-out sample is normal, so no threshold can be set. Add some.")
        rank = math.ceil((len(normal) + 1) * (1 - false_alarms))
        if rank > len(normal):
            warn(
                f"{len(normal):,} held-out normal samples cannot set a threshold for "
                f"{100 * false_alarms:g}% of false alarms. It is their highest score, for about "
                f"{1 / (len(normal) + 1):.1%}. Hold out {math.ceil(1 / false_alarms):,} or more."
            )
        threshold = float(normal[min(rank, len(normal)) - 1])
        return replace(
            self, scoring=replace(self.scoring, threshold=threshold, false_alarms=false_alarms)
        )

    def with_threshold(self, threshold: float) -> Self:
        return replace(self, scoring=replace(self.scoring, threshold=threshold, false_alarms=None))

    def score(self, truth: Labels, predictions: Labels) -> AnomalyScore:
        tallies, threshold = self.tallies(truth, predictions), self.scoring.threshold
        kinds, value, roc = _by_truth(tallies), self.value(tallies), []
        if value is not None:
            levels = np.unique(
                np.quantile(predictions, np.linspace(0, 1, _MOST_ROC_POINTS), method="nearest")
            )
            roc = [
                RocPoint(x, *(float((kind > x).mean()) for kind in kinds)) for x in levels.tolist()
            ]
        false_alarms, detected = (
            float((x > threshold).mean()) if threshold is not None and len(x) else None
            for x in kinds
        )
        return AnomalyScore(
            self.metric, value, len(truth), tuple(roc), threshold, false_alarms, detected
        )

    def answers(self, outputs: Outputs, samples: Dataset) -> dict[str, Any]:
        scores, threshold = self.decode(outputs, samples.floats), self.scoring.threshold
        alarms = None if threshold is None else scores > threshold
        return {"scores": scores, "threshold": threshold, "alarms": alarms}

    def report_part(
        self, truth: Labels, predictions: Labels, files: Sequence[str] | None, show: Thumbnails
    ) -> dict[str, Any]:
        def drawn(indices: NDArray[np.intp]) -> list[dict[str, Any]]:
            return [
                {"name": sample_name(files, i), "score": float(predictions[i])}
                | show(i, _THUMBNAIL_SIDE)
                for i in indices[:_MOST_DRAWN].tolist()
            ]

        score, order = self.score(truth, predictions), np.argsort(predictions)
        return vars(score) | {
            "roc": [vars(point) for point in score.roc],
            "normal": drawn(order[~truth[order]][::-1]),
            "anomalies": drawn(order[truth[order]]),
        }

    @property
    def loss(self) -> SquaredError:
        return SquaredError()


def _by_truth(tallies: Tallies) -> list[NDArray[Any]]:
    """The ascending scores of the normal samples, and those of the anomalies."""
    return [np.sort(tallies[tallies[:, 1] == is_anomaly, 0]) for is_anomaly in (0, 1)]


def _shares_below(ascending: NDArray[Any], scores: NDArray[Any]) -> NDArray[np.float64]:
    ends = (np.searchsorted(ascending, scores, side) for side in ("left", "right"))
    return np.asarray(sum(ends) / (2 * len(ascending)))
