"""The sizes in a plan. They are read from the plan and the image that ship, never estimated."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from edgeq.csource import FORMAT
from edgeq.errors import some
from edgeq.hardware.mcu_board import McuBoard
from edgeq.network import Conv, Convolution, FloatConv, FloatMap
from edgeq.plan.image import Image
from edgeq.plan.kernels.conv_table import fits_lanes
from edgeq.plan.kernels.packing import sign_planes
from edgeq.plan.layout import ceil_div, qwords, round_up
from edgeq.plan.planner import Plan, Step, io_bytes


@dataclass(frozen=True)
class Buffers:
    """Sizes for one layer, or the maximum of each over all layers. A qword is 32 bits."""

    input_elements: int
    input_qwords: int
    output_elements: int
    output_qwords: int
    kernel_elements: int
    kernel_qwords: int
    kn2row_col_block: int
    """The pixels in a block; 0 for a layer that does not use the table kn2row kernel."""
    kn2row_table_bytes: int
    kn2row_accumulator_bytes: int
    kn2row_bytes: int
    scratch_bytes: int
    """The scratch of any kernel, kn2row buffers included."""


@dataclass(frozen=True)
class LayerInfo(Buffers):
    """One layer as a kernel runs it. The first takes the input, and the last gives the output."""

    name: str
    kernel: str
    output_shape: tuple[int, int, int]
    """The output's height, width and channels."""
    weight_bits: int
    input_bits: int
    output_bits: int
    macs: int
    weight_bytes: int
    live_bytes: int
    """The part of the arena that is in use while it runs."""
    number: int | None = None
    """Layers with weights count from 1, as for `quantize --layer`. Other steps have no number."""
    cascade: int | None = None
    """The cascade in which it runs a few rows at a time, from 1. A cascade is one runtime step."""
    cascade_rows: int | None = None
    """The rows of its output that it makes at a time there."""
    cycles: int | None = None
    """The planner's figure for this step alone."""


@dataclass(frozen=True)
class Fit:
    """A model's benchmark firmware against a board's limits."""

    board: str
    flash_bytes: int
    """The space kept for code, and then the image."""
    flash_limit: int
    ram_bytes: int
    """The arena, any state, one buffer for input and output, and the reserve for the stack and the
    agent."""
    ram_limit: int
    problems: tuple[str, ...]
    """Why the model does not fit. Empty if it does."""


def describe_layers(plan: Plan) -> Iterator[LayerInfo]:
    cascades = {link: number for number, x in enumerate(plan.cascades, 1) for link in x.links}
    for step in plan.steps:
        layer = _describe_layer(step)
        if step.link:
            layer = dataclasses.replace(
                layer, cascade=cascades[step.link], cascade_rows=len(step.link.made)
            )
        yield layer


def _describe_layer(step: Step) -> LayerInfo:
    layer, variant, output = step.operation.layer, step.variant, step.operation.output
    inputs = tuple(dict.fromkeys(layer.inputs)) or (output,)
    conv = layer if isinstance(layer, Convolution) else None
    return LayerInfo(
        name=layer.name,
        kernel="+".join(filter(None, (variant.kernel, variant.caller))),
        output_shape=output.shape,
        weight_bits=variant.weight_bits,
        input_bits=max(tensor.bits for tensor in inputs),
        output_bits=output.bits,
        macs=conv.macs if conv else 0,
        weight_bytes=variant.weight_bytes,
        live_bytes=step.live_bytes,
        cycles=step.estimated_cycles,
        input_elements=sum(tensor.size for tensor in inputs),
        input_qwords=sum(map(qwords, inputs)),
        output_elements=output.size,
        output_qwords=qwords(output),
        kernel_elements=conv.weights.size if conv else 0,
        kernel_qwords=ceil_div(variant.weight_bytes, 4),
        kn2row_col_block=variant.kn2row.col_block,
        kn2row_table_bytes=variant.kn2row.table_bytes,
        kn2row_accumulator_bytes=variant.kn2row.accumulator_bytes,
        kn2row_bytes=variant.kn2row.table_bytes + variant.kn2row.accumulator_bytes,
        scratch_bytes=step.scratch_bytes,
    )


def largest_buffers(layers: tuple[LayerInfo, ...]) -> Buffers:
    names = [field.name for field in dataclasses.fields(Buffers)]
    return Buffers(**{name: max(getattr(layer, name) for layer in layers) for name in names})


def weight_bytes(plan: Plan) -> int:
    """Steps with the same weights store them once."""
    return sum({step.weights: step.variant.weight_bytes for step in plan.steps}.values())


def _is_narrow(step: Step) -> bool:
    return step.operation.layer.inputs[0].bits == 2 and step.variant.weight_bits <= 2


def notes(plan: Plan) -> tuple[str, ...]:
    """Every layer that is wider or slower than its precision suggests, and why."""
    found = []
    layers = [step.operation.layer for step in plan.steps]
    if in_float := {x.name: None for x in layers if isinstance(x, FloatConv | FloatMap)}:
        found.append(
            f"These run in float32: {some(in_float)}. To avoid that, quantize each layer's "
            "weights, and put a quantizer directly in front of it."
        )
    for cascade in plan.cascades:
        first, last = (cascade.links[end].operation.layer.name for end in (0, -1))
        found.append(
            f"The layers from {first!r} to {last!r} run as a cascade, a few rows at a time, to fit "
            "the RAM. `bench` and `verify` see them as one step."
        )
    for step in plan.steps:
        conv = step.operation.layer
        if not isinstance(conv, Conv):
            continue
        if step.variant.weight_bits == 16:
            found.append(
                f"{conv.name!r} stores 16 bits for each weight, as some do not fit a signed byte. "
                "A symmetric, narrow-range weight quantizer would halve that."
            )
        elif conv.groups > 1 and step.variant.kernel.endswith("direct") and _is_narrow(step):
            found.append(f"{conv.name!r} multiplies instead of using tables, as it has groups.")
        elif step.variant.kernel in ("conv_direct", "conv_chained") and sign_planes(conv):
            cause = (
                "its tables would not fit the RAM, or would not pay on so small a layer"
                if fits_lanes(conv)
                else "its sums could overflow the table kernel's 16 bits"
            )
            found.append(f"{conv.name!r} multiplies instead of using tables: {cause}.")
    return tuple(found)


def fit(plan: Plan, image: Image, board: McuBoard) -> Fit:
    header = image.header
    buffer = round_up(max(header["input_bytes"], header["output_bytes"]), 4)
    flash = board.code_bytes + len(image.data)
    ram = board.reserved_ram_bytes + header["arena_bytes"] + buffer + image.state_bytes
    problems = []
    if flash > board.flash_bytes:
        sizes = [
            len(step.params) + len(step.weights) + FORMAT.size("eq_step") for step in plan.steps
        ]
        name = plan.steps[sizes.index(max(sizes))].operation.layer.name
        problems.append(
            f"It needs {flash - board.flash_bytes:,} bytes more flash than the "
            f"{board.flash_bytes:,} there are. The largest layer is {name!r}, with {max(sizes):,} "
            "bytes: give it fewer channels or 1-bit weights."
        )
    if ram > board.ram_bytes:
        peak = max(plan.steps, key=lambda step: step.live_bytes)
        blame = (
            f"The peak is at {peak.operation.layer.name!r}, whose tensors and scratch take "
            f"{peak.live_bytes:,} bytes"
        )
        if buffer > peak.live_bytes:
            end = plan.steps[0 if buffer < io_bytes(plan.network)[0] + 4 else -1]
            blame = f"The largest part is the {buffer:,} bytes of the {end.variant.kernel}, "
            blame += repr(end.operation.layer.name)
        problems.append(
            f"It needs {ram - board.ram_bytes:,} bytes more RAM than the {board.ram_bytes:,} there "
            f"are. {blame}: use a smaller map, fewer channels or fewer bits there."
        )
    return Fit(board.name, flash, board.flash_bytes, ram, board.ram_bytes, tuple(problems))
