"""`edgeq run` and `edgeq eval`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeq.api.model import ModelLike, Outputs, Progress, compiled, one_or_all
from edgeq.compiler.example import example_samples
from edgeq.compiler.output_files import checked_arrays_output, write_arrays
from edgeq.compiler.scoring import report_score
from edgeq.data import Data, DataLike
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.targets import HOST, load_target


@dataclass(frozen=True)
class RunResult:
    target: str
    outputs: Outputs
    """Real values, batch first, in the source graph's layout; by name if there are several."""
    predictions: NDArray[np.int64] | None
    """Each sample's top class, the first winning a tie. None unless an output tells classes."""
    classes: tuple[str, ...] | None
    files: tuple[str, ...] | None
    """The picture that each sample came from."""
    confidences: NDArray[np.float32] | None = None
    """The probability that the model gives to each prediction. None if it gives no scores."""


@dataclass(frozen=True)
class EvalResult:
    target: str
    accuracy: float
    """The share of the samples that are right, from 0 to 1."""
    samples: int
    correct: int
    confusion: NDArray[np.int64]
    """Counts, by true class and then by predicted class."""
    classes: tuple[str, ...] | None
    report: Path | None = None
    """The page that shows these, if one was written."""
    task: str = "classify"
    metric: str = "accuracy"
    value: float = 0.0
    """The metric's value, which for a classifier is `accuracy`."""
    precision: tuple[float | None, ...] = ()
    """For each class, the share of its predictions that are right. None if it has none."""
    recall: tuple[float | None, ...] = ()
    """For each class, the share of its samples that are found. None if it has none."""


def run(
    model: ModelLike = None,
    inputs: Data | ArrayLike | PathLike | None = None,
    *,
    on: str = HOST,
    port: str | None = None,
    output: PathLike | None = None,
    progress: Progress | None = None,
) -> RunResult:
    """Predicts for `inputs`: an array, or the path of any data that `Data` describes.

    `output` names an .npy file for the output, or an .npz for several. The bundled example
    has inputs of its own.
    """
    target, loaded = load_target(on, "target"), compiled(model)
    samples = loaded.open_inputs(example_samples(loaded, "--input") if inputs is None else inputs)
    task, path = loaded.task.with_data(samples), None
    if output is not None:
        path = checked_arrays_output(output, [*loaded.output_shapes], loaded.paths + samples.paths)
    outputs = target.run(loaded, samples, port, progress)
    if path is not None:
        write_arrays(path, outputs)
    return RunResult(
        on, one_or_all(outputs), classes=task.classes, files=samples.names, **task.answers(outputs)
    )


def evaluate(
    model: ModelLike = None,
    data: DataLike | None = None,
    *,
    on: str = HOST,
    port: str | None = None,
    output: PathLike | None = None,
    progress: Progress | None = None,
) -> EvalResult:
    """Scores a classifier on `data`: (inputs, labels), a path, or a `Data`.

    `output` names a folder, such as a build's, whose report.html is to show the result.
    """
    target, loaded = load_target(on, "target"), compiled(model)
    samples = loaded.open_data(example_samples(loaded, "--data") if data is None else data)
    task = loaded.task.with_data(samples)
    if (labels := task.labels(samples)) is None:
        raise EdgeqError(
            f"The model {loaded.title} gives outputs of shape {loaded.output_shapes}, not one "
            "score for each of several classes. Use `edgeq run`, and score its outputs yourself."
        )
    predictions = task.decode(target.run(loaded, samples, port, progress))
    score, page = task.score(labels, predictions), None
    if output is not None:
        page = report_score(Path(output), loaded, task, on, samples, labels, predictions)
    return EvalResult(on, classes=task.classes, report=page, task=task.name, **vars(score))
