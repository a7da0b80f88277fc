"""What the templates need to write the functions of a model's task."""

import math
from typing import Any

import numpy as np

from edgeq.firmware.export.c_text import Tables
from edgeq.lower.driver import Lowered
from edgeq.tasks import Anomaly, Detect, Regress, Segment, Task
from edgeq.tasks.heat_maps import MOST_OBJECTS


def task_values(task: Task, lowered: Lowered, name: str, tables: Tables) -> dict[str, Any]:
    """`name` starts the model's C names."""
    values: dict[str, Any] = {"name": task.name}
    if isinstance(task, Detect | Segment):
        output = task.output
        shape = output.maps(np.empty((0, *lowered.outputs[0].shape), np.float32)).shape[1:]
        flags = (str(x).lower() for x in (output.is_channels_last, output.is_probability))
        values |= {"map": [*shape, *flags], "class_count": task.class_count}
    if isinstance(task, Detect):
        values |= vars(task.channels) | {"threshold": task.threshold, "most_boxes": MOST_OBJECTS}
    if isinstance(task, Regress):
        values["names"] = task.names
    if isinstance(task, Anomaly):
        values |= _anomaly_values(task, lowered, name, tables)
    return values


def _anomaly_values(task: Anomaly, lowered: Lowered, name: str, tables: Tables) -> dict[str, Any]:
    """Raw input is the sample itself. Other input has lost what its quantizer clipped, which is
    just what makes a sample abnormal."""
    coding = lowered.input
    std = tables.real(task.scoring.std_of_each(math.prod(coding.shape)))
    values = {"threshold": task.scoring.threshold, "std": std}
    if coding.preprocessing is None:
        return values | {"parameter": "const float *sample", "scaling": None}
    return values | {
        "parameter": f"const {name}_input_t *input",
        "scaling": [tables.real(x.ravel()) for x in coding.preprocessing.scaling(coding.shape)],
        "place": tables.place(np.argsort(coding.order.ravel())),
    }
