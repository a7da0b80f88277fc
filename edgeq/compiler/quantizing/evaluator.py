"""Compares a quantized model, on the C runtime, with its float source."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgeq.compiler.quantizing.job import Fetch, Indices, Job, in_batches
from edgeq.ops.grids import Floats
from edgeq.quantizer.net import Net, error_squares, relative_error
from edgeq.quantizer.spool import Spool
from edgeq.tasks import UnknownTask

_CHUNK_ELEMENTS = 2**20
_PROBES = 256


@dataclass(frozen=True)
class Verdict:
    output_error: float | None = None
    agreement: float | None = None
    float_accuracy: float | None = None
    accuracy: float | None = None
    likely_drop: float = math.inf
    """In points: the measured loss plus its standard error. Without labels, every changed
    prediction counts as a loss."""


class Evaluator:
    def __init__(
        self, job: Job, fetch: Fetch, indices: Indices, labels: Indices | None, is_held_out: bool
    ) -> None:
        """`labels` are those of all the samples, and `indices` picks the ones to evaluate on."""
        self._job, self._fetch, self._indices = job, fetch, indices
        self._labels = None if labels is None else labels[indices]
        self.samples, self.is_held_out = len(indices), is_held_out
        self._expected = {
            coding.name: Spool(self._float_outputs(number, chunk) for chunk in self._chunks())
            for number, coding in enumerate(job.model.lowered.outputs)
        }

    def probes(self) -> Floats:
        """A few of the samples, for looking inside the model."""
        return next(self._chunks())[:_PROBES]

    def _chunks(self) -> Iterator[Floats]:
        size = np.clip(_CHUNK_ELEMENTS // math.prod(self._job.model.input_shape), 16, _PROBES)
        return map(self._fetch, in_batches(self._indices, int(size)))

    def _float_outputs(self, number: int, samples: Floats) -> Floats:
        source = self._job.source
        values = np.concatenate([x[source.outputs[number]] for x in source.run(samples)])
        index = np.arange(values[0].size).reshape(values.shape[1:])
        coding = replace(self._job.model.lowered.outputs[number], number=0, index=index)
        return coding.decode([values.reshape(len(values), -1)])

    def verdict(self, net: Net) -> Verdict:
        model, task = self._job.shipped(net), self._job.task
        values = [x.name for x in model.lowered.outputs if x.meaning != "classes"]
        squares, classes = np.zeros(2), []
        for chunk, *parts in zip(self._chunks(), *self._expected.values(), strict=True):
            expected, actual = dict(zip(self._expected, parts, strict=True)), model.run(chunk)
            for name in values:
                squares += error_squares(expected[name], actual[name])
            if not isinstance(task, UnknownTask):
                classes.append([task.decode(x) for x in (expected, actual)])
        error = relative_error(squares) if values else None
        if isinstance(task, UnknownTask):
            return Verdict(error)
        before, after = np.concatenate(classes, axis=1)
        truth = before if self._labels is None else self._labels
        losses = (before == truth).astype(float) - (after == truth)
        drop = 100 * float(losses.mean() + losses.std() / math.sqrt(len(losses)))
        verdict = Verdict(error, float((before == after).mean()), likely_drop=drop)
        if self._labels is None:
            return verdict
        accuracies = (float((found == truth).mean()) for found in (before, after))
        return replace(verdict, float_accuracy=next(accuracies), accuracy=next(accuracies))
