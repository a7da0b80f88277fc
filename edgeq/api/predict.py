"""`edgeq run` and `edgeq eval`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeq.api.model import ModelLike, Outputs, Progress, compiled, one_or_all
from edgeq.compiler.example import example_samples
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.output_files import checked_arrays_output, write_arrays
from edgeq.compiler.overlays import checked_overlays, write_overlays
from edgeq.compiler.scoring import report_score
from edgeq.compiler.streams import warn_if_unused
from edgeq.compiler.tasking import opened_for_task
from edgeq.data import Data, DataLike, Dataset, as_data
from edgeq.data.recordings import is_labelled_sound
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.streaming.matching import Event, EventCounts
from edgeq.streaming.stream import THRESHOLD, StreamOptions
from edgeq.targets import HOST, load_target
from edgeq.targets.event_scores import EventScores, score_events
from edgeq.targets.listening import Listener, StreamInfo
from edgeq.targets.target import Target
from edgeq.tasks import TASKS, Task
from edgeq.tasks.anomaly import RocPoint
from edgeq.tasks.detect import Box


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
    task: str = "classify"
    """The model's task, or "unknown". Each of the fields below is None for other tasks."""
    boxes: tuple[tuple[Box, ...], ...] | None = None
    """The objects that a detector finds in each picture, strongest first."""
    masks: tuple[NDArray[np.uint8], ...] | None = None
    """The class of each pixel of each source picture."""
    scores: NDArray[np.float32] | None = None
    """Each sample's anomaly score."""
    alarms: NDArray[np.bool_] | None = None
    """Whether each score is above the threshold, if there is one."""
    threshold: float | None = None
    names: tuple[str, ...] | None = None
    """The names of a regression's numbers, where they are known."""
    stream: StreamInfo | None = None
    events: tuple[Event, ...] | None = None
    """What a classifier finds in a stream. Its `outputs` are then empty, so that memory does not
    grow with the recording, unless they are saved."""


@dataclass(frozen=True)
class EvalResult:
    target: str
    accuracy: float | None
    """The share of the samples that are right, from 0 to 1. None but for a classifier."""
    samples: int
    correct: int | None
    confusion: NDArray[np.int64] | None
    """Counts, by true class and then by predicted class."""
    classes: tuple[str, ...] | None
    report: Path | None = None
    """The page that shows these, if one was written."""
    task: str = "classify"
    metric: str = "accuracy"
    value: float | None = 0.0
    """The metric's value. None where the labels cannot give it, as without any anomaly."""
    precision: tuple[float | None, ...] = ()
    """For each class, the share of its predictions that are right. None if it has none."""
    recall: tuple[float | None, ...] = ()
    """For each class, the share of its samples that are found. None if it has none."""
    values: tuple[float | None, ...] = ()
    """Each class's average precision or IoU, or each number's RMS error."""
    names: tuple[str, ...] | None = None
    """The names of a regression's numbers, where they are known."""
    threshold: float | None = None
    """The score that a detector's precision and recall, or the two shares below, are taken at."""
    false_alarms: float | None = None
    detected: float | None = None
    """The shares of the normal samples, and of the anomalies, that raise an alarm."""
    roc: tuple[RocPoint, ...] = ()
    seconds: float | None = None
    """This and the rest are for streams, whose samples are the labelled events, and whose metric is
    the share of those that is found."""
    misses: int | None = None
    false_events_per_hour: float | None = None
    thresholds: tuple[EventCounts, ...] = ()


def run(
    model: ModelLike = None,
    inputs: Data | ArrayLike | PathLike | None = None,
    *,
    on: str = HOST,
    port: str | None = None,
    output: PathLike | None = None,
    task: str | None = None,
    threshold: float | None = None,
    draw: PathLike | None = None,
    progress: Progress | None = None,
    stream: bool = False,
    **options: Unpack[StreamOptions],
) -> RunResult:
    """Predicts for `inputs`: an array, or the path of any data that `Data` describes.

    `output` names an .npy file for the output, or an .npz for several. The bundled example
    has inputs of its own. `draw` names a folder for the pictures with their boxes or masks.

    With `stream`, `inputs` is one recording or log of any length, and the result has its events.
    The options are then `hop`, `rate`, `smoothing`, `quiet` and `background`.
    """
    target, loaded = load_target(on, "target"), compiled(model).with_task(task)
    if stream:
        if inputs is None or draw is not None:
            raise EdgeqError("A stream takes a recording or a log, with --input, and no --draw.")
        data = inputs if isinstance(inputs, Data) else Data(inputs)
        loaded = _with_classes(loaded, data, task)
        return _run_stream(target, loaded, data, options, threshold, port, output, progress)
    warn_if_unused(options)
    samples = loaded.open_inputs(example_samples(loaded, "--input") if inputs is None else inputs)
    own, path = _task_for(loaded, samples, threshold), None
    if output is not None:
        path = checked_arrays_output(output, [*loaded.output_shapes], loaded.paths + samples.paths)
    overlays = [] if draw is None else checked_overlays(Path(draw), own, samples)
    outputs = target.run(loaded, samples, port, progress)
    if path is not None:
        write_arrays(path, outputs)
    answers = {"predictions": None, "task": own.name, **own.answers(outputs, samples)}
    write_overlays(overlays, samples, answers)
    return RunResult(on, one_or_all(outputs), classes=own.classes, files=samples.names, **answers)


def _with_classes(model: CompiledModel, data: Data, task: str | None) -> CompiledModel:
    return model.told(Data((), classes=data.classes)).with_task(task)


def _run_stream(
    target: Target,
    model: CompiledModel,
    data: Data,
    options: StreamOptions,
    threshold: float | None,
    port: str | None,
    output: PathLike | None,
    progress: Progress | None,
) -> RunResult:
    listener, path = Listener(model, data, options), None
    stream, inputs = listener.stream, model.paths + listener.recording.paths
    rules = [stream.rule(options, threshold)] if stream.scoring or threshold is not None else []
    if output is not None:
        path = checked_arrays_output(output, [*model.output_shapes], inputs)
    with listener.open(target, port) as opened:
        heard = listener.listen(opened, rules, path is not None or not rules, progress)
    if path is not None:
        write_arrays(path, heard.outputs)
    return RunResult(
        target.name,
        one_or_all(heard.outputs),
        predictions=None,
        classes=stream.labels or None,
        files=None,
        task=model.task.name,
        threshold=(THRESHOLD if threshold is None else threshold) if rules else None,
        stream=heard.info,
        events=heard.events[0] if rules else None,
    )


def _task_for(model: CompiledModel, samples: Dataset, threshold: float | None) -> Task:
    task = model.task.with_data(samples)
    return task if threshold is None else task.with_threshold(threshold)


def evaluate(
    model: ModelLike = None,
    data: DataLike | None = None,
    *,
    on: str = HOST,
    port: str | None = None,
    output: PathLike | None = None,
    task: str | None = None,
    threshold: float | None = None,
    progress: Progress | None = None,
    stream: bool = False,
    **options: Unpack[StreamOptions],
) -> EvalResult:
    """Scores a model on `data`: (inputs, labels), a path, or a `Data`.

    `output` names a folder, such as a build's, whose report.html is to show the result.

    With `stream`, or for one sound with a label track, it counts misses and false events. `data`
    is then a recording, or a folder of them, and the options are those of `run`.
    """
    target, loaded = load_target(on, "target"), compiled(model)
    data = example_samples(loaded, "--data") if data is None else data
    if stream or is_labelled_sound(as_data(data)):
        given = as_data(data)
        loaded = _with_classes(loaded, given, task)
        scores = score_events(target, loaded, given, options, threshold, port, progress)
        return _events_result(on, loaded, scores)
    warn_if_unused(options)
    loaded, samples = opened_for_task(loaded, data, task, loaded.opened)
    own = _task_for(loaded, loaded.announced(samples), threshold)
    if (labels := own.labels(samples)) is None:
        raise EdgeqError(
            f"The model {loaded.title} gives outputs of shape {loaded.output_shapes}, and does not "
            f"show what they are for. Name its task with --task: {', '.join(TASKS)}."
        )
    predictions = own.decode(target.run(loaded, samples, port, progress), samples.floats)
    score, page = vars(own.score(labels, predictions)), None
    if output is not None:
        page = report_score(Path(output), loaded, own, on, samples, labels, predictions)
    fields: dict[str, Any] = dict.fromkeys(("accuracy", "correct", "confusion")) | score
    return EvalResult(on, classes=own.classes, report=page, task=own.name, **fields)


def _events_result(on: str, model: CompiledModel, scores: EventScores) -> EvalResult:
    counts = scores.chosen
    return EvalResult(
        on,
        accuracy=None,
        samples=counts.found + counts.misses,
        correct=counts.found,
        confusion=None,
        classes=scores.labels,
        task=model.task.name,
        metric="recall",
        value=None if counts.miss_rate is None else 1 - counts.miss_rate,
        threshold=counts.threshold,
        seconds=scores.seconds,
        misses=counts.misses,
        false_events_per_hour=counts.false_events_per_hour,
        thresholds=scores.curve,
    )
