"""The bundled example, and the samples that check a target."""

from pathlib import Path

import numpy as np

from edgeq.compiler.batches import Floats
from edgeq.compiler.model import CompiledModel
from edgeq.data import open_dataset
from edgeq.errors import EdgeqError
from edgeq.network import Values

_EXAMPLE_DIR = Path(__file__).resolve().parent.parent / "example"
EXAMPLE_MODEL = _EXAMPLE_DIR / "fashion.onnx"
EXAMPLE_SAMPLES = _EXAMPLE_DIR / "samples.npz"


def example_samples(model: CompiledModel, option: str) -> Path:
    """The samples to use when the user gives none. Only the bundled example has any."""
    if model.path != EXAMPLE_MODEL:
        raise EdgeqError(f"There are no samples to run {model.title} on. Give them with {option}.")
    return EXAMPLE_SAMPLES


def probe_samples(model: CompiledModel, count: int, seed: int = 0) -> Floats:
    """Samples for checking a target: noise, with every other one a picture for the example."""
    samples = model.random_inputs(count, seed)
    if model.path == EXAMPLE_MODEL:
        pictures = open_dataset(EXAMPLE_SAMPLES, model.spec, "input").floats()
        samples[::2] = np.resize(pictures, samples[::2].shape)
    return samples


def probe_inputs(model: CompiledModel) -> Values:
    """The input integers of the two probes that `bench` checks."""
    return model.lowered.input.encode(probe_samples(model, 2)).astype(model.network.input_dtype)
