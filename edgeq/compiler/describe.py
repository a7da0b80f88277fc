"""What a planned model is and needs."""

from dataclasses import dataclass
from typing import Any

from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import plan_for
from edgeq.fpga.image import write_engine_image
from edgeq.fpga.planner import EnginePlan
from edgeq.hardware.board import Board
from edgeq.hardware.fpga_board import SLOT_BITS, FpgaBoard
from edgeq.plan.image import Image
from edgeq.plan.planner import Plan
from edgeq.report import engine_summary, summary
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
    """This and the rest are set where a board was named."""
    fits: bool | None = None
    flash_bytes: int | None = None
    flash_limit: int | None = None
    ram_bytes: int | None = None
    ram_limit: int | None = None
    problems: tuple[str, ...] = ()
    cycles: int | None = None
    """Of one run. This and the rest are set for an FPGA, whose planner knows them exactly."""
    clock_hz: int | None = None
    seconds: float | None = None


def _described(
    model: CompiledModel, layers: tuple[LayerInfo, ...], model_hash: str, **fields: Any
) -> ModelInfo:
    return ModelInfo(
        model=model.name,
        model_hash=model_hash,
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


def describe(model: CompiledModel, plan: Plan, image: Image, board: Board | None) -> ModelInfo:
    fit = board and summary.fit(plan, image, board)
    return _described(
        model,
        tuple(map(summary.describe_layer, plan.steps)),
        image.model_hash,
        weight_bytes=summary.weight_bytes(plan),
        image_bytes=len(image.data),
        arena_bytes=image.header["arena_bytes"],
        notes=summary.notes(plan),
        **({"fits": not fit.problems, **vars(fit)} if fit else {}),
    )


def describe_engine(model: CompiledModel, plan: EnginePlan, board: FpgaBoard) -> ModelInfo:
    word_bytes, size = board.engine.word_bytes, len(write_engine_image(plan).data)
    return _described(
        model,
        tuple(map(engine_summary.describe_step, plan.steps)),
        plan.network.digest().hex(),
        weight_bytes=sum(step.weight_bytes for step in plan.steps),
        image_bytes=size,
        arena_bytes=sum(plan.area_words) * word_bytes,
        notes=engine_summary.notes(plan),
        board=board.name,
        fits=True,
        flash_bytes=size,
        flash_limit=1 << SLOT_BITS,
        ram_bytes=plan.words * word_bytes,
        ram_limit=board.engine.memory_bytes,
        cycles=plan.cycles,
        clock_hz=board.clock_hz,
        seconds=plan.cycles / board.clock_hz,
    )


def describe_anywhere(model: CompiledModel) -> ModelInfo:
    """The model as it is planned for the default core, with no board's limits."""
    return describe(model, *plan_for(model.network, None, model.planning), None)
