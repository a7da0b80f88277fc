"""Quantizes a float model in one go: calibration, the choice of precisions, and fine-tuning."""

from pathlib import Path

import numpy as np

from edgeq.compiler.quantizing.evaluator import Evaluator
from edgeq.compiler.quantizing.fine_tuning import FineTuning
from edgeq.compiler.quantizing.job import SAMPLE_BYTES, Indices, Job, whole_number
from edgeq.compiler.quantizing.max_drop import MOST_HELD_OUT, DropLimit
from edgeq.compiler.quantizing.result import History, QuantizeResult, finish
from edgeq.data import DataLike, Dataset, as_data
from edgeq.errors import EdgeqError, inform
from edgeq.files import PathLike
from edgeq.quantizer.calibration import Progress, calibrate, no_progress
from edgeq.tasks import Classify


def quantize_job(
    job: Job,
    data: DataLike | None,
    output: PathLike,
    *,
    max_drop: float | None,
    validation: DataLike | None,
    samples: int,
    tuning: FineTuning,
    progress: Progress | None,
) -> QuantizeResult:
    """The public `quantize` explains the arguments."""
    whole_number("number of samples", samples, 1)
    seed, epochs, saved = whole_number("seed", tuning.seed, 0), tuning.epochs, tuning.checkpoint
    if saved.resolve() == Path(output).resolve():
        raise EdgeqError(f"{output} is both the checkpoint and the output. Give them two names.")
    if data is None:
        if epochs or max_drop is not None or validation is not None:
            raise EdgeqError("--epochs, --max-drop and --validation need samples. Add --data.")
        path = job.checked_output(output)
        return finish(job, calibrate(job.source, job.recipe, None), path, None, History())

    dataset = job.open(data)
    held_out = None if validation is None else job.open(validation, "validation set")
    datasets = [dataset] if held_out is None else [dataset, held_out]
    path, labels = job.checked_output(output), job.labels(dataset)
    order = np.random.default_rng(seed).permutation(len(dataset))
    evaluator, learned = _split(job, dataset, order, held_out, is_for_choosing=max_drop is not None)
    with tuning.processes() as group:
        is_first = group is None or group.rank == 0
        tell = progress if progress and is_first else no_progress
        for opened in datasets if is_first else ():
            inform(opened.description)
        spool = job.spool(dataset.floats, learned[:samples])
        history = History(spool.samples, data=as_data(data), datasets=datasets)
        if spool.samples < len(learned[:samples]):
            history.notes.append(
                f"Only {spool.samples:,} samples of this size fit in the {SAMPLE_BYTES >> 30} GiB "
                "that edgeq gives them in the temporary folder, so it calibrated on those."
            )
        limit = None
        if max_drop is None:
            net = calibrate(job.source, job.recipe, spool, tell)
        else:
            limit = DropLimit(job, max_drop, evaluator, has_validation=held_out is not None)
            net = limit.choose(spool, (dataset.floats, learned, labels), tell)
        if group:
            classes = labels if isinstance(job.task, Classify) else None
            trained, notes = tuning.run(group, job, net, (dataset.floats, learned, classes), tell)
            history.notes += notes
            if limit is None or limit.accepts(trained):
                net, history.epochs = trained, epochs
            else:
                history.notes.append(
                    "The fine-tuned model could not be shown to keep --max-drop, so this is the "
                    "model from before it."
                )
        if limit:
            limit.explain(history)
    result = finish(job, net, path if is_first else None, evaluator, history)
    if group and is_first:
        saved.unlink(missing_ok=True)
    return result


def _split(
    job: Job, dataset: Dataset, order: Indices, held_out: Dataset | None, is_for_choosing: bool
) -> tuple[Evaluator, Indices]:
    """The evaluator, and the samples that are left to learn from. Choosing a mix takes more
    held-out samples than reporting on one."""
    if held_out:
        every = np.arange(len(held_out))
        return Evaluator(job, held_out.floats, every, job.labels(held_out), True), order
    count = min(len(order) // 2, MOST_HELD_OUT) if is_for_choosing else min(len(order) // 8, 2000)
    judged = order[:count] if count else order
    return Evaluator(job, dataset.floats, judged, job.labels(dataset), count > 0), order[count:]
