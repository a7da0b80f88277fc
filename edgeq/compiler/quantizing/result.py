"""Writes a quantized model, and reports what it has gained and lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeq.compiler.describe import describe_anywhere
from edgeq.compiler.quantizing.evaluator import Evaluator, Verdict
from edgeq.compiler.quantizing.job import Job
from edgeq.errors import warn
from edgeq.files import write_files
from edgeq.quantizer.calibration import STATIC_BOUND
from edgeq.quantizer.net import Net, relative_errors

_LARGE_DROP = 0.03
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


@dataclass(frozen=True)
class QuantizeResult:
    """Shares run from 0 to 1. A figure is None where the data or the model cannot give it."""

    output: Path | None
    """None in all processes under torchrun but the first, which alone writes the file."""
    precision: str
    layers: tuple[QuantizedLayer, ...]
    float_weight_bytes: int
    weight_bytes: int
    arena_bytes: int
    calibration_samples: int
    epochs: int
    samples: int
    """Those that the figures below are measured on, by the C runtime."""
    is_held_out: bool
    """Whether they took no part in calibration or training."""
    float_accuracy: float | None
    accuracy: float | None
    agreement: float | None
    """The share of samples whose class is the float model's."""
    output_error: float | None
    """As a layer's `error`."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    """Each is also raised as a Python warning."""


def finish(
    job: Job,
    net: Net,
    output: Path | None,
    evaluator: Evaluator | None,
    calibration_samples: int,
    epochs: int = 0,
    notes: Sequence[str] = (),
) -> QuantizeResult:
    described = describe_anywhere(job.shipped(net))
    verdict = evaluator.verdict(net) if evaluator else Verdict()
    outputs = [layer.output for layer in net.layers]
    errors = relative_errors(job.source, net, evaluator.probes(), outputs) if evaluator else {}
    layers = []
    for layer in net.layers:
        steps = [step for step in described.layers if step.name == layer.name and step.macs]
        layers.append(
            QuantizedLayer(
                layer.name,
                str(layer.precision),
                layer.reason,
                kernel=steps[0].kernel if steps else "unused",
                weight_bytes=steps[0].weight_bytes if steps else 0,
                error=errors.get(layer.output),
            )
        )
    result = QuantizeResult(
        output,
        str(job.recipe.mode),
        tuple(layers),
        float_weight_bytes=sum(layer.weights.nbytes for layer in job.source.layers),
        weight_bytes=described.weight_bytes,
        arena_bytes=described.arena_bytes,
        calibration_samples=calibration_samples,
        epochs=epochs,
        samples=evaluator.samples if evaluator else 0,
        is_held_out=bool(evaluator and evaluator.is_held_out),
        float_accuracy=verdict.float_accuracy,
        accuracy=verdict.accuracy,
        agreement=verdict.agreement,
        output_error=verdict.output_error,
        notes=(*notes, *described.notes),
        warnings=tuple(_warnings(net, verdict, calibration_samples, epochs)),
    )
    if output:
        write_files({output: job.qonnx(net)})
    for warning in result.warnings:
        warn(warning)
    return result


def _warnings(net: Net, verdict: Verdict, calibration_samples: int, epochs: int) -> Iterator[str]:
    if not calibration_samples and not all(layer.precision.is_float for layer in net.layers):
        yield (
            f"There was no data, so ranges are static guesses of up to {STATIC_BOUND:g}, and "
            "weights are plainly rounded. Expect a large loss, and below 8 bits a useless model. "
            "Give some samples with --data; they need no labels."
        )
    if verdict.float_accuracy is not None and verdict.float_accuracy < _POOR_ACCURACY:
        yield (
            f"The float model itself scores only {verdict.float_accuracy:.1%} on this data. Check "
            "that the scaling, the layout and the order of the classes are those of its training."
        )
    if loss := _large_loss(verdict):
        steps = [
            "train for more --epochs" if epochs else "fine-tune with --epochs 5",
            "let --max-drop 1 keep the sensitive layers wider"
            if verdict.agreement is not None
            else "widen the layers with the largest errors, with --layer NAME=int8",
            "use --precision int8"
            if any(layer.precision.is_narrow for layer in net.layers)
            else "use --scheme symmetric-s16",
        ]
        yield f"LARGE LOSS: {loss}. Next, {steps[0]}, or {steps[1]}, or {steps[2]}."


def _large_loss(verdict: Verdict) -> str | None:
    before, after = verdict.float_accuracy, verdict.accuracy
    if before is not None and after is not None:
        is_large = before - after > _LARGE_DROP
        return f"accuracy fell from {before:.1%} to {after:.1%}" if is_large else None
    if verdict.agreement is not None and 1 - verdict.agreement > _LARGE_DISAGREEMENT:
        return f"the top class changed on {1 - verdict.agreement:.1%} of the samples"
    error = verdict.output_error or 0
    return f"the outputs are off by {error:.0%} of their size" if error > _LARGE_ERROR else None
