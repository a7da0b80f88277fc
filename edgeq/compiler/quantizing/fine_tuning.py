"""The settings of `edgeq quantize --epochs`, and the way from a calibrated model to a trained."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgeq.compiler.quantizing.job import Fetch, Indices, Job, whole_number
from edgeq.errors import EdgeqError, choice
from edgeq.ops import Elementwise
from edgeq.quantizer.calibration import Progress
from edgeq.quantizer.net import Net
from edgeq.quantizer.ranges import TRAINED_RANGES
from edgeq.tasks import CrossEntropy
from edgeq.training.samples import Teacher, TrainingSet
from edgeq.training.settings import RunSettings, Schedule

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
        RunSettings(self.learning_rate, self.device, self.checkpoint, self.seed)
        if not self.epochs and str(self.device).lower() != "cpu":
            raise EdgeqError("Only fine-tuning uses a device. Add --epochs, or leave out --device.")

    def processes(self) -> "AbstractContextManager[ProcessGroup | None]":
        """Gives None without training, which then needs no PyTorch."""
        settings = RunSettings(self.learning_rate, self.device, self.checkpoint, self.seed)
        return settings.processes() if self.epochs else nullcontext()

    def run(
        self,
        group: "ProcessGroup",
        job: Job,
        net: Net,
        data: tuple[Fetch, Indices, Indices | None],
        progress: Progress,
    ) -> tuple[Net, list[str]]:
        """`data` is the samples, the shuffled ones to train on, and the labels of all. Returns the
        trained model and any notes."""
        from edgeq.training.loop import Position, Trainer
        from edgeq.training.losses import Objective
        from edgeq.training.module import NORM_SAMPLES, float_runner, prepared_module, trained_net

        def tell(at: Position) -> None:
            progress(f"Epoch {at.epoch} of {self.epochs}", at.done, at.total)

        (floats, indices, labels), source, logits = data, job.source, _logits(job)
        is_small = logits is not None and len(source.outputs) == 1
        teacher = Teacher(float_runner(source, group.device), int(indices.max()) + 1, is_small)
        classes = 0 if logits is None else math.prod(source.shapes[source.outputs[logits]])
        samples = TrainingSet(floats, indices, labels, classes, teacher)
        samples = replace(samples, strata=labels) if classes else samples
        learns_ranges = self.trained_ranges.lower() == "learned"
        module = prepared_module(net, source, floats(indices[:NORM_SAMPLES]), learns_ranges)
        schedule = Schedule(self.epochs, self.learning_rate, self.batch_size, self.seed)
        trainer = Trainer(module, samples, Objective(logits), schedule, group)
        weights = b"".join(layer.weights.tobytes() for layer in source.layers)
        outcome = trainer.run(self.checkpoint, weights, tell)
        return trained_net(module), outcome.notes(self.checkpoint)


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
