"""Quantizing bit by bit, for data that arrives in batches and for a training loop of one's own."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from edgeq.compiler.quantizing.evaluator import Evaluator
from edgeq.compiler.quantizing.job import Job, whole_number
from edgeq.compiler.quantizing.result import History, QuantizeResult, finish
from edgeq.data import DataLike
from edgeq.errors import EdgeqError, choice
from edgeq.files import PathLike
from edgeq.ops.grids import Floats, Range
from edgeq.quantizer.calibration import calibrate
from edgeq.quantizer.entry import entry_tensor
from edgeq.quantizer.net import Net
from edgeq.quantizer.ranges import TRAINED_RANGES
from edgeq.training.settings import require_torch

if TYPE_CHECKING:
    import torch


class Calibration:
    """The state behind the public `Calibrator`, which explains it."""

    def __init__(self, job: Job, samples: int, seed: int) -> None:
        self._job = job
        shape = whole_number("number of samples", samples, 1), *self._job.model.input_shape
        self._kept, self._seen = np.empty(shape, np.float32), 0
        self._random = np.random.default_rng(whole_number("seed", seed, 0))
        self._extremes: dict[str, Range] = {}
        self._input_range: Range | None = None

    def refine(self, batch: DataLike) -> None:
        """Shows it more samples, batch first. Labels are not needed."""
        for samples in self._job.open(batch, "batch").batches():
            if self._job.recipe.rule.method == "minmax":
                self._widen(samples)
            for sample in samples:
                is_full, self._seen = self._seen >= len(self._kept), self._seen + 1
                place = self._random.integers(self._seen) if is_full else self._seen - 1
                if place < len(self._kept):
                    self._kept[place] = sample

    def _widen(self, samples: Floats) -> None:
        for values in self._job.source.run(samples):
            for name, value in values.items():
                low, high = self._extremes.get(name, (math.inf, -math.inf))
                self._extremes[name] = min(low, float(value.min())), max(high, float(value.max()))

    def override_input_range(self, low: float, high: float, *, name: str | None = None) -> None:
        """Fixes the range of the model's input, whatever `refine` sees before or afterwards."""
        if name not in (None, self._job.source.input):
            raise EdgeqError(
                f"The model has no input {name!r}. Give {self._job.source.input!r}, or no name."
            )
        if not (math.isfinite(low) and math.isfinite(high) and low <= high):
            raise EdgeqError(
                f"The input range is {low} to {high}. Give two finite numbers, the lower first."
            )
        self._input_range = float(low), float(high)

    def prepare(self, *, trained_ranges: str = "learned") -> "torch.nn.Module":
        """The calibrated model as a PyTorch module with fake quantizers, to train and then to give
        to `export`. It takes the model's input, and gives its outputs before any final Softmax."""
        learns = choice("kind of trained range", trained_ranges, TRAINED_RANGES) == "learned"
        require_torch()
        from edgeq.training.module import prepared_module

        if not self._seen:
            raise EdgeqError("Training starts from a calibrated model. Call refine() first.")
        return prepared_module(
            self._calibrated(), self._job.source, self._kept[: self._seen], learns
        )

    def export(self, output: PathLike, module: "torch.nn.Module | None" = None) -> QuantizeResult:
        """Writes the calibrated model, or the trained `module` from `prepare`, as QONNX. The
        calibration stays, so it can be refined and exported again."""
        job, indices = self._job, np.arange(min(self._seen, len(self._kept)))
        path = job.checked_output(output)
        if module is None:
            net = self._calibrated()
        else:
            from edgeq.training.module import own_module, trained_net

            net = trained_net(own_module(module, job.source))
        evaluator = (
            Evaluator(job, self._kept.__getitem__, indices, None, False) if self._seen else None
        )
        return finish(job, net, path, evaluator, History(len(indices)))

    def _calibrated(self) -> Net:
        job, indices = self._job, np.arange(min(self._seen, len(self._kept)))
        recipe = replace(job.recipe, ranges=self._extremes)
        if self._input_range:
            entry = entry_tensor(job.source)
            given = {entry: job.source.bounds(input_range=self._input_range)[entry]}
            recipe = replace(recipe, ranges=self._extremes | given, input_grid=None)
        samples = job.spool(self._kept.__getitem__, indices) if self._seen else None
        return calibrate(job.source, recipe, samples)
