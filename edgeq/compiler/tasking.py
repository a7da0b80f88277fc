"""Settles a model's task, from the user's word, the model, and the labels of the data."""

from collections.abc import Callable

from edgeq.compiler.model import CompiledModel
from edgeq.data import DataLike, Dataset, InputSpec, as_data
from edgeq.data.options import as_path
from edgeq.data.readers import marked_folder
from edgeq.errors import EdgeqError, inform
from edgeq.tasks import TASKS, Regress


def task_of_marks(data: DataLike) -> str | None:
    """The task that a folder's boxes or masks are for, if it has any."""
    marked = marked_folder(as_data(data), "data set")
    if marked is None or not marked.kinds:
        return None
    names = [name for name, task in TASKS.items() if task.needs in marked.kinds]
    if marked.has_class_folders or len(names) > 1:
        names = ["classify", *names] if marked.has_class_folders else names
        raise EdgeqError(f"{marked.title} suits {' and '.join(names)}. Choose one with --task.")
    return names[0]


def opened_for_task(
    model: CompiledModel,
    data: DataLike,
    stated: str | None,
    open_data: Callable[[DataLike, InputSpec], Dataset],
) -> tuple[CompiledModel, Dataset]:
    """The model with its task, and the data as that task reads it. A model that shows no task takes
    that of the labels: boxes, masks, or numbers that cannot be classes."""
    if stated is None and not model.task.is_certain and model.facts.map_output():
        stated = task_of_marks(data)
        if stated:
            inform(f"The labels show that the task is {stated} (--task sets it).")
    model = model.with_task(stated)
    dataset = open_data(data, model.spec)
    if model.task.is_certain or not dataset.has_quantities or model.facts.ends_in_softmax:
        return model, dataset
    inform("The labels are no classes, so the task is regress (--task sets it).")
    model = model.with_task(Regress.name)
    is_file = as_path(as_data(data).source) is not None
    return model, open_data(data, model.spec) if is_file else dataset
