"""Tells a model's task from the user's word or its metadata, or else from its outputs."""

import math
from dataclasses import replace

from edgeq.errors import EdgeqError, choice
from edgeq.tasks.anomaly import Anomaly
from edgeq.tasks.classify import Classify
from edgeq.tasks.detect import Detect
from edgeq.tasks.facts import ModelFacts
from edgeq.tasks.regress import Regress
from edgeq.tasks.segment import Segment
from edgeq.tasks.task import TASK_KEY, Task
from edgeq.tasks.unknown import UnknownTask

TASKS: dict[str, type[Task]] = {x.name: x for x in (Classify, Regress, Anomaly, Detect, Segment)}
_FEWEST_RECONSTRUCTED = 32
"""A model that gives as many values as it takes, and no fewer than these, is no classifier."""


def task_of(model: ModelFacts, given: str | None = None) -> Task:
    """`given` is the user's word, which overrules the model's metadata."""
    stored = model.graph.metadata.get(TASK_KEY)
    if given is not None:
        name = choice("task", given, TASKS)
        return TASKS[name].of(replace(model, has_own_task=stored in (None, name)))
    if stored in TASKS:
        return TASKS[stored].of(model)
    if stored is not None:
        raise EdgeqError(
            f"The model {model.title} is for the task {stored!r}, which this edgeq does not know. "
            f"Upgrade edgeq, or correct its {TASK_KEY!r} metadata."
        )
    if not any(output.class_count for output in model.outputs):
        return UnknownTask.of(model)
    task = replace(Classify.of(model), is_certain=model.classes is not None)
    is_autoencoder = model.reconstructs and math.prod(model.input.shape) >= _FEWEST_RECONSTRUCTED
    if is_autoencoder and not (task.is_certain or model.ends_in_softmax):
        return UnknownTask.of(model)
    return task
