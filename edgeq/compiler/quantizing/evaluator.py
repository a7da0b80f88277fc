"""Compares a quantized model, on the C runtime, with its source."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeq.compiler.quantizing.job import Fetch, Indices, Job, in_batches
from edgeq.ops.grids import Floats
from edgeq.quantizer.bound import Disagreements, Evidence, Shortfall
from edgeq.quantizer.net import Net, error_squares, relative_error
from edgeq.quantizer.spool import Spool
from edgeq.tasks import Classify, Labels, Tallies, Task
from edgeq.tasks.jackknife import standard_error

_CHUNK_ELEMENTS = 2**20
_KEPT_ELEMENTS = 2**25
_PROBES = 256


@dataclass(frozen=True)
class Verdict:
    task: Task
    output_error: float | None = None
    agreement: float | None = None
    before: Tallies | None = None
    after: Tallies | None = None
    """The tallies of the source and of the quantized model. Without labels, the source's own
    predictions are the truth."""
    has_labels: bool = False

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The task's metric for the source and for the quantized model, where labels give it."""
        if self.before is None or self.after is None or not self.has_labels:
            return None, None
        return self.task.value(self.before), self.task.value(self.after)

    @property
    def drop(self) -> float:
        if self.before is None or self.after is None:
            return 0
        return self.task.drop(self.before, self.after)

    @property
    def evidence(self) -> Evidence:
        before, after = self.before, self.after
        assert before is not None and after is not None
        if isinstance(self.task, Classify):
            return Disagreements(
                int((before & ~after).sum()), int((after & ~before).sum()), len(after)
            )
        error = standard_error(lambda kept: self.task.drop(before[kept], after[kept]), len(after))
        return Shortfall(self.drop, math.inf if error is None else error, len(after))


class Evaluator:
    def __init__(
        self, job: Job, fetch: Fetch, indices: Indices, labels: Labels | None, is_held_out: bool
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
        squares, before, after, same, first = np.zeros(2), [], [], 0, 0
        for chunk, parts in self._with_expected():
            expected, actual = dict(zip(names, parts, strict=True)), model.run(chunk)
            for name in values:
                squares += error_squares(expected[name], actual[name])
            old, new = (task.decode(outputs, chunk.__getitem__) for outputs in (expected, actual))
            labels = None if self._labels is None else self._labels[first : first + len(chunk)]
            truth, first = task.as_truth(old) if labels is None else labels, first + len(chunk)
            before.append(task.tallies(truth, old))
            after.append(task.tallies(truth, new))
            same += int((old == new).sum()) if isinstance(task, Classify) else 0
        return Verdict(
            task,
            relative_error(squares) if values else None,
            same / self.samples if isinstance(task, Classify) else None,
            np.concatenate(before),
            np.concatenate(after),
            self._labels is not None,
        )

    def changes(self, net: Net) -> Evidence:
        return self.verdict(net).evidence
