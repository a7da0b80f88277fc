"""Writes a quantized model, and reports what it has gained and lost."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from edgeq.compiler.clipping import warn_if_clipped
from edgeq.compiler.costing import timed
from edgeq.compiler.describe import ModelInfo, describe_anywhere
from edgeq.compiler.quantizing.advice import teacher_command
from edgeq.compiler.quantizing.evaluator import Evaluator, Verdict
from edgeq.compiler.quantizing.job import Job
from edgeq.data import Data, Dataset
from edgeq.errors import EdgeqWarning
from edgeq.files import write_files
from edgeq.metrics import metric_text, metric_title
from edgeq.quantizer.calibration import STATIC_BOUND
from edgeq.quantizer.net import Net, relative_errors
from edgeq.tasks import Anomaly, Classify, UnknownTask

_LARGE_DROP = 3
_LARGE_DISAGREEMENT = 0.1
_LARGE_ERROR = 1 / 3
_POOR_ACCURACY = 0.5


@dataclass(frozen=True)
class QuantizedLayer:
    name: str
    precision: str
    reason: str | None
    """Why its precision is not the one that was asked for."""
    kernel: str
    weight_bytes: int
    error: float | None
    """Its output's RMS distance from the float model's, over that output's own RMS."""
    number: int = 0
    """Its number from 1, as `--layer` takes it and every table shows it."""
    cycles: int | None = None
    """The planner's figure for it on the board, if one was named."""


@dataclass(frozen=True)
class QuantizeResult:
    """Shares run from 0 to 1. A figure is None where the data or the model cannot give it."""

    output: Path | None
    """The written file. Under torchrun it is None in all processes but the first."""
    precision: str
    layers: tuple[QuantizedLayer, ...]
    float_weight_bytes: int
    weight_bytes: int
    arena_bytes: int
    calibration_samples: int
    epochs: int
    samples: int
    """The number of samples that the figures below are measured on, by the C runtime."""
    is_held_out: bool
    """Whether they took no part in calibration or training."""
    float_accuracy: float | None
    accuracy: float | None
    agreement: float | None
    """The share of samples whose class is the float model's."""
    output_error: float | None
    """The outputs' error, measured as a layer's `error` is."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    """The warnings, each of which is also raised as a Python warning."""
    task: str = "classify"
    metric: str = "accuracy"
    float_value: float | None = None
    value: float | None = None
    """The task's metric before and after, where the labels give it."""
    threshold: float | None = None
    """The anomaly score above which there is an alarm."""
    source: str = "float"
    """The source is "float" or "int8". The fields that begin with `float_` are of it either way."""
    board: str | None = None
    """This field and the rest are set where a board was named."""
    fits: bool | None = None
    cycles: int | None = None
    milliseconds: float | None = None
    timing: str | None = None
    """"modelled" on the emulated core, "planned" on an FPGA, or "estimated" by the planner."""
    source_cycles: int | None = None
    """The planner's figure for the source on that board."""


class ResultWarning(EdgeqWarning):
    """One of a QuantizeResult's warnings. The command line prints those after its table."""


@dataclass
class History:
    """How a quantized Net came about, for its report."""

    calibration_samples: int = 0
    epochs: int = 0
    data: Data | None = None
    """The data as the user gave it, for the command that a large loss recommends."""
    datasets: Sequence[Dataset] = ()
    """The data that is to be checked against the input's range."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def finish(
    job: Job, net: Net, output: Path | None, evaluator: Evaluator | None, history: History
) -> QuantizeResult:
    shipped = job.shipped(net)
    board = job.board
    described = timed(board, shipped) if board else describe_anywhere(shipped)
    for dataset in history.datasets if output else ():
        warn_if_clipped(shipped.lowered.input, dataset)
    verdict = evaluator.verdict(net) if evaluator else Verdict(job.task)
    if isinstance(job.task, Anomaly) and verdict.after is not None:
        job.task = job.task.calibrated(verdict.after, job.false_alarms)
    before, after = verdict.values
    is_classifier = isinstance(job.task, Classify)
    is_guess = is_classifier and not (job.task.is_certain or job.model.facts.ends_in_softmax)
    if is_guess and evaluator:
        history.notes.append(
            "Nothing shows what this model is for. If it is a classifier, give --task classify. "
            "--max-drop takes it for one, unless --task names another."
        )
    outputs = [layer.output for layer in net.layers]
    errors = relative_errors(job.source, net, evaluator.probes(), outputs) if evaluator else {}
    layers, computed = [], {layer.name for layer in shipped.network.layers}
    for number, layer in enumerate(net.layers, 1):
        steps = [step for step in described.layers if step.name == layer.name and step.macs]
        without_step = "fused" if layer.name in computed else "unused"
        layers.append(
            QuantizedLayer(
                layer.name,
                str(layer.precision),
                layer.reason,
                kernel=steps[0].kernel if steps else without_step,
                weight_bytes=steps[0].weight_bytes if steps else 0,
                error=errors.get(layer.output),
                number=number,
                cycles=sum(x.cycles or 0 for x in steps) if board and described.cycles else None,
            )
        )
    command = teacher_command(job.model.path, history.data, output, board.name if board else None)
    result = QuantizeResult(
        output,
        str(job.recipe.mode),
        tuple(layers),
        float_weight_bytes=_source_weight_bytes(job),
        weight_bytes=described.weight_bytes,
        arena_bytes=described.arena_bytes,
        calibration_samples=history.calibration_samples,
        epochs=history.epochs,
        samples=evaluator.samples if evaluator else 0,
        is_held_out=bool(evaluator and evaluator.is_held_out),
        float_accuracy=before if is_classifier else None,
        accuracy=after if is_classifier else None,
        agreement=verdict.agreement,
        output_error=verdict.output_error,
        notes=(*history.notes, *described.notes),
        warnings=(*history.warnings, *_warnings(net, verdict, is_guess, history, command)),
        task=job.task.name,
        metric=job.task.metric,
        float_value=before,
        value=after,
        threshold=job.task.scoring.threshold if isinstance(job.task, Anomaly) else None,
        source="float" if job.is_source_float else "int8",
    )
    if board:
        result = _on_board(result, described, board.describe(job.model))
    if output:
        write_files({output: job.qonnx(net)})
    for warning in result.warnings:
        warnings.warn(warning, ResultWarning, stacklevel=2)
    return result


def _source_weight_bytes(job: Job) -> int:
    if job.is_source_float:
        return sum(layer.weights.nbytes for layer in job.source.layers)
    return describe_anywhere(job.model).weight_bytes


def _on_board(result: QuantizeResult, info: ModelInfo, source: ModelInfo) -> QuantizeResult:
    misfit = [f"It does not fit {info.board}. {' '.join(info.problems)}"] if info.problems else []
    return replace(
        result,
        board=info.board,
        fits=info.fits,
        cycles=info.cycles,
        milliseconds=info.seconds and 1000 * info.seconds,
        timing=info.timing,
        source_cycles=source.cycles,
        warnings=(*result.warnings, *misfit),
    )


def _warnings(
    net: Net, verdict: Verdict, is_guess: bool, history: History, command: str
) -> Iterator[str]:
    if not history.calibration_samples and not all(
        layer.precision.is_float for layer in net.layers
    ):
        yield (
            f"There was no data, so ranges are static guesses of up to {STATIC_BOUND:g}, and "
            "weights are plainly rounded. Expect a large loss, and below 8 bits a useless model. "
            "Give some samples with --data; they need no labels."
        )
    before, _ = verdict.values
    if isinstance(verdict.task, Classify) and before is not None and before < _POOR_ACCURACY:
        yield (
            f"The source model itself scores only {before:.1%} on this data. Check "
            "that the scaling, the layout and the order of the classes are those of its training."
        )
    if loss := _large_loss(verdict, is_guess):
        others = [
            "train for more --epochs" if history.epochs else "fine-tune with --epochs 5",
            "let --max-drop 1 keep the sensitive layers wider"
            if not isinstance(verdict.task, UnknownTask)
            else "widen the layers with the largest errors, with --layer NAME=int8",
            "use --precision int8"
            if any(layer.precision.is_narrow for layer in net.layers)
            else "use --scheme symmetric-s16",
        ]
        yield (
            f"LARGE LOSS: {loss}. To keep this network, {', or '.join(others)}. A network that is "
            f"designed for edgeq and taught by this one usually does better: {command}"
        )


def _large_loss(verdict: Verdict, is_guess: bool) -> str | None:
    """`is_guess` says that only its output's shape makes the model a classifier."""
    task, (before, after) = verdict.task, verdict.values
    if before is not None and after is not None:
        if isinstance(task, Classify):
            change = f"accuracy fell from {before:.1%} to {after:.1%}"
        else:
            old, new = (metric_text(task.metric, value) for value in (before, after))
            change = f"the {metric_title(task.metric)} went from {old} to {new}"
        return change if verdict.drop > _LARGE_DROP else None
    if (
        not is_guess
        and verdict.agreement is not None
        and 1 - verdict.agreement > _LARGE_DISAGREEMENT
    ):
        return f"the top class changed on {1 - verdict.agreement:.1%} of the samples"
    error = verdict.output_error or 0
    return f"the outputs are off by {error:.0%} of their size" if error > _LARGE_ERROR else None
