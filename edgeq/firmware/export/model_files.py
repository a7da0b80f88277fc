"""One model's C files."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import edgeq
from edgeq import reference
from edgeq.firmware.export import c_text, interface
from edgeq.firmware.export.stream_values import ExportedStream, stream_values
from edgeq.firmware.export.task_values import task_values
from edgeq.lower.coding import OutputCoding
from edgeq.lower.driver import Lowered
from edgeq.plan.image import Image
from edgeq.plan.kernel_list import KERNELS
from edgeq.plan.planner import io_bytes
from edgeq.plan.shapes import Coverage
from edgeq.tasks import Task


@dataclass(frozen=True)
class ExportedModel:
    name: str
    source_name: str
    lowered: Lowered
    scores: OutputCoding | None
    task: Task
    class_names: tuple[str, ...] | None
    shapes: list[tuple[Lowered, Coverage]]
    """Each plan of the image, at its largest shape."""
    image: Image
    core: str
    kernels: tuple[str, ...]
    stream: ExportedStream | None = None


def _noise(count: int, values: range | None) -> NDArray[Any]:
    """The self-test's input, as the template of NAME.c makes it."""
    bits = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    bits = (bits ^ bits >> 15) * np.uint32(0x85EBCA77)
    halves = (bits >> 16).astype(np.int64)
    if values is None:
        return (halves - 32768).astype(np.float32) / 32768
    return values.start + (halves * len(values) >> 16) * values.step


def template_values(model: ExportedModel, digest: str) -> dict[str, object]:
    """`digest` is the runtime's."""
    lowered, network, tables = model.lowered, model.lowered.network, c_text.Tables()
    taken, outputs = interface.input_of(lowered, tables), interface.outputs_of(lowered, tables)
    classes = next(
        (
            interface.classes_of(output, source, network, tables)
            for output, source in zip(outputs, lowered.outputs, strict=True)
            if source is model.scores
        ),
        None,
    )
    noise = _noise(network.input.size, taken.levels).reshape(network.input.shape)
    kinds = {tensor.dtype for tensor in network.outputs}
    output_type = kinds.pop() if len(kinds) == 1 else np.dtype("u1")
    input_bytes, output_bytes = io_bytes(network)
    return {
        "name": model.name,
        "NAME": model.name.upper(),
        "model": model,
        "version": edgeq.__version__,
        "digest": digest,
        "header": model.image.header,
        "has_every_kernel": len(model.kernels) == len(KERNELS),
        "image_words": c_text.words(model.image.data),
        "stream": model.stream and stream_values(model.stream),
        "input": taken,
        "outputs": outputs,
        "output_type": c_text.type_name(output_type),
        "output_count": output_bytes // output_type.itemsize,
        "input_bytes": input_bytes,
        "output_bytes": output_bytes,
        "plans": interface.plans_of(model.shapes),
        "classes": classes,
        "task": task_values(model.task, lowered, model.name, tables),
        "tables": tables.definitions,
        "known_answer": zlib.crc32(reference.run(network, noise).tobytes()),
    }
