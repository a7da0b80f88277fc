"""Runs a data set through a Network in batches: real values in, and real values out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from edgeq.data import Dataset
from edgeq.host.slices import Slicer
from edgeq.lower import Lowered
from edgeq.network import Values

Floats = NDArray[np.float32]
Progress = Callable[[int, int], None]
"""A function that is told how much is done, and how much there is in all."""


@dataclass(frozen=True)
class BatchRunner:
    """One lowered model, open on some target."""

    lowered: Lowered
    run: Callable[[Values], NDArray[np.uint8]]
    """A function from the samples' input integers to the bytes of their outputs."""
    encode: Callable[[Floats], Values] | None = None
    """A faster equal of the input coding's own."""
    slicer: Slicer = field(default_factory=Slicer)

    def outputs(self, batch: Floats) -> dict[str, Floats]:
        lowered = self.lowered
        integers = (self.encode or lowered.input.encode)(batch)
        values = lowered.network.split_outputs(self.run(integers))
        return {coding.name: coding.decode(values) for coding in lowered.outputs}


def run_batches(
    shaped: Lowered,
    samples: Dataset,
    runner_for: Callable[[Lowered], BatchRunner],
    threads: int,
    progress: Progress | None,
) -> dict[str, Floats]:
    """`runner_for` is asked for `shaped`, or for its unscaled form where a batch holds floats that
    no raw value gives. The samples of a model with state are one stream, in order."""
    if shaped.network.has_state:
        threads = 1
        if shaped.unscaled and not all(map(shaped.input.can_encode, samples.batches())):
            shaped = shaped.unscaled
    outputs = {x.name: np.empty((len(samples), *x.shape), np.float32) for x in shaped.outputs}
    done = 0

    def report(count: int) -> None:
        if progress:
            progress(done + count, len(samples))

    for batch in samples.batches(threads):
        lowered = shaped
        if shaped.unscaled is not None and not shaped.input.can_encode(batch):
            lowered = shaped.unscaled
        runner, results = runner_for(lowered), {name: x[done:] for name, x in outputs.items()}
        runner.slicer.run(len(batch), threads, partial(_run_slice, runner, batch, results), report)
        done += len(batch)
    return outputs


def _run_slice(runner: BatchRunner, batch: Floats, results: dict[str, Floats], part: slice) -> None:
    for name, values in runner.outputs(batch[part]).items():
        results[name][part] = values
