"""Quantizes a float model in one go: calibration, the choice of precisions, and fine-tuning."""

import math
from pathlib import Path

import numpy as np

from edgeq.compiler.quantizing.evaluator import Evaluator
from edgeq.compiler.quantizing.fine_tuning import FineTuning
from edgeq.compiler.quantizing.job import Indices, Job, whole_number
from edgeq.compiler.quantizing.result import QuantizeResult, finish
from edgeq.data import DataLike, Dataset
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.quantizer.calibration import Progress, calibrate, no_progress
from edgeq.quantizer.net import Net
from edgeq.quantizer.search import smallest_mix
from edgeq.quantizer.spool import Spool
from edgeq.tasks import UnknownTask

_FEWEST_TO_CHOOSE_BY = 50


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
        return finish(
            job, calibrate(job.source, job.recipe, None), job.checked_output(output), None, 0
        )

    dataset = job.open(data)
    held_out = None if validation is None else job.open(validation, "validation set")
    path, labels = job.checked_output(output), job.labels(dataset)
    order = np.random.default_rng(seed).permutation(len(dataset))
    evaluator, learned = _split(job, dataset, order, held_out, is_for_choosing=max_drop is not None)
    with tuning.team() as team:
        is_first = team is None or team.rank == 0
        tell = progress if progress and is_first else no_progress
        spool = job.spool(dataset.floats, learned[:samples])
        net = _calibrated(job, spool, evaluator, max_drop, tell)
        notes: list[str] = []
        if team:
            trained, notes = tuning.run(team, job, net, (dataset.floats, learned, labels), tell)
            if max_drop is None or evaluator.verdict(trained).likely_drop <= max_drop:
                net = trained
            else:
                epochs = 0
                notes.append("Fine-tuning broke --max-drop, so this is the model from before it.")
    result = finish(job, net, path if is_first else None, evaluator, spool.samples, epochs, notes)
    if team and is_first:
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
    count = min(len(order) // 2, 5000) if is_for_choosing else min(len(order) // 8, 2000)
    judged = order[:count] if count else order
    return Evaluator(job, dataset.floats, judged, job.labels(dataset), count > 0), order[count:]


def _calibrated(
    job: Job, samples: Spool, evaluator: Evaluator, max_drop: float | None, progress: Progress
) -> Net:
    if max_drop is None:
        return calibrate(job.source, job.recipe, samples, progress)
    if not 0 <= max_drop < math.inf:
        raise EdgeqError(f"--max-drop is {max_drop}. Give points of accuracy, such as 1.5.")
    if isinstance(job.task, UnknownTask):
        raise EdgeqError(
            f"--max-drop counts points of accuracy, and the model {job.model.title} is not a "
            "classifier. Leave it out, and widen the layers with the largest errors with --layer."
        )
    if evaluator.samples < _FEWEST_TO_CHOOSE_BY:
        raise EdgeqError(
            f"--max-drop would rest on {evaluator.samples} held-out samples. Give at least "
            f"{2 * _FEWEST_TO_CHOOSE_BY} samples, or {_FEWEST_TO_CHOOSE_BY} with --validation."
        )

    def passes(net: Net) -> bool:
        return evaluator.verdict(net).likely_drop <= max_drop

    if net := smallest_mix(job.source, job.recipe, samples, evaluator.probes(), passes, progress):
        return net
    raise EdgeqError(
        f"No mix of precisions stays within {max_drop:g} points, even with every free layer in "
        "float. Raise --max-drop, or leave out the --layer options."
    )
