"""What a model's header says of its input and its outputs, and the code that converts them."""

import math
from dataclasses import dataclass

import numpy as np

from edgeq.firmware.export import c_text, coding
from edgeq.firmware.export.c_text import Tables
from edgeq.lower.coding import InputCoding, OutputCoding
from edgeq.lower.driver import Lowered
from edgeq.network import Network, Shape
from edgeq.ops.grids import Floats
from edgeq.ops.quantizers import Staircase
from edgeq.plan.shapes import Coverage, Side
from edgeq.preprocessing import Preprocessing


@dataclass(frozen=True)
class HeaderInput:
    type: str
    shape: Shape
    source_shape: tuple[int, ...]
    levels: range | None
    """The values that an element may have. None for floats."""
    raw: Preprocessing | None
    scaling: list[tuple[float, float]]
    """The scale and the offset of all elements, or of each channel. Empty if it is not so plain."""
    expressions: list[str]
    """The values that encoding gives x in turn."""
    source_place: str
    shows_layout: bool
    """Whether a convolution or a pool shows that `shape` is height, width and channels."""


@dataclass(frozen=True)
class HeaderOutput:
    name: str
    suffix: str
    """The end of its C names: its number, where there are several."""
    type: str
    shape: Shape
    byte_offset: int
    scale: float
    offset: float
    source_shape: tuple[int, ...]
    floats: int
    nodes: list[str]
    """What the source graph computes after the scale and the offset, in words."""
    stages: list[coding.DecoderStage]
    order: str


@dataclass(frozen=True)
class Classes:
    output: HeaderOutput
    count: int
    is_given: bool
    """Whether the output is the top class itself, and not scores."""
    integer_offset: str | None
    """Where the integers tell the top class: the byte offset of score i."""


@dataclass(frozen=True)
class ShapePlan:
    height: str
    width: str
    max_batch: int
    outputs: list[HeaderOutput]


def input_of(lowered: Lowered, tables: Tables) -> HeaderInput:
    network, source = lowered.network, lowered.input
    is_sign = source.quantizer and source.quantizer.rounding is None and not source.preprocessing
    low = network.input_low
    values = range(low, low + network.input.high + 1, 2 if is_sign else 1)
    return HeaderInput(
        type=c_text.type_name(network.input_dtype),
        shape=network.input.shape,
        source_shape=source.shape,
        levels=None if network.input.is_float else values,
        raw=source.preprocessing,
        scaling=_scaling(source),
        expressions=coding.input_expressions(source, network, tables),
        source_place=tables.place(source.order),
        shows_layout=source.shows_layout,
    )


def _line_to_source(source: InputCoding) -> tuple[Floats, Floats] | None:
    """The scale and the offset that turn each element back into the source graph's value."""
    if source.preprocessing:
        mean, std = source.preprocessing.scaling(source.shape)
        return 1 / std.ravel(), -mean.ravel() / std.ravel()
    if source.chain.is_curved or isinstance(source.quantizer, Staircase):
        return None
    line = source.chain.line(source.order.size)
    if not line.gain.all():
        return None
    scale, zero = source.quantizer.constants() if source.quantizer else (1, 0)
    return scale / line.gain, (-zero * scale - line.offset) / line.gain


def _scaling(source: InputCoding) -> list[tuple[float, float]]:
    if (line := _line_to_source(source)) is None:
        return []
    pixels = np.stack(line, axis=1)[source.order.reshape(-1, source.order.shape[2])] + 0.0
    for pairs in pixels[0, :1], pixels[0]:
        if (pixels == pairs).all():
            return [(scale, offset) for scale, offset in pairs.tolist()]
    return []


def outputs_of(lowered: Lowered, tables: Tables) -> list[HeaderOutput]:
    network, found = lowered.network, []
    for number, source in enumerate(lowered.outputs):
        suffix = str(number) if len(lowered.outputs) > 1 else ""
        stages, order = coding.output_stages(source, network, f"output{suffix}_stage", tables)
        tensor = network.outputs[source.number]
        found.append(
            HeaderOutput(
                name=source.name,
                suffix=suffix,
                type=c_text.type_name(tensor.dtype),
                shape=tensor.shape,
                byte_offset=network.output_offsets[source.number],
                scale=source.scale,
                offset=source.offset,
                source_shape=source.shape,
                floats=math.prod(source.shape),
                nodes=coding.described(source),
                stages=stages,
                order=order,
            )
        )
    return found


def classes_of(
    output: HeaderOutput, source: OutputCoding, network: Network, tables: Tables
) -> Classes:
    is_plain = coding.keeps_the_top_score(source)
    offset = coding.byte_offset(source, network, tables) if is_plain else None
    return Classes(output, source.class_count, source.meaning == "classes", offset)


def _sizes(side: Side) -> str:
    if side.least == side.most:
        return str(side.most)
    sizes = f"{side.most} down to {side.least}"
    return f"{sizes}, {side.stride} apart" if side.stride > 1 else sizes


def plans_of(shapes: list[tuple[Lowered, Coverage]]) -> list[ShapePlan]:
    """The plans to describe. A model that takes one sample of one shape has none."""
    plans = [
        ShapePlan(_sizes(x.height), _sizes(x.width), x.max_batch, outputs_of(lowered, Tables()))
        for lowered, x in shapes
    ]
    (_, first), *others = shapes
    return plans if others or first.shrinks or first.max_batch > 1 else []
