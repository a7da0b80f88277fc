"""Compares a quantized model, on the C runtime, with its source."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeq.compiler.quantizing.job import Fetch, Indices, Job, in_batches
from edgeq.ops.grids import Floats
from edgeq.quantizer.bound import Disagreements
from edgeq.quantizer.net import Net, error_squares, relative_error
from edgeq.quantizer.spool import Spool
from edgeq.tasks import UnknownTask

_CHUNK_ELEMENTS = 2**20
_KEPT_ELEMENTS = 2**25
_PROBES = 256


@dataclass(frozen=True)
class Verdict:
    output_error: float | None = None
    agreement: float | None = None
    float_accuracy: float | None = None
    accuracy: float | None = None
    changes: Disagreements | None = None
    """The predictions that became wrong and right, for a model whose task has such."""


class Evaluator:
    def __init__(
        self, job: Job, fetch: Fetch, indices: Indices, labels: Indices | None, is_held_out: bool
    ) -> None:
        """`labels` are those of all the samples, and `indices` picks the ones to evaluate on."""
        self._job, self._fetch, self._indices = job, fetch, indices
        self._labels = None if labels is None else labels[indices]
        self.samples, self.is_held_out = len(indices), is_held_out
        self._expected = None
        """The source's outputs, unless they are too large to keep."""
        elements = sum(math.prod(output.shape) for output in job.model.lowered.outputs)
        if elements * len(indices) <= _KEPT_ELEMENTS:
            self._expected = [Spool() for _ in job.model.lowered.outputs]
            for outputs in map(self._source_outputs, self._chunks()):
                for spool, values in zip(self._expected, outputs, strict=True):
                    spool.append(values)

    def probes(self) -> Floats:
        """A few of the samples, for looking inside the model."""
        return next(self._chunks())[:_PROBES]

    def _chunks(self) -> Iterator[Floats]:
        size = np.clip(_CHUNK_ELEMENTS // math.prod(self._job.model.input_shape), 16, _PROBES)
        return map(self._fetch, in_batches(self._indices, int(size)))

    def _source_outputs(self, samples: Floats) -> list[Floats]:
        if not self._job.is_source_float:
            return list(self._job.model.run(samples).values())
        source, outputs = self._job.source, []
        batches = [[values[name] for name in source.outputs] for values in source.run(samples)]
        for coding, *parts in zip(self._job.model.lowered.outputs, *batches, strict=True):
            values = np.concatenate(parts)
            index = np.arange(values[0].size).reshape(values.shape[1:])
            coding = replace(coding, number=0, index=index)
            outputs.append(coding.decode([values.reshape(len(values), -1)]))
        return outputs

    def _with_expected(self) -> Iterator[tuple[Floats, Sequence[Floats]]]:
        if self._expected is None:
            return ((chunk, self._source_outputs(chunk)) for chunk in self._chunks())
        return zip(self._chunks(), zip(*self._expected, strict=True), strict=True)

    def verdict(self, net: Net) -> Verdict:
        model, task = self._job.shipped(net), self._job.task
        names = [output.name for output in model.lowered.outputs]
        values = [x.name for x in model.lowered.outputs if x.meaning != "classes"]
        squares, classes = np.zeros(2), []
        for chunk, parts in self._with_expected():
            expected, actual = dict(zip(names, parts, strict=True)), model.run(chunk)
            for name in values:
                squares += error_squares(expected[name], actual[name])
            if not isinstance(task, UnknownTask):
                classes.append([task.decode(x) for x in (expected, actual)])
        error = relative_error(squares) if values else None
        if isinstance(task, UnknownTask):
            return Verdict(error)
        before, after = np.concatenate(classes, axis=1)
        truth = before if self._labels is None else self._labels
        was_right, is_right = before == truth, after == truth
        lost, gained = int((was_right & ~is_right).sum()), int((is_right & ~was_right).sum())
        changes = Disagreements(lost, gained, self.samples)
        agreement = float((before == after).mean())
        if self._labels is None:
            return Verdict(error, agreement, changes=changes)
        return Verdict(error, agreement, float(was_right.mean()), float(is_right.mean()), changes)

    def changes(self, net: Net) -> Disagreements:
        """The verdict's `changes`, where the task is known to have them."""
        changes = self.verdict(net).changes
        assert changes is not None
        return changes
