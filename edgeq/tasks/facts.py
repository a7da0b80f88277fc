"""What a model's graph shows of its purpose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeq.data import InputSpec
from edgeq.errors import EdgeqError
from edgeq.frontend.graph import CLASSES_KEY, Graph
from edgeq.lower import OutputCoding

SETTINGS_KEY = "edgeq.task_settings"
"""The entry of an ONNX file's metadata that holds what its task needs besides the classes."""
_KEEP_VALUES = {
    *("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Cast"),
    *("QuantizeLinear", "DequantizeLinear", "Quant"),
}
Settings = TypeVar("Settings")


@dataclass(frozen=True)
class MapOutput:
    """An output with some channels at each place of a grid over the input picture."""

    name: str
    channels: int
    is_channels_last: bool = True
    last_operator: str = ""

    @property
    def is_probability(self) -> bool:
        return is_probability(self.last_operator)

    def maps(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """The output as (sample, row, column, channel)."""
        if values.ndim == 3:
            return values[..., None]
        return values if self.is_channels_last else np.moveaxis(values, 1, -1)


def is_probability(operator: str) -> bool:
    return operator in ("Softmax", "Sigmoid", "HardSigmoid")


@dataclass(frozen=True)
class ModelFacts:
    title: str
    """The model's name in errors."""
    graph: Graph
    input: InputSpec
    outputs: Sequence[OutputCoding]
    has_own_task: bool = True
    """Whether the task that is asked for is the one that its metadata is about."""

    @property
    def classes(self) -> tuple[str, ...] | None:
        return self.graph.classes if self.has_own_task else None

    def last_operator(self, name: str) -> str:
        """The last operator that changes the values of the output `name`."""
        for node in reversed(self.graph.nodes):
            if name in node.outputs:
                if node.op not in _KEEP_VALUES:
                    return node.op
                name = node.inputs[0]
        return ""

    def settings(self, kind: type[Settings]) -> Settings | None:
        if not self.has_own_task or (text := self.graph.metadata.get(SETTINGS_KEY)) is None:
            return None
        try:
            return msgspec.json.decode(text, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self.damaged(str(error)) from None

    def check_class_count(self, count: int) -> None:
        if self.classes is not None and len(self.classes) != count:
            raise EdgeqError(
                f"The model {self.title} names {len(self.classes)} classes, which is not the "
                f"number of its scores. Correct its {CLASSES_KEY!r} metadata."
            )

    def damaged(self, cause: str) -> EdgeqError:
        return EdgeqError(
            f"The model {self.title} has metadata for its task that does not suit it ({cause}). "
            "Train or quantize it again."
        )

    def unsuited(self, task: str, wanted: str) -> EdgeqError:
        shapes = ", ".join(str(output.shape) for output in self.outputs)
        return EdgeqError(
            f"The model {self.title} gives outputs of shape {shapes}, and the task {task} needs "
            f"{wanted}. Give another --task, or use `edgeq run` and decode its outputs yourself."
        )

    @property
    def ends_in_softmax(self) -> bool:
        """Whether an output comes from a Softmax or a ranking, as a classifier's may."""
        ends = (self.last_operator(output.name) for output in self.outputs)
        return any(end in ("Softmax", "LogSoftmax", "ArgMax", "TopK") for end in ends)

    @property
    def reconstructs(self) -> bool:
        """Whether its one output has as many values as its input."""
        return [math.prod(x.shape) for x in self.outputs] == [math.prod(self.input.shape)]

    def map_output(self) -> MapOutput | None:
        """The one output, if two of its axes have the proportions of the input picture. Where
        either pair has, its channels lie as the input's do."""
        if len(self.outputs) != 1 or len(sides := self.input.sides) != 2:
            return None
        (output,), own = self.outputs, self.input.is_channels_last
        if len(shape := output.shape) not in (2, 3) or output.meaning == "classes":
            return None
        for is_last in own, not own:
            grid = shape[:2] if is_last else shape[-2:]
            is_alike = abs(grid[0] * sides[1] - grid[1] * sides[0]) <= max(sides)
            if is_alike and 1 < grid[0] <= sides[0]:
                channels = math.prod(shape) // math.prod(grid)
                return MapOutput(output.name, channels, is_last, self.last_operator(output.name))
        return None
