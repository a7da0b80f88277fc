"""`edgeq run` and `edgeq eval`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeq.api.model import (
    Model,
    ModelLike,
    Outputs,
    Progress,
    as_model,
    compiled,
    data_for,
    example_samples,
    inputs_for,
    one_or_all,
)
from edgeq.api.report_page import PAGE, add_scores
from edgeq.compiler.describe import describe
from edgeq.compiler.planning import plan_for
from edgeq.data import Data, DataLike, Dataset
from edgeq.data.array_files import to_npy, to_npz
from edgeq.errors import EdgeqError
from edgeq.files import PathLike, refuse_overwriting, write_files
from edgeq.report.page import thumbnail
from edgeq.targets.sessions import HOST
from edgeq.tasks import Classify

_MOST_CLASSES = 50
_MOST_MISTAKES = 20
"""On the report's page."""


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


@dataclass(frozen=True)
class EvalResult:
    target: str
    accuracy: float
    """From 0 to 1."""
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
    model = as_model(model)
    samples = inputs_for(model, example_samples(model, "--input") if inputs is None else inputs)
    if output is not None:
        refuse_overwriting([Path(output)], [model.path, *samples.paths])
        suffix = ".npy" if len(model.output_shapes) == 1 else ".npz"
        if Path(output).suffix.lower() not in (suffix, ".npz"):
            raise EdgeqError(
                f"The model's outputs are {list(model.output_shapes)}, so {output} would be an "
                f"{suffix} file. End its name in {suffix}."
            )
    outputs = model._run(samples, on, port, progress)
    if output is not None:
        is_one = Path(output).suffix.lower() == ".npy"
        write_files({Path(output): to_npy(*outputs.values()) if is_one else to_npz(outputs)})
    scores = model._scores
    predictions = scores.top_classes(outputs[scores.name]) if scores else None
    classes = samples.class_names(scores.class_count, model.classes) if scores else model.classes
    return RunResult(on, one_or_all(outputs), predictions, classes, samples.names)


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
    model = as_model(model)
    if (scores := model._scores) is None:
        raise EdgeqError(
            f"The model {model.path} gives outputs of shape {model.output_shapes}, not one score "
            "for each of several classes. Use `edgeq run`, and score its outputs yourself."
        )
    data = example_samples(model, "--data") if data is None else data
    samples, classes = data_for(model, data), scores.class_count
    labels, names = (
        samples.labels(classes, model.classes),
        samples.class_names(classes, model.classes),
    )
    predictions = scores.top_classes(model._run(samples, on, port, progress)[scores.name])
    task = compiled(model).task
    assert isinstance(task, Classify)
    score = task.score(labels, predictions)
    confusion = score.confusion
    result = EvalResult(on, score.value, len(samples), score.correct, confusion, names)
    result = replace(result, task=task.name, metric=score.metric, value=score.value)
    if output is None:
        return result
    refuse_overwriting([Path(output) / PAGE], [model.path, *samples.paths])
    shown = {name: getattr(result, name) for name in ("target", "samples", "correct", "classes")}
    shown["confusion"] = confusion.tolist() if classes <= _MOST_CLASSES else None
    shown["mistakes"] = _mistakes(model, samples, labels, predictions)
    network = model._lowered.network
    plan, image = plan_for(network, None)
    info = describe(compiled(model), plan, image, None)
    return replace(
        result, report=add_scores(Path(output), info, plan, network.digest().hex(), shown)
    )


def _mistakes(
    model: Model, samples: Dataset, labels: NDArray[np.int64], predictions: NDArray[np.int64]
) -> list[dict[str, Any]]:
    """Some, spread evenly over the data, which is often sorted by class."""
    wrong, scaling = np.flatnonzero(labels != predictions), samples.preprocessing
    mistakes = []
    for i in wrong[:: max(len(wrong) // _MOST_MISTAKES, 1)][:_MOST_MISTAKES].tolist():
        values = samples.floats([i])
        (sample,) = scaling.nearest_raw(values) if scaling and scaling.raw_type else values
        sample = sample if model._spec.is_channels_last else np.moveaxis(sample, 0, -1)
        sample = sample[..., ::-1] if scaling and scaling.color == "bgr" else sample
        mistakes.append(
            {
                "name": samples.names[i] if samples.names else f"sample {i}",
                "truth": int(labels[i]),
                "predicted": int(predictions[i]),
                **thumbnail(sample.astype(np.float64)),
            }
        )
    return mistakes
