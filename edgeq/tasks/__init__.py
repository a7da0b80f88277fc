"""What a model is for. A task owns its labels, its decoding, its metric and its loss."""

from edgeq.tasks.choice import task_of
from edgeq.tasks.classify import Classify
from edgeq.tasks.losses import CrossEntropy, Loss, OutputError
from edgeq.tasks.task import TASK_KEY, Labels, Outputs, Score, Task
from edgeq.tasks.unknown import UnknownTask

__all__ = [
    "TASK_KEY",
    "Classify",
    "CrossEntropy",
    "Labels",
    "Loss",
    "OutputError",
    "Outputs",
    "Score",
    "Task",
    "UnknownTask",
    "task_of",
]
