"""A model's graph as its file describes it, free of the file's format."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgeq import limits
from edgeq.preprocessing import Preprocessing

CLASSES_KEY = "edgeq.classes"
"""The entry of an ONNX file's metadata that names its classes."""

PRESERVE_TYPE_KEY = "edgeq.preserve_type"
"""Where this entry is "true", the runtime takes and gives the graph's own floats."""

LITERT_KERNEL = "edgeq.litert_kernel"
"""An attribute of a QuantizeLinear that stands for a TFLite tensor: the LiteRtKernel behind it."""

LITERT_RESIZING = "edgeq.litert_resizing"
"""An attribute of a Resize that comes from TFLite: whether it aligns corners, whether it has
half-pixel centres, and whether it interpolates in integers."""


@dataclass(frozen=True)
class LiteRtKernel:
    """How the operator that writes a quantized TFLite tensor rounds. Ties go away from zero."""

    kind: Literal["conv", "uint8", "dense", "add", "sub", "mul", "mean", "average", "other"]
    """QUANTIZE of integers rounds as a "conv" does, and a "uint8" kernel is a convolution of that
    type. An "average" rounds with the zero point already added."""
    scales: tuple[float, ...] = ()
    """The scale of each input."""
    zeros: tuple[int, ...] = ()
    """The zero point of each input, counted from the lowest integer of its type."""
    constant: int | None = None
    """Which of two inputs is a constant."""


class InvalidError(Exception):
    """The file is no model that can be read. The message completes "The model X"."""


@dataclass(frozen=True)
class Node:
    name: str
    op: str
    """An ONNX or QONNX operator. One from any other domain has that domain in front."""
    inputs: tuple[str, ...]
    """An optional input that is left out has an empty name."""
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    refusal: str | None = None
    """Why the reader could not translate it, and what to use instead."""
    short_name: str | None = None
    """The name that its layers take, where the file's own is of no use in a table."""


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Node, ...]
    """The nodes that the outputs depend on, each after the ones that it reads."""
    constants: dict[str, NDArray[Any]]
    input: str
    input_shape: tuple[int, ...]
    """The input's shape, batch first. A symbolic batch is 1, and any other symbolic size 0."""
    outputs: tuple[str, ...]
    classes: tuple[str, ...] | None = None
    opset: int = 13
    is_channels_last: bool = False
    """Whether the file's format says that the input's channels are its last axis."""
    preprocessing: Preprocessing | None = None
    preserves_type: bool = False
    metadata: Mapping[str, str] = field(default_factory=dict)
    """All the entries of an ONNX file's metadata."""
    external_files: tuple[Path, ...] = ()
    """The files beside an ONNX file that its weights were read from."""
    open_axes: tuple[int, ...] = ()
    """The input's axes whose size the file left open, once `at` has given them one."""
    lowest_byte: int | None = None
    """0 or -128, where the input is plain uint8 or int8 and not float."""
    updates: tuple[str, ...] = ()
    """The outputs of the nodes that assign its variables, which last from one run to the next."""

    def taking(self, dtype: np.dtype[Any]) -> "Graph":
        """The same graph for an input of that type. Bytes are raw data with no scaling."""
        if dtype.name in ("float16", "float32", "float64"):
            return self
        if dtype.name not in ("uint8", "int8"):
            raise InvalidError(
                f"has an input of {dtype.name}. Export it with an input of float, uint8 or int8."
            )
        raw = Preprocessing(dtype.name, is_channels_last=self.is_channels_last)
        lowest = int(np.iinfo(dtype.name).min)
        return replace(self, lowest_byte=lowest, preprocessing=self.preprocessing or raw)

    def at(self, shape: Sequence[int]) -> "Graph":
        """The same graph for samples of another shape."""
        unsized = tuple(axis for axis, size in enumerate(self.input_shape) if not size)
        sizes = self.input_shape[0], *shape
        return replace(self, input_shape=sizes, open_axes=self.open_axes or unsized)


def single_input(names: list[str]) -> str:
    if len(names) != 1:
        raise InvalidError(
            f"has {len(names)} inputs {names}, and edgeq runs models with one. Join them into a "
            "single input, and Split that inside the model."
        )
    return names[0]


def check_model_bytes(count: int) -> None:
    if count > limits.MODEL_BYTES:
        raise InvalidError(
            f"is beyond the limit of {limits.MODEL_BYTES >> 20} MiB. No board could hold it even "
            "at one bit a weight: use a smaller network."
        )


def check_node_count(count: int) -> None:
    if count > limits.NODES:
        raise InvalidError(
            f"has {count:,} nodes, and the limit is {limits.NODES:,}. Export it without unrolled "
            "loops, or split it."
        )


def needed_in_order(
    nodes: list[Node], given: set[str], outputs: tuple[str, ...]
) -> tuple[Node, ...]:
    """The nodes that `outputs` depend on, in the file's order wherever that is a valid one."""
    producer = {name: i for i, node in enumerate(nodes) for name in node.outputs if name}
    waits_for: dict[int, set[int]] = {}
    readers: dict[int, list[int]] = {}
    pending = list(outputs)
    while pending:
        name = pending.pop()
        if name not in producer:
            if name not in given:
                raise InvalidError(f"uses {name!r}, which nothing computes. Export it again.")
        elif (index := producer[name]) not in waits_for:
            waits_for[index] = {producer[n] for n in nodes[index].inputs if n in producer}
            for source in waits_for[index]:
                readers.setdefault(source, []).append(index)
            pending += nodes[index].inputs

    ready = sorted(index for index, sources in waits_for.items() if not sources)
    ordered = []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(nodes[index])
        for reader in readers.get(index, []):
            waits_for[reader].remove(index)
            if not waits_for[reader]:
                heapq.heappush(ready, reader)
    if len(ordered) < len(waits_for):
        raise InvalidError("has nodes that feed each other in a cycle. Export it again.")
    return tuple(ordered)
