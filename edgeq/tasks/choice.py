"""Tells a model's task from its metadata, or else from its outputs."""

from collections.abc import Sequence

from edgeq.errors import EdgeqError
from edgeq.frontend.graph import CLASSES_KEY, Graph
from edgeq.lower import OutputCoding
from edgeq.tasks.classify import Classify
from edgeq.tasks.task import TASK_KEY, Task
from edgeq.tasks.unknown import UnknownTask

_KEEP_VALUES = {
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Cast"),
    *("QuantizeLinear", "DequantizeLinear", "Quant"),
}


def _is_probability(graph: Graph, name: str) -> bool:
    for node in reversed(graph.nodes):
        if name in node.outputs:
            if node.op not in _KEEP_VALUES:
                return node.op in ("Softmax", "Sigmoid", "HardSigmoid")
            name = node.inputs[0]
    return False


def task_of(graph: Graph, outputs: Sequence[OutputCoding], title: str) -> Task:
    """`title` names the model in errors."""
    stated, classes = graph.metadata.get(TASK_KEY), graph.classes
    if stated not in (None, Classify.name):
        raise EdgeqError(
            f"The model {title} is for the task {stated!r}, which this edgeq does not know. "
            f"Upgrade edgeq, or correct its {TASK_KEY!r} metadata."
        )
    scores = next((output for output in outputs if output.class_count), None)
    count = scores.class_count if scores else outputs[0].index.size
    if classes is not None and len(classes) != count:
        raise EdgeqError(
            f"The model {title} names {len(classes)} classes, which is not the number of its "
            f"scores. Correct its {CLASSES_KEY!r} metadata."
        )
    if scores:
        return Classify(
            output=scores.name,
            class_count=count,
            gives_class_numbers=scores.meaning == "classes",
            gives_probabilities=_is_probability(graph, scores.name),
            classes=classes,
            is_certain=stated is not None or classes is not None,
        )
    if stated is not None:
        raise EdgeqError(
            f"The model {title} is stated to be a classifier, but no output has one score for "
            f"each of several classes. Remove its {TASK_KEY!r} metadata."
        )
    values = tuple(output.name for output in outputs if output.meaning != "classes")
    return UnknownTask(outputs=values, classes=classes)
