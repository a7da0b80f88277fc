"""Prints a score class by class, for `eval` and `train`."""

import edgeq
from edgeq.cli.printing import class_name, table
from edgeq.metrics import metric_text

SHOWN_CLASSES = 20
_BY_CLASS = {"map": "Average precision", "mean_iou": "IoU", "rms_error": "RMS error"}


def share(value: float | None, decimals: int = 1) -> str:
    return "" if value is None else f"{value:.{decimals}%}"


def print_by_class(result: "edgeq.EvalResult | edgeq.TrainResult") -> None:
    columns = {
        _BY_CLASS.get(result.metric, ""): [metric_text(result.metric, x) for x in result.values],
        "Precision": list(map(share, result.precision)),
        "Recall": list(map(share, result.recall)),
    }
    columns = {
        heading: cells for heading, cells in columns.items() if 0 < len(cells) <= SHOWN_CLASSES
    }
    names = result.classes or result.names
    rows = [
        (class_name(names, i), *row) for i, row in enumerate(zip(*columns.values(), strict=True))
    ]
    if rows:
        table(["Number" if result.task == "regress" else "Class", *columns], rows, 1)
