"""Puts a model's score on some data into the report's page."""

from functools import partial
from pathlib import Path

from edgeq.compiler.describe import describe
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import plan_for
from edgeq.data import Dataset
from edgeq.files import refuse_overwriting
from edgeq.report.parts import PAGE, add_scores
from edgeq.report.thumbnails import thumbnail_of
from edgeq.tasks import Labels, Task


def report_score(
    folder: Path,
    model: CompiledModel,
    task: Task,
    target: str,
    samples: Dataset,
    labels: Labels,
    predictions: Labels,
) -> Path | None:
    """Returns the page, or None with a warning where it cannot be written."""
    refuse_overwriting([folder / PAGE], model.paths + samples.paths)
    show = partial(thumbnail_of, samples)
    part = task.report_part(labels, predictions, samples.names, show)
    plan, image = plan_for(model.network, None)
    info = describe(model, plan, image, None)
    scores = {"task": task.name, "target": target, **part}
    return add_scores(folder, info, plan, model.graph.metadata, scores)
