"""The learning curve that `edgeq train` stores in a model, as the report's page draws it."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from edgeq.metrics import metric_form, metric_title

TRAINING_KEY = "edgeq.training"
"""The entry of an ONNX file's metadata that holds the curve."""

_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e30)]


class _Point(msgspec.Struct):
    epochs: _Amount
    loss: _Amount
    value: _Amount


class _Training(msgspec.Struct):
    version: Literal[1]
    metric: str
    curve: Annotated[list[_Point], msgspec.Meta(min_length=1, max_length=1000)]


def learning_curve(metadata: Mapping[str, str]) -> dict[str, Any] | None:
    """A chart of the loss and one of the metric. None if the entry is absent, damaged or newer."""
    try:
        training = msgspec.json.decode(metadata.get(TRAINING_KEY, ""), type=_Training)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
    epochs = [point.epochs for point in training.curve]
    metric = metric_title(training.metric)
    charts = [
        _chart("Training loss", epochs, [point.loss for point in training.curve], "{:.3g}"),
        _chart(
            f"{metric} on held-out samples",
            epochs,
            [x.value for x in training.curve],
            metric_form(training.metric),
        ),
    ]
    return {
        "epochs": f"{max(epochs):.3g}" if max(epochs) < 100 else f"{max(epochs):,.0f}",
        "charts": charts,
    }


def _chart(title: str, epochs: list[float], values: list[float], form: str) -> dict[str, Any]:
    """Each point has its place as shares of the chart's width and height, and its label."""
    low, high = min(values), max(values)
    if math.isclose(low, high):
        low, high = 0, 2 * high or 1
    points = [
        {
            "x": epoch / (max(epochs) or 1),
            "y": (value - low) / (high - low),
            "label": f"{form.format(value)} after {epoch:.4g} epochs",
        }
        for epoch, value in zip(epochs, values, strict=True)
    ]
    ticks = [form.format(value) for value in (low, (low + high) / 2, high)]
    return {"title": title, "last": form.format(values[-1]), "ticks": ticks, "points": points}
