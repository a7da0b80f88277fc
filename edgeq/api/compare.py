"""`edgeq verify`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from edgeq import reference
from edgeq.api.model import ModelLike, Progress, as_model, probe_samples, samples_for
from edgeq.data import Data
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.network import Values
from edgeq.targets.sessions import HOST, REFERENCE, Session, check_target, open_session

if TYPE_CHECKING:
    from edgeq.targets.engine_session import EngineSession

_MOST_SAMPLES = 10_000


@dataclass(frozen=True)
class Mismatch:
    """The first value that differs from the reference's."""

    sample: int
    layer: str
    kernel: str
    position: tuple[int, ...]
    """Row, column and channel in the layer's output."""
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
    session: "Session | EngineSession", sample: Values, number: int = 0
) -> Mismatch | None:
    """Runs one sample step by step, and compares what each step wrote."""
    expected = reference.trace(session.plan.network, sample)
    for name, kernel, tensor, actual in session.steps(sample):
        if len(differing := np.argwhere(actual != expected[tensor])):
            at = tuple(differing[0].tolist())
            return Mismatch(
                number, name, kernel, at, expected[tensor][at].item(), actual[at].item()
            )
    return None


def verify(
    model: ModelLike = None,
    inputs: Data | ArrayLike | PathLike | None = None,
    *,
    on: str = HOST,
    port: str | None = None,
    samples: int = 4,
    seed: int = 0,
    progress: Progress | None = None,
) -> VerifyResult:
    """Compares every layer's integers on a target with the reference's.

    It uses all of `inputs` if they are given, and otherwise `samples` random ones from `seed`.
    """
    check_target(on, port)
    if on == REFERENCE:
        raise EdgeqError("The reference is what verify compares with. Use --on host, or a board.")
    if not 1 <= samples <= _MOST_SAMPLES or seed < 0:
        raise EdgeqError(f"Give 1 to {_MOST_SAMPLES:,} samples, and a seed that is not negative.")
    model = as_model(model)
    floats = probe_samples(model, samples, seed) if inputs is None else samples_for(model, inputs)
    lowered = model._profile.at(floats.shape[1:])
    with open_session(lowered.network, on, port, model._planning) as session:
        for number in range(len(floats)):
            (sample,) = lowered.input.encode(floats[number : number + 1])
            if mismatch := first_mismatch(session, sample, number):
                break
            if progress:
                progress(number + 1, len(floats))
    return VerifyResult(on, mismatch is None, number + 1, len(session.plan.steps), mismatch)
