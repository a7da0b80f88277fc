"""`edgeq info`."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

from edgeq.api.model import Model, ModelLike, as_model
from edgeq.compiler.planning import PlanOptions, plan_for, refuse_for_engine
from edgeq.files import PathLike
from edgeq.fpga.image import write_engine_image
from edgeq.fpga.planner import EnginePlan, plan_engine
from edgeq.hardware.board import Board, load_any_board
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
    model: Model, layers: tuple[LayerInfo, ...], model_hash: str, **fields: Any
) -> ModelInfo:
    return ModelInfo(
        model=model.path.name,
        model_hash=model_hash,
        input_shape=model.input_shape,
        outputs=tuple(
            OutputInfo(x.name, x.shape, x.scale, x.offset, bool(x.tail))
            for x in model._lowered.outputs
        ),
        classes=model.classes,
        macs=sum(layer.macs for layer in layers),
        layers=layers,
        buffers=summary.largest_buffers(layers),
        **fields,
    )


def describe(model: Model, plan: Plan, image: Image, board: Board | None) -> ModelInfo:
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


def describe_engine(model: Model, plan: EnginePlan, board: FpgaBoard) -> ModelInfo:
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


def _on_engine(model: Model, board: FpgaBoard) -> ModelInfo:
    """A model that does not fit is shown as the host runs it."""
    refuse_for_engine(model._planning, board)
    plan, problems = plan_engine(model._lowered.network, board.engine)
    if plan is not None:
        return describe_engine(model, plan, board)
    on_host = describe(model, *plan_for(model._lowered.network, None), None)
    return replace(on_host, board=board.name, fits=False, problems=tuple(problems))


def info(
    model: ModelLike = None, *, board: PathLike | None = None, **options: Unpack[PlanOptions]
) -> ModelInfo:
    """Layers, precisions, bytes and buffers; with `board`, also whether the model fits it."""
    target = None if board is None else load_any_board(board)
    model = as_model(model, options)
    if isinstance(target, FpgaBoard):
        return _on_engine(model, target)
    return describe(model, *plan_for(model._lowered.network, target, model._planning), target)
