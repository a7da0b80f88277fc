"""What `quantize` and the Calibrator share: the source model, its settings and its metadata."""

import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeq.compiler.costing import Board
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.output_files import checked_model_output
from edgeq.compiler.tasking import opened_for_task
from edgeq.data import DataLike, Dataset, InputSpec, open_dataset
from edgeq.errors import EdgeqError, choice
from edgeq.files import PathLike
from edgeq.frontend.graph import PRESERVE_TYPE_KEY
from edgeq.lower import Lowered
from edgeq.ops.grids import SCHEMES, Floats
from edgeq.ops.precision import parse_precision
from edgeq.quantizer.calibration import Recipe
from edgeq.quantizer.choice import Overrides, pins_for
from edgeq.quantizer.entry import byte_grid, entry_tensor, raw_grid
from edgeq.quantizer.net import Net
from edgeq.quantizer.ranges import METHODS, RangeRule
from edgeq.quantizer.reading import read_net
from edgeq.quantizer.spool import ELEMENT_BYTES, Spool
from edgeq.quantizer.writing import to_qonnx
from edgeq.tasks import Labels
from edgeq.tasks.anomaly import DEFAULT_FALSE_ALARMS, checked_rate

Indices = NDArray[np.int64]
Fetch = Callable[[Indices], Floats]
SAMPLE_BYTES = 2**30
"""The most that the calibration samples take in the temporary folder."""


def whole_number(what: str, value: int, least: int) -> int:
    if not isinstance(value, numbers.Integral) or value < least:
        raise EdgeqError(f"The {what} is {value!r}. Give a whole number of {least} or more.")
    return int(value)


class Job:
    def __init__(
        self,
        model: CompiledModel,
        precision: str,
        overrides: Overrides | None,
        scheme: str,
        ranges: str,
        percentile: float,
        preserve_type: bool,
        board: Board | None = None,
        false_alarms: float | None = None,
    ) -> None:
        mode, wide = parse_precision(precision), SCHEMES[choice("scheme", scheme, list(SCHEMES))]
        if not 50 < percentile <= 100:
            raise EdgeqError(f"The percentile is {percentile}. Give one above 50, such as 99.99.")
        rule = RangeRule(choice("range method", ranges, METHODS), percentile)
        self.model, self.board = model, board
        self.is_source_float = model.is_float
        self.source = read_net(model.graph, model.title)
        self._recipe = Recipe(mode, pins_for(self.source, overrides or {}), wide, rule)
        self._preserves_type, self._spec = preserve_type, self.model.spec
        self._paths = set(model.paths)
        self.task, self._false_alarms = model.task, false_alarms
        self.false_alarms = DEFAULT_FALSE_ALARMS

    @property
    def recipe(self) -> Recipe:
        grid = raw_grid(self.source, self._spec.stored, self._recipe.scheme)
        if grid is None and entry_tensor(self.source) == self.source.input:
            grid = byte_grid(self._lowered.input)  # an int8 source's callers keep their bytes
        return replace(self._recipe, input_grid=grid)

    @property
    def _lowered(self) -> Lowered:
        return self.model.lowered.unscaled or self.model.lowered

    def open(self, data: DataLike, what: str = "data set") -> Dataset:
        """Takes on the data's scaling and class names, to store them in the model."""

        def opened(data: DataLike, spec: InputSpec) -> Dataset:
            return open_dataset(data, replace(self._spec, answers=spec.answers), what)

        model, dataset = opened_for_task(self.model, data, None, opened)
        if model is not self.model:
            self.model, self.task = model, model.task
        old, new = self._spec.stored, dataset.preprocessing
        is_stated = old and old.raw_type and old is not self.model.spec.stored
        if is_stated and old and new and (old.mean, old.std) != (new.mean, new.std):
            raise EdgeqError(
                f"{dataset.title} has another mean or std than the data before it. State the "
                "scaling once."
            )
        self._spec = replace(self._spec, stored=new)
        self._paths.update(dataset.paths)
        self.task = self.task.with_data(dataset)
        self.false_alarms = checked_rate(self._false_alarms, self.task)
        return dataset

    def labels(self, dataset: Dataset) -> Labels | None:
        return self.task.labels(dataset) if dataset.has_labels else None

    def spool(self, fetch: Fetch, indices: Indices) -> Spool:
        """The samples `indices`, or as many of them as fit in the temporary folder's share."""
        most = max(SAMPLE_BYTES // (ELEMENT_BYTES * math.prod(self.model.input_shape)), 1)
        return Spool(map(fetch, in_batches(indices[:most], self.source.batch_size)))

    def checked_output(self, output: PathLike) -> Path:
        return checked_model_output(output, self._paths)

    def qonnx(self, net: Net) -> bytes:
        metadata = self._spec.stored.metadata() if self._spec.stored else {}
        metadata |= self.task.metadata()
        if self._preserves_type:
            metadata[PRESERVE_TYPE_KEY] = "true"
        return to_qonnx(net, metadata)

    def shipped(self, net: Net) -> CompiledModel:
        """The file's bytes, read back as any user of it will."""
        return CompiledModel.from_bytes(self.qonnx(net), f"{self.model.title}, once quantized,")


def in_batches(indices: Indices, size: int) -> Iterable[Indices]:
    return (indices[first : first + size] for first in range(0, len(indices), size))
