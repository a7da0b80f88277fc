"""How each metric is called and written, for a person to read."""

_SHOWN = {
    "accuracy": ("Accuracy", "{:.2%}"),
    "agreement": ("Same class as the teacher", "{:.2%}"),
    "output_error": ("Output error", "{:.2%}"),
    "rms_error": ("RMS error", "{:.4g}"),
    "roc_auc": ("ROC AUC", "{:.3f}"),
    "mean_score": ("Mean anomaly score", "{:.4g}"),
    "map": ("mAP", "{:.3f}"),
    "mean_iou": ("Mean IoU", "{:.2%}"),
}


def metric_title(metric: str) -> str:
    """A metric of a later release keeps its own name."""
    return _SHOWN.get(metric, (metric, ""))[0]


def metric_form(metric: str) -> str:
    return _SHOWN.get(metric, ("", "{:.4g}"))[1]


def metric_text(metric: str, value: float | None) -> str:
    return "" if value is None else metric_form(metric).format(value)
