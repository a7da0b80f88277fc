"""One run of `edgeq train`, from its settings to its result."""

import json
import math
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edgeq.compiler.designing.listening import noises
from edgeq.compiler.designing.result import CurvePoint, TrainResult
from edgeq.compiler.designing.scoring import Scorer
from edgeq.compiler.designing.sizing import Budget, Design
from edgeq.compiler.designing.splits import DataSettings, Splits, open_splits
from edgeq.compiler.designing.student import Student
from edgeq.compiler.designing.teaching import Teaching
from edgeq.compiler.designing.training_set import augmentation_for, balanced, training_set
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.output_files import checked_model_output
from edgeq.compiler.quantizing.job import whole_number
from edgeq.compiler.scoring import report_score
from edgeq.errors import EdgeqError, inform, warn
from edgeq.files import write_files
from edgeq.ops.grids import Floats
from edgeq.quantizer.calibration import Progress
from edgeq.quantizer.net import Net
from edgeq.tasks import Anomaly, CrossEntropy, UnknownTask
from edgeq.tasks.anomaly import checked_rate
from edgeq.training.samples import TrainingSet
from edgeq.training.settings import RunSettings, Schedule

if TYPE_CHECKING:
    from edgeq.training.loop import Outcome
    from edgeq.training.processes import ProcessGroup

_DEFAULT_MINUTES = 5
_MOST_EPOCHS = 200
"""--minutes gives no more than these, as a small data set has nothing more to teach by then."""
_BATCH_SIZES, _FEWEST_BATCHES = (16, 128), 16
_SPARE_SECONDS, _SPARE_SHARE = 4, 0.01
"""This much of --minutes is kept back for starting and ending Python, and for a busy computer."""
_PROGRESS_PARTS = 1000
_SCORE_FIELDS = "samples", "precision", "recall", "values", "names", "threshold"


@dataclass(frozen=True)
class Settings:
    output: Path
    report: Path | None
    minutes: float | None
    epochs: int | None
    augment: str | None
    balance: bool
    batch_size: int | None
    run: RunSettings
    false_alarms: float | None
    noise: Path | None

    def __post_init__(self) -> None:
        if self.minutes is not None and self.epochs is not None:
            raise EdgeqError("--minutes and --epochs each set the schedule's length. Give one.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise EdgeqError(f"--minutes is {self.minutes}. Give a number above zero.")
        if self.epochs is not None:
            whole_number("number of epochs", self.epochs, 1)
        if self.batch_size is not None:
            whole_number("batch size", self.batch_size, 2)
        whole_number("seed", self.run.seed, 0)
        if self.run.checkpoint.resolve() == self.output.resolve():
            raise EdgeqError(f"{self.output} is both the checkpoint and the output. Rename one.")

    @property
    def seconds(self) -> float:
        """The wall time that the whole command may take."""
        return math.inf if self.epochs else 60.0 * (self.minutes or _DEFAULT_MINUTES)

    def schedule(self, samples_per_process: int) -> Schedule:
        fitting = int(np.clip(samples_per_process // _FEWEST_BATCHES, *_BATCH_SIZES))
        epochs, batch_size = self.epochs or _MOST_EPOCHS, self.batch_size or fitting
        return Schedule(epochs, self.run.learning_rate, batch_size, self.run.seed)


def train_network(
    settings: Settings,
    budget: Budget,
    data: DataSettings,
    teacher: CompiledModel | None,
    progress: Progress,
) -> TrainResult:
    end = time.monotonic() + settings.seconds
    checked_model_output(settings.output, teacher.paths if teacher else ())
    with settings.run.processes() as group:
        return _Job(settings, budget, group, progress, end).run(data, teacher)


@dataclass(frozen=True)
class _Job:
    """Under torchrun every process has one, and only the first prints and writes."""

    settings: Settings
    budget: Budget
    group: "ProcessGroup"
    progress: Progress
    end: float
    """The time.monotonic() by which the command must have ended."""

    def run(self, data: DataSettings, teacher: CompiledModel | None) -> TrainResult:
        from edgeq.training.checkpoint import saved_design

        settings, splits = self.settings, open_splits(data, teacher)
        self._tell(splits.dataset.description)
        checked_rate(settings.false_alarms, splits.task)
        teaching = Teaching.by(teacher, self.group.device) if teacher else None
        augmentation = augmentation_for(splits, teaching, settings.augment)
        noise = self._noise(splits, augmentation.noise)
        self._advance("Designing the network", 0)
        origin = self._origin(splits, teacher)
        resumed = Design.restored(saved_design(settings.run.checkpoint, self.group), origin)
        title = str(settings.output)
        student = Student.within(self.budget, splits, teaching, settings.run.seed, title, resumed)
        scorer = Scorer(student.splits.open_held_out(), student.splits.task, teacher)
        self._tell(
            f"Learning from {len(splits.training):,} samples, and scoring on "
            f"{len(scorer.held_out):,}: {splits.how}.\n"
            f"Network (--family {splits.layout.family}, on {student.splits.layout}): "
            f"{student.summary}; {student.sized.cycles:,} cycles on {self.budget.board.name}.\n"
            f"Augmentation (--augment): {augmentation}."
        )
        teachers = scorer.teachers_figures(teacher, self.budget) if teacher else None
        samples = training_set(student, teaching, augmentation, noise)
        if settings.balance:
            # All processes must draw the same samples, so none of several may give up by its clock.
            seconds = settings.seconds / 3 if self.group.size == 1 else math.inf
            tell = partial(self._advance, "Running the teacher")
            samples = balanced(samples, student.logits, seconds, tell)
        trained, outcome = self._train(student, samples, scorer, origin)
        fields = self._finish(student, trained, outcome, scorer)
        return TrainResult(**fields, augmentation=str(augmentation), teacher=teachers)

    def _noise(self, splits: Splits, strength: float) -> list[Floats]:
        front = splits.layout.front_end
        if self.settings.noise and not (front and strength):
            raise EdgeqError(
                "--noise is mixed into sound by the augmentation `noise`, and there is none of "
                "that here. Leave it out."
            )
        if front:
            self._tell(f"Front end (--front-end): {front}.")
        return noises(self.settings.noise, front.rate) if front else []

    def _origin(self, splits: Splits, teacher: CompiledModel | None) -> str:
        """The settings that a checkpoint must share with this run, beside its schedule and data."""
        settings, layout = self.settings, splits.layout
        budget = self.budget.board.name, self.budget.cycles
        reading = layout.shape, layout.sides, teacher.network.digest().hex() if teacher else None
        sound = [str(layout.front_end), str(settings.noise)] if layout.front_end else []
        learning = settings.seconds, settings.augment, settings.balance
        return json.dumps([*budget, *reading, *learning, *sound])

    def _tell(self, text: str) -> None:
        if self.group.rank == 0:
            inform(text)

    def _advance(self, stage: str, share: float) -> None:
        if self.group.rank == 0:
            self.progress(stage, int(share * _PROGRESS_PARTS), _PROGRESS_PARTS)

    def _deadline(self, student: Student, scorer: Scorer) -> float:
        """When training must stop. What follows it is timed on the untrained network."""
        if self.end == math.inf:
            return self.end
        afterwards = student.sized.seconds + scorer.seconds_for(student.compiled(student.net))
        deadline = self.end - 2 * afterwards - _SPARE_SECONDS - _SPARE_SHARE * self.settings.seconds
        if deadline < time.monotonic() and self.group.rank == 0:
            warn(
                "Reading the data and designing the network have used up --minutes. Training gets "
                "only a few iterations, and ends late. Give more minutes."
            )
        return deadline

    def _train(
        self, student: Student, samples: TrainingSet, scorer: Scorer, origin: str
    ) -> tuple[Net, "Outcome"]:
        from edgeq.training.loop import Trainer, Validation
        from edgeq.training.losses import Objective
        from edgeq.training.module import trained_net, untrained_module

        settings, loss = self.settings, student.splits.task.loss
        scores = student.net.results.index(loss.output) if isinstance(loss, CrossEntropy) else None
        module = untrained_module(student.net, student.input_stds(), settings.run.seed)
        stds = student.interface.outputs[0].std
        if isinstance(task := student.splits.task, Anomaly):
            stds = task.scoring.std_of_each(math.prod(student.splits.layout.shape))
        trainer = Trainer(
            module,
            samples,
            Objective(student.logits, samples.draws, loss if samples.answers else None, stds),
            settings.schedule(len(samples.indices) // self.group.size),
            self.group,
            Validation(*scorer.for_curve(scores, samples.teacher)),
            self._deadline(student, scorer),
            student.sized.design.saved(origin),
        )
        outcome = trainer.run(
            settings.run.checkpoint,
            origin.encode(),
            lambda position: self._advance("Training", position.share),
        )
        return trained_net(module), outcome

    def _finish(
        self, student: Student, trained: Net, outcome: "Outcome", scorer: Scorer
    ) -> dict[str, Any]:
        """Writes the model and its report, and gives the fields of the result."""
        settings, splits, is_first = self.settings, student.splits, self.group.rank == 0
        net, cycles = student.kept_within(self.budget, trained)
        samples, truth, task = scorer.held_out, scorer.truth, splits.task
        predictions = task.decode(student.compiled(net).run(samples), samples.floats)
        if isinstance(task, Anomaly):
            rate = checked_rate(settings.false_alarms, task)
            task = task.calibrated(task.tallies(truth, predictions), rate)
        curve = tuple(CurvePoint(*point) for point in outcome.history.curve)
        file = student.with_task(task).file(net, scorer.curve_metric, curve)
        if is_first:
            write_files({checked_model_output(settings.output, ()): file})
            settings.run.checkpoint.unlink(missing_ok=True)

        model, page = CompiledModel.from_bytes(file, student.title), None
        score = vars(task.score(truth, predictions))
        if is_first and settings.report and not isinstance(task, UnknownTask):
            page = report_score(settings.report, model, task, "host", samples, truth, predictions)
        notes = outcome.notes(settings.run.checkpoint)
        if net is not trained:
            notes.append("To keep the budget, the last hidden layer lost its least used channels.")
        return vars(scorer.figures(model, predictions, self.budget, cycles)) | {
            "output": settings.output if is_first else None,
            "board": self.budget.board.name,
            "task": task.name,
            "classes": task.classes,
            "network": student.summary,
            "epochs": outcome.epochs,
            "training_samples": len(splits.training),
            **{key: score[key] for key in _SCORE_FIELDS if key in score},
            "held_out": splits.how,
            "curve": curve,
            "report": page,
            "notes": tuple(notes),
        }
