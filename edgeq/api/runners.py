"""Runs batches of input integers on any target."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edgeq.compiler.planning import Planning
from edgeq.host.slices import Slicer
from edgeq.network import Network, Values
from edgeq.targets.sessions import HOST, open_host, open_runner


@dataclass(frozen=True)
class BatchRunner:
    run: Callable[[Values], NDArray[np.uint8]]
    """From the samples' input integers to the bytes of their outputs."""
    slicer: Slicer = field(default_factory=Slicer)


def open_batch_runner(
    network: Network, on: str, port: str | None, planning: Planning | None, opened: ExitStack
) -> BatchRunner:
    """The host's outlives `opened`, and several threads may use it at once."""
    if on == HOST:
        _, host = open_host(network, planning)
        return BatchRunner(lambda batch: host.run_samples(batch.astype(network.input_dtype, "C")))
    run = opened.enter_context(open_runner(network, on, port, planning))
    return BatchRunner(lambda batch: np.stack([run(sample) for sample in batch]))
