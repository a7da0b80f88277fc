"""`edgeq verify`."""

from numpy.typing import ArrayLike

from edgeq.api.model import ModelLike, Progress, compiled
from edgeq.compiler.example import probe_samples
from edgeq.compiler.streams import hop_model, model_stream
from edgeq.data import Data
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.targets import HOST, load_target
from edgeq.targets.verification import VerifyResult, first_mismatch, verify_on

__all__ = ["VerifyResult", "first_mismatch", "verify"]

_MOST_SAMPLES = 10_000


def verify(
    model: ModelLike = None,
    inputs: Data | ArrayLike | PathLike | None = None,
    *,
    on: str = HOST,
    port: str | None = None,
    samples: int = 4,
    seed: int = 0,
    progress: Progress | None = None,
    stream: bool = False,
    hop: int | None = None,
) -> VerifyResult:
    """Compares every layer's integers on a target with the reference's.

    It uses all of `inputs` if they are given, and otherwise `samples` random ones from `seed`.
    With `stream` it checks the model's stream, and the random samples are its hops.
    """
    target = load_target(on, "target")
    if not 1 <= samples <= _MOST_SAMPLES or seed < 0:
        raise EdgeqError(f"Give 1 to {_MOST_SAMPLES:,} samples, and a seed that is not negative.")
    loaded = compiled(model)
    if stream or hop is not None:
        if inputs is not None:
            raise EdgeqError("A stream is verified on random hops. Leave out --input.")
        loaded = hop_model(loaded, model_stream(loaded, {"hop": hop}))
    if inputs is None:
        floats = probe_samples(loaded, samples, seed)
    else:
        floats = loaded.open_inputs(inputs).floats()
    return verify_on(target, loaded, floats, port, progress)
