"""Scores a student and its teacher on the held-out samples, and costs them on the board."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from edgeq.compiler.costing import timed
from edgeq.compiler.designing.holdout import clusters_of, sampling_error
from edgeq.compiler.designing.result import ModelFigures
from edgeq.compiler.designing.sizing import Budget
from edgeq.compiler.model import CompiledModel
from edgeq.data import Dataset
from edgeq.data.source import spread
from edgeq.ops.grids import Floats
from edgeq.quantizer.net import error_squares, relative_error
from edgeq.tasks import Anomaly, Classify, Detect, Labels, Segment, Task
from edgeq.tasks.jackknife import standard_error
from edgeq.training.samples import Forward, Indices, Teacher

_CURVE_SAMPLES, _CURVE_VALUES, _CURVE_BATCH = 1000, 2**23, 128
_TIMED_SAMPLES = 32


class Scorer:
    def __init__(self, held_out: Dataset, task: Task, teacher: CompiledModel | None) -> None:
        """Without labels, the teacher's predictions are the truth."""
        self.held_out, self.task = held_out, task
        labels = task.labels(held_out) if held_out.has_labels or not teacher else None
        self._taught = task.decode(teacher.run(held_out), held_out.floats) if teacher else None
        truth = (
            labels if labels is not None or self._taught is None else task.as_truth(self._taught)
        )
        assert truth is not None
        self.truth: Labels = truth
        self._has_labels = labels is not None
        self.metric = "agreement" if labels is None and task.metric == "accuracy" else task.metric

    @property
    def curve_metric(self) -> str:
        """Without anomalies there is no ROC curve, and with a teacher the outputs are compared."""
        if self._taught is not None and not isinstance(self.task, Classify):
            return "output_error"
        return (
            "mean_score" if isinstance(self.task, Anomaly) and not self.truth.any() else self.metric
        )

    def seconds_for(self, model: CompiledModel) -> float:
        """About how long the model takes over the held-out samples."""
        few = self.held_out.subset(np.arange(min(len(self.held_out), _TIMED_SAMPLES)))
        start = time.monotonic()
        model.run(few)  # the first run also plans, and may compile the runtime
        warm = time.monotonic()
        model.run(few)
        return min(warm - start, 1) + (time.monotonic() - warm) * len(self.held_out) / len(few)

    def teachers_figures(self, teacher: CompiledModel, budget: Budget) -> ModelFigures:
        return self.figures(teacher, self._taught if self._has_labels else None, budget, None)

    def figures(
        self, model: CompiledModel, predictions: Labels | None, budget: Budget, cycles: int | None
    ) -> ModelFigures:
        """`cycles` are the model's on the emulator, where they are known already."""
        info, value, error = timed(budget.board, model, cycles), None, None
        if predictions is not None:
            tallies, clusters = (
                self.task.tallies(self.truth, predictions),
                clusters_of(self.held_out),
            )
            value = self.task.value(tallies)
            if isinstance(self.task, Classify):
                error = sampling_error(tallies, clusters)
            elif value is not None:
                error = standard_error(
                    lambda kept: self.task.value(tallies[kept]), len(tallies), clusters
                )
        return ModelFigures(
            metric=self.metric,
            value=value,
            accuracy=value if self.metric == "accuracy" else None,
            sampling_error=error,
            fits=bool(info.fits),
            cycles=info.cycles,
            milliseconds=info.seconds and 1000 * info.seconds,
            timing=info.timing,
            flash_bytes=info.flash_bytes,
            ram_bytes=info.ram_bytes,
        )

    def for_curve(
        self, scores: int | None, teacher: Teacher | None
    ) -> tuple[Callable[[Forward], float], int]:
        """A quick score of a network in training, and the number of samples that it takes. `scores`
        is the number of a classifier's output."""
        most = max(min(_CURVE_SAMPLES, _CURVE_VALUES // int(np.prod(self.held_out.shape))), 16)
        chosen = spread(len(self.held_out), most)
        batches = np.array_split(self.held_out.floats(chosen), -(-len(chosen) // _CURVE_BATCH))

        def rows(run: Forward, number: int | None) -> Any:
            parts = (run(x) if number is None else [run(x)[number]] for x in batches)
            return np.vstack([np.hstack([y.reshape(len(y), -1) for y in part]) for part in parts])

        targets = None if scores is not None or teacher is None else rows(teacher.run, None)

        def score(run: Forward) -> float:
            if targets is None and scores is None:
                return self._own_score(run, chosen, batches)
            if targets is None:
                return float(np.mean(rows(run, scores).argmax(axis=1) == self.truth[chosen]))
            return relative_error(error_squares(targets, rows(run, None)))

        return score, len(chosen)

    def _own_score(self, run: Forward, chosen: Indices, batches: list[Floats]) -> float:
        """The metric of a network whose one output its task decodes as it is."""
        name = self.task.output.name if isinstance(self.task, Detect | Segment) else ""
        predictions = np.concatenate(
            [self.task.decode({name: run(x)[0]}, x.__getitem__) for x in batches]
        )
        if self.curve_metric == "mean_score":
            return float(predictions.mean())
        return self.task.value(self.task.tallies(self.truth[chosen], predictions)) or 0
