"""The settings of `edgeq quantize --epochs`, and the way from a calibrated model to a trained."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edgeq.compiler.quantizing.job import Fetch, Indices, Job, require_torch, whole_number
from edgeq.errors import EdgeqError, choice
from edgeq.ops import Elementwise
from edgeq.quantizer.calibration import Progress
from edgeq.quantizer.net import Net
from edgeq.quantizer.ranges import TRAINED_RANGES
from edgeq.tasks import CrossEntropy

if TYPE_CHECKING:
    from edgeq.training.processes import ProcessGroup


@dataclass(frozen=True)
class FineTuning:
    epochs: int
    learning_rate: float
    batch_size: int
    trained_ranges: str
    device: str
    checkpoint: Path
    seed: int

    def __post_init__(self) -> None:
        whole_number("number of epochs", self.epochs, 0)
        whole_number("batch size", self.batch_size, 2)
        choice("kind of trained range", self.trained_ranges, TRAINED_RANGES)
        if not 0 < self.learning_rate < math.inf:
            raise EdgeqError(f"The learning rate is {self.learning_rate}. Give one such as 0.003.")
        if not self.epochs and str(self.device).lower() != "cpu":
            raise EdgeqError("Only fine-tuning uses a device. Add --epochs, or leave out --device.")

    @contextmanager
    def team(self) -> "Iterator[ProcessGroup | None]":
        """None without training, which then needs no PyTorch."""
        if not self.epochs:
            yield None
            return
        require_torch()
        from edgeq.training.processes import checked_device, joined

        with joined(checked_device(self.device)) as team:
            yield team

    def run(
        self,
        team: "ProcessGroup",
        job: Job,
        net: Net,
        data: tuple[Fetch, Indices, Indices | None],
        progress: Progress,
    ) -> tuple[Net, list[str]]:
        """`data` is the samples, the shuffled ones to train on, and the labels of all. Returns the
        trained model and any notes."""
        from edgeq.training.loop import Schedule, TrainingSet, fine_tune
        from edgeq.training.module import NORM_SAMPLES, prepared_module, trained_net

        lessons = TrainingSet(*data, _logits(job))
        first = lessons.floats(lessons.indices[:NORM_SAMPLES])
        module = prepared_module(net, job.source, first, self.trained_ranges.lower() == "learned")
        schedule = Schedule(self.epochs, self.learning_rate, self.batch_size, self.seed)
        step = fine_tune(module, job.source, lessons, schedule, team, self.checkpoint, progress)
        notes = (
            [f"Fine-tuning resumed from {self.checkpoint}, after step {step:,}."] if step else []
        )
        return trained_net(module), notes


def _logits(job: Job) -> int | None:
    """The output that a softmax suits: a classifier's scores, unless a curve has shaped them. A
    vector alone may as well be a regression's, whose offset a softmax would lose."""
    loss = job.task.loss
    if not isinstance(loss, CrossEntropy) or not (job.task.is_certain or job.source.tail):
        return None
    number = job.source.results.index(loss.output)
    curves = {
        op.output for op in job.source.ops if isinstance(op, Elementwise) and op.chain.is_curved
    }
    return None if job.source.outputs[number] in curves else number
