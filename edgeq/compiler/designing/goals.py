"""What differs between the tasks in a new network: its task, its output and its labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edgeq.compiler.designing.assembly import Output, Places
from edgeq.data import Dataset
from edgeq.data.marks.boxes import CORNERS, WEIGHT, Boxes, Objects, in_view
from edgeq.data.marks.masks import IGNORED, Masks, value_name
from edgeq.errors import EdgeqError, inform, some
from edgeq.ops.grids import Floats
from edgeq.tasks import Anomaly, Classify, Detect, Labels, Regress, Segment, Task
from edgeq.tasks.detect import Channels
from edgeq.tasks.facts import MapOutput
from edgeq.tasks.heat_maps import target_map
from edgeq.training.augmentation import Warp
from edgeq.training.layout import Layout
from edgeq.training.samples import Indices

_RARE_PEAKS, _USUAL_SIZE = -3.0, 1.5
"""A detector starts with this heat everywhere, and with boxes of this size's square in cells."""
Targets = Callable[[Indices, Floats, Warp], Floats]


def new_task(name: str, dataset: Dataset, wants_points: bool) -> Task:
    """The task of a network that is yet to be made for `dataset`."""
    if wants_points and name != Detect.name:
        raise EdgeqError("--points is for the task detect. Leave it out.")
    if name == Anomaly.name:
        return _anomaly(dataset)
    if isinstance(marks := dataset.marks, Boxes):
        return _detection(dataset, marks, wants_points)
    if isinstance(marks, Masks):
        names = dataset.stated_classes or tuple(map(value_name, marks.values))
        if not 1 < len(marks.values) == len(names):
            raise EdgeqError(
                f"{dataset.title} has the mask values {some(map(value_name, marks.values))}. It "
                "takes at least two, and --classes must name each of them, in that order."
            )
        output = MapOutput("scores", len(names))
        return Segment(
            output=output,
            sides=dataset.spec.sides,
            mask_values=marks.values,
            classes=names,
            is_certain=True,
        )
    if name in (Detect.name, Segment.name):
        raise EdgeqError(
            f"{dataset.title} has no labels for the task {name}. Give a folder of pictures with "
            "Pascal VOC, YOLO or COCO annotations, or with a folder of masks."
        )
    if not dataset.has_labels:
        raise EdgeqError(
            f"{dataset.title} has no labels. Give an .npz with `inputs` and `labels`, a folder for "
            "each class, a CSV file's --label-column or a file of --labels. Or learn from a model "
            "with --teacher, or what is normal with --task anomaly."
        )
    if name == Regress.name:
        count = dataset.targets().shape[1]
        return Regress(count=count, names=dataset.target_names, is_certain=True)
    classes = dataset.own_classes()
    return Classify(output="scores", class_count=len(classes), classes=classes, is_certain=True)


def _anomaly(dataset: Dataset) -> Anomaly:
    """Where no label says that it is normal, all are."""
    task = Anomaly(is_certain=True).with_data(dataset)
    if dataset.has_labels and not task.scoring.normal:
        task = task.with_normal(tuple(np.unique(dataset.label_names()).tolist()))
    if dataset.has_labels:
        inform(f"The labels {some(task.scoring.normal)} count as normal (--classes names those).")
    return task


def _detection(dataset: Dataset, marks: Boxes, wants_points: bool) -> Detect:
    chosen = marks.as_keypoints() if wants_points else marks
    if not (classes := dataset.stated_classes or chosen.classes()):
        raise EdgeqError(f"{dataset.title} has no object in any picture. Label some.")
    channels = Channels(0, 2 if wants_points or marks.are_points else 4, chosen is not marks)
    output = MapOutput("objects", len(classes) + channels.after)
    return Detect(output=output, channels=channels, classes=classes, is_certain=True)


def output_for(task: Task, layout: Layout, probes: Floats, labels: Labels | None) -> Output:
    """`labels` are those of the samples to learn from, where they do not depend on the design."""
    match task:
        case Classify():
            return Output(task.output, (task.class_count,))
        case Regress():
            assert labels is not None
            return Output("values", (task.count,), mean=labels.mean(axis=0), std=_spread(labels))
        case Anomaly():
            mean, std = layout.statistics(probes)
            places = Places(is_input=True) if layout.sides else None
            shape = (layout.channels,) if places else layout.shape
            return Output("reconstruction", shape, mean=mean, std=std, places=places)
        case Detect():
            start = [_RARE_PEAKS] * task.class_count + [0, 0, _USUAL_SIZE, _USUAL_SIZE]
            mean = np.array(start[: task.output.channels], np.float32)
            return Output(task.output.name, mean.shape, mean=mean, std=0.5, places=Places())
        case Segment():
            return Output(task.output.name, (task.class_count,), places=Places(factor=2))
    raise AssertionError(task)


def _spread(labels: Labels) -> Floats:
    return np.asarray(np.where(np.ptp(labels, axis=0), labels.std(axis=0), 1), np.float32)


def with_spreads(task: Task, layout: Layout, probes: Floats) -> Task:
    """An anomaly's score weighs each channel by its own spread."""
    if not isinstance(task, Anomaly):
        return task
    stds = tuple(layout.statistics(probes)[1].tolist())
    period = 1 if layout.is_channels_last else int(np.prod(layout.sides))
    return replace(task, scoring=replace(task.scoring, stds=stds, period=period))


def targets_for(task: Task, dataset: Dataset, shape: tuple[int, ...]) -> Targets:
    """A function from some samples' numbers, their augmented values and their Warp to the labels
    that the loss takes. `shape` is that of the network's output."""
    labels = task.labels(dataset)
    assert labels is not None
    match task:
        case Regress():
            return lambda indices, *_: labels[indices]
        case Anomaly():
            return lambda _, samples, __: samples
        case Segment():
            return lambda indices, _, warp: warp.of_masks(labels[indices], IGNORED).astype(
                np.float32
            )
        case Detect():
            count = task.class_count

            def maps(indices: Indices, _: Floats, warp: Warp) -> Floats:
                moved = (_moved(labels[x], warp, place) for place, x in enumerate(indices))
                return np.stack([target_map(objects, shape[:2], count) for objects in moved])

            return maps
    raise AssertionError(task)


def _moved(objects: Objects, warp: Warp, place: int) -> Objects:
    """One picture's objects after its augmentation. Difficult ones are not learned."""
    moved = objects[objects[:, WEIGHT] > 0]
    points = warp.of_points(moved[:, CORNERS].reshape(-1, 2, 2)[..., ::-1], place)[..., ::-1]
    moved[:, CORNERS] = np.sort(points, axis=1).reshape(-1, 4)
    return in_view(moved)
