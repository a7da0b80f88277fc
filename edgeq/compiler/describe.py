"""What a planned model is and needs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import choices_for, plan_for
from edgeq.hardware.mcu_board import McuBoard
from edgeq.plan.image import Image
from edgeq.plan.planner import Plan
from edgeq.plan.trade import RamChoice
from edgeq.report import summary
from edgeq.report.summary import Buffers, LayerInfo


@dataclass(frozen=True)
class OutputInfo:
    name: str
    shape: tuple[int, ...]
    scale: float
    offset: float
    """A real value is the runtime's integer x scale + offset."""
    is_finished_on_host: bool
    """Whether a Softmax or the like follows, which the runtime does not compute."""


@dataclass(frozen=True)
class ModelInfo:
    """What a model is and needs. `report.json` holds the same fields."""

    model: str
    """The file's name."""
    model_hash: str
    input_shape: tuple[int, ...]
    outputs: tuple[OutputInfo, ...]
    classes: tuple[str, ...] | None
    macs: int
    weight_bytes: int
    image_bytes: int
    arena_bytes: int
    layers: tuple[LayerInfo, ...]
    buffers: Buffers
    notes: tuple[str, ...]
    board: str | None = None
    """This field and those up to `problems` are set where a board was named."""
    fits: bool | None = None
    flash_bytes: int | None = None
    flash_limit: int | None = None
    ram_bytes: int | None = None
    ram_limit: int | None = None
    problems: tuple[str, ...] = ()
    cycles: int | None = None
    """The cycles of one run on the board, or else on a Cortex-M4."""
    clock_hz: int | None = None
    seconds: float | None = None
    timing: str | None = None
    """The cycles are "estimated", or on an FPGA "planned", which is exact."""
    ram_choices: tuple[RamChoice, ...] = ()
    """Values for `--ram` with their cycles, the fastest first. Only `info` gives them."""


def model_info(model: CompiledModel, steps: Iterable[LayerInfo], **fields: Any) -> ModelInfo:
    """`fields` are those that depend on the target."""
    numbers = model.lowered.layer_numbers
    layers = tuple(replace(x, number=numbers.get(x.name)) if x.macs else x for x in steps)
    return ModelInfo(
        model=model.name,
        input_shape=model.input_shape,
        outputs=tuple(
            OutputInfo(x.name, x.shape, x.scale, x.offset, bool(x.tail))
            for x in model.lowered.outputs
        ),
        classes=model.classes,
        macs=sum(layer.macs for layer in layers),
        layers=layers,
        buffers=summary.largest_buffers(layers),
        **fields,
    )


def describe(model: CompiledModel, plan: Plan, image: Image, board: McuBoard | None) -> ModelInfo:
    """A plan for the C runtime. Without a board, its cycles are those of the default core."""
    cycles = plan.estimated_cycles
    info = model_info(
        model,
        summary.describe_layers(plan),
        model_hash=image.model_hash,
        weight_bytes=summary.weight_bytes(plan),
        image_bytes=len(image.data),
        arena_bytes=image.header["arena_bytes"],
        notes=summary.notes(plan),
        cycles=cycles,
        timing="estimated",
    )
    if board is None:
        return info
    fit, clock_hz = summary.fit(plan, image, board), board.clock_hz
    return replace(
        info, **vars(fit), fits=not fit.problems, clock_hz=clock_hz, seconds=cycles / clock_hz
    )


def describe_on(model: CompiledModel, board: McuBoard | None) -> ModelInfo:
    """The model as it is planned for a board, or for the default core with no board's limits."""
    info = describe(model, *plan_for(model.network, board, model.planning), board)
    return replace(info, ram_choices=choices_for(model.network, board, model.planning))


def describe_anywhere(model: CompiledModel) -> ModelInfo:
    return describe_on(model, None)
