"""Compares what each step computes on a target with the reference."""

from dataclasses import dataclass

import numpy as np

from edgeq import reference
from edgeq.compiler.batches import Floats, Progress
from edgeq.compiler.model import CompiledModel
from edgeq.network import Values
from edgeq.targets.target import OpenNetwork, Target


@dataclass(frozen=True)
class Mismatch:
    """The first value that differs from the reference's."""

    sample: int
    layer: str
    kernel: str
    position: tuple[int, ...]
    """The row, the column and the channel in the layer's output."""
    expected: float
    actual: float


@dataclass(frozen=True)
class VerifyResult:
    target: str
    verified: bool
    samples: int
    layers: int
    mismatch: Mismatch | None


def first_mismatch(
    session: OpenNetwork, sample: Values, number: int = 0, state: reference.State | None = None
) -> Mismatch | None:
    """Runs one sample step by step, and compares what each step wrote. `state` is the reference's,
    where the session has run before."""
    expected = reference.trace(session.network, sample, state)
    for name, kernel, tensor, actual in session.steps(sample):
        if len(differing := np.argwhere(actual != expected[tensor])):
            at = tuple(differing[0].tolist())
            return Mismatch(
                number, name, kernel, at, expected[tensor][at].item(), actual[at].item()
            )
    return None


def verify_on(
    target: Target,
    model: CompiledModel,
    samples: Floats,
    port: str | None,
    progress: Progress | None,
) -> VerifyResult:
    """It stops at the first value that differs."""
    lowered = model.profile.at(samples.shape[1:])
    state: reference.State = {}
    with target.open(lowered.network, model.planning, port) as session:
        for number in range(len(samples)):
            (sample,) = lowered.input.encode(samples[number : number + 1])
            if mismatch := first_mismatch(session, sample, number, state):
                break
            if progress:
                progress(number + 1, len(samples))
    return VerifyResult(target.name, mismatch is None, number + 1, session.step_count, mismatch)
