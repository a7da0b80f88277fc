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
from edgeq.quantizer.net import error_squares, relative_error
from edgeq.tasks import Labels, Score, Task
from edgeq.tasks.classify import ClassScore
from edgeq.training.samples import Forward, Teacher

_CURVE_SAMPLES, _CURVE_VALUES, _CURVE_BATCH = 1000, 2**23, 128
_TIMED_SAMPLES = 32


class Scorer:
    def __init__(self, held_out: Dataset, task: Task, teacher: CompiledModel | None) -> None:
        """Without labels, the teacher's predictions are the truth."""
        self.held_out, self.task = held_out, task
        labels = task.labels(held_out) if held_out.has_labels or not teacher else None
        self._taught = task.decode(teacher.run(held_out)) if teacher else None
        truth = self._taught if labels is None else labels
        assert truth is not None
        self.truth: Labels = truth
        self._has_labels = labels is not None
        self.metric = "agreement" if labels is None and task.metric == "accuracy" else task.metric

    def score(self, predictions: Labels) -> Score:
        return self.task.score(self.truth, predictions)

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
            score = self.score(predictions)
            value = score.value
            if isinstance(score, ClassScore):
                error = sampling_error(predictions == self.truth, clusters_of(self.held_out))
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
            if targets is None:
                return float(np.mean(rows(run, scores).argmax(axis=1) == self.truth[chosen]))
            return relative_error(error_squares(targets, rows(run, None)))

        return score, len(chosen)
