"""Makes the TrainingSet of a student: its augmentation, its teacher and its balance of classes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from edgeq.compiler.designing.goals import targets_for
from edgeq.compiler.designing.splits import Splits
from edgeq.compiler.designing.student import Student
from edgeq.compiler.designing.teaching import Teaching
from edgeq.compiler.quantizing.job import in_batches
from edgeq.errors import EdgeqError, warn
from edgeq.ops.grids import Floats
from edgeq.tasks import Classify, CrossEntropy, Detect, Segment
from edgeq.tasks.background import is_background
from edgeq.training.augmentation import DEFAULTS, Augmentation, Augmenter
from edgeq.training.samples import Indices, Teacher, TrainingSet

_LIVE_TEACHER = 4
"""A teacher sees every augmented sample unless it has this many times the student's MACs."""
_TEACHER_BATCH = 256
_FOR_MAPS = Augmentation(shift=0.1, stretch=0.15, gain=0.1, offset=0.1)
_FOR_SOUND = Augmentation(
    shift=0.1, stretch=0.15, gain=0.35, offset=0.7, noise=0.7, cut=0.08, mask=0.12
)


def augmentation_for(splits: Splits, teaching: Teaching | None, text: str | None) -> Augmentation:
    """`text` is the user's changes. Blending samples is for classes alone. Any change may move a
    number, or hide what is abnormal, so those tasks start with none."""
    task, default = splits.task, DEFAULTS[splits.layout.family]
    may_cut = bool(splits.layout.front_end) and not teaching and _when_cut(splits) is not None
    if isinstance(task, Detect | Segment):
        default = _FOR_MAPS
    elif splits.layout.front_end and (teaching or isinstance(task, Classify)):
        default = _FOR_SOUND if may_cut else replace(_FOR_SOUND, cut=0)
    elif teaching and teaching.logits(task) is None:
        default = replace(default, mixup=0)
    elif not isinstance(task, Classify):
        default = Augmentation()
    chosen = default.changed_by(text, splits.layout.family)
    if chosen.mixup and not (teaching or isinstance(task, Classify)):
        raise EdgeqError(f"--augment mixup blends classes, and the task is {task.name}. Omit it.")
    if chosen.cut and not may_cut:
        raise EdgeqError(
            "--augment cut is for clips of sound with a background class, such as _unknown_, and "
            "with no teacher. Omit it."
        )
    if chosen.mask and not splits.layout.front_end:
        raise EdgeqError("--augment mask is for clips of sound. Omit it.")
    if splits.layout.front_end and (chosen.flip or chosen.vflip):
        raise EdgeqError("Sound is not flipped. Omit flip and vflip from --augment.")
    return chosen


def _when_cut(splits: Splits) -> Indices | None:
    """For each class, the label of a cut clip of it: its own for a background class, and otherwise
    the largest background class. None if there is no background class."""
    backgrounds = np.array([*map(is_background, splits.task.classes or ())])
    if splits.labels is None or not backgrounds.any():
        return None
    sizes = np.bincount(splits.labels, minlength=len(backgrounds))
    return np.where(backgrounds, np.arange(len(sizes)), np.where(backgrounds, sizes, -1).argmax())


def training_set(
    student: Student, teaching: Teaching | None, augmentation: Augmentation, noise: Sequence[Floats]
) -> TrainingSet:
    """Only a class is known to outlast a change to the sample, so a teacher of anything else must
    see each changed one."""
    splits, loss = student.splits, student.splits.task.loss
    samples = TrainingSet(splits.dataset.floats, splits.training)
    if augmentation != Augmentation() and splits.layout.front_end:
        from edgeq.training.sound import SoundAugmenter

        sound = SoundAugmenter(augmentation, noise)
        samples = replace(samples, augmenter=sound, when_cut=_when_cut(splits))
    elif augmentation != Augmentation():
        mean, std = splits.layout.statistics(splits.probes)
        has_marks = isinstance(splits.task, Detect | Segment)
        augmenter = Augmenter(augmentation, splits.layout, mean, std, repeats_edges=not has_marks)
        samples = replace(samples, augmenter=augmenter)
    if not (teaching or isinstance(loss, CrossEntropy)):
        shape = student.net.shapes[student.net.outputs[0]]
        return replace(samples, answers=targets_for(splits.task, splits.dataset, shape))
    remembers = False
    if student.logits is not None and isinstance(loss, CrossEntropy):
        samples = replace(samples, labels=splits.labels, class_count=loss.class_count)
        is_costly = teaching and teaching.macs > _LIVE_TEACHER * student.sized.macs
        remembers = bool(is_costly or not samples.augmenter)
    teacher = Teacher(teaching.run, len(splits.dataset), remembers) if teaching else None
    return replace(samples, teacher=teacher)


def balanced(
    samples: TrainingSet, logits: int | None, seconds: float, progress: Callable[[float], None]
) -> TrainingSet:
    """Without labels, the teacher's classes count, if it can find them within `seconds`."""
    if logits is None or samples.labels is not None or samples.teacher is None:
        return replace(samples, strata=samples.labels)
    classes: Indices = np.zeros(samples.indices.max() + 1, np.int64)
    start, done, total = time.monotonic(), 0, len(samples.indices)
    for batch in in_batches(samples.indices, _TEACHER_BATCH):
        if done and (time.monotonic() - start) * total / done > seconds:
            warn(
                "The teacher is too slow to sort the samples into classes in this time, so the "
                "classes are not balanced. Give more --minutes, or labels."
            )
            return samples
        scores = samples.teacher.recall(batch, samples.floats(batch))[logits]
        classes[batch], done = scores.reshape(len(batch), -1).argmax(axis=1), done + len(batch)
        progress(done / total)
    return replace(samples, strata=classes)
