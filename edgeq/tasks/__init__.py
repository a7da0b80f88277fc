"""What a model is for. A task owns its labels, its decoding, its metric and its loss."""

from edgeq.tasks.anomaly import Anomaly
from edgeq.tasks.choice import TASKS, task_of
from edgeq.tasks.classify import Classify
from edgeq.tasks.detect import Detect
from edgeq.tasks.facts import ModelFacts
from edgeq.tasks.losses import CrossEntropy, Loss, OutputError
from edgeq.tasks.regress import Regress
from edgeq.tasks.segment import Segment
from edgeq.tasks.task import TASK_KEY, Labels, Outputs, Score, Tallies, Task
from edgeq.tasks.unknown import UnknownTask

__all__ = [
    "TASKS",
    "TASK_KEY",
    "Anomaly",
    "Classify",
    "CrossEntropy",
    "Detect",
    "Labels",
    "Loss",
    "ModelFacts",
    "OutputError",
    "Outputs",
    "Regress",
    "Score",
    "Segment",
    "Tallies",
    "Task",
    "UnknownTask",
    "task_of",
]
