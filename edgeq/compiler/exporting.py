"""Turns a model into sources for the user's own firmware, in a folder that models may share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeq.cache import folder_lock
from edgeq.compiler.agent_export import exported_agent
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import plan_for, refuse_for_engine
from edgeq.compiler.streams import beside_the_window, hop_model, is_given
from edgeq.errors import EdgeqError, choice, warn
from edgeq.files import PathLike
from edgeq.firmware.export.folder import Folder
from edgeq.firmware.export.formats import SOURCE_FOLDERS, Package
from edgeq.firmware.export.model_files import ExportedModel
from edgeq.firmware.export.names import checked_name, name_from
from edgeq.firmware.export.stream_values import ExportedStream
from edgeq.firmware.export.verilog import VERILOG, VerilogPackage
from edgeq.fpga.export import DEFAULT_FPGA_BOARD, verilog_files
from edgeq.hardware.board import load_fpga_board, load_mcu_board
from edgeq.hardware.cores import CORES, DEFAULT_CORE
from edgeq.hardware.mcu_board import McuBoard
from edgeq.plan.kernel_list import KERNELS
from edgeq.streaming.stream import Stream, StreamOptions
from edgeq.tasks import Classify


@dataclass(frozen=True)
class ExportResult:
    format: str
    name: str
    folder: Path
    files: tuple[str, ...]
    """The files that this model needs, relative to the folder."""
    removed: tuple[str, ...]
    """Files of an earlier export that no model needs any more."""
    kept: tuple[str, ...]
    """Examples, and files that no model needs any more, which were edited and so left alone."""
    models: tuple[str, ...]
    """The names of all models that the folder holds."""
    model_hash: str
    board: str | None = None
    core: str | None = None
    """This field and the rest are for the C formats."""
    kernels: tuple[str, ...] = ()
    image_bytes: int | None = None
    arena_bytes: int | None = None
    input_bytes: int | None = None
    output_bytes: int | None = None
    agent: bool = False
    """Whether it has the portable agent."""
    stream_bytes: int | None = None
    """The memory of a stream, if it has the functions for one, but for some 150 bytes."""


def export_model(
    model: CompiledModel,
    output: Path,
    *,
    format: str,
    name: str | None,
    core: str | None,
    board: PathLike | None,
    all_kernels: bool,
    agent: bool,
    threshold: float | None,
    streaming: StreamOptions,
) -> ExportResult:
    """The public `export` explains the arguments."""
    format = choice("format", format, [*SOURCE_FOLDERS, VERILOG])
    name = name_from(Path(model.name).stem) if name is None else checked_name(name)
    if format == VERILOG and (core is not None or all_kernels or agent):
        raise EdgeqError(
            "--agent, --core and --all-kernels are for the C formats. For Verilog, --board names "
            "the FPGA."
        )
    if format == VERILOG and is_given(streaming):
        raise EdgeqError("The FPGA's engine runs whole windows. Leave out the options of a stream.")
    package, facts = (
        _verilog_package(model, name, board)
        if format == VERILOG
        else _c_package(
            model, name, format, _target(core, board), all_kernels, agent, threshold, streaming
        )
    )
    with folder_lock(output):
        folder = Folder(output)
        members = folder.members_with(name, package.member)
        files = package.files(members)
        changes = folder.update(members, files, package.examples, model.paths)
    return ExportResult(
        format=format,
        name=name,
        folder=folder.path,
        files=tuple(files),
        removed=changes.removed,
        kept=changes.kept,
        models=tuple(members),
        model_hash=model.network.digest().hex(),
        agent=agent,
        **facts,
    )


def _verilog_package(
    model: CompiledModel, name: str, board: PathLike | None
) -> tuple[VerilogPackage, dict[str, Any]]:
    target = load_fpga_board(DEFAULT_FPGA_BOARD if board is None else board)
    refuse_for_engine(model.planning, target)
    files = verilog_files(model.network, target, name)
    return VerilogPackage(name, files), {"board": target.name}


def _target(core: str | None, board: PathLike | None) -> McuBoard | str:
    if core is None:
        return DEFAULT_CORE if board is None else load_mcu_board(board)
    if board is not None:  # which a project file may give to every command
        warn(f"The kernels are chosen for --core {core}, and not for the board {board}.")
    return choice("core", core, CORES)


def _c_package(
    model: CompiledModel,
    name: str,
    format: str,
    target: McuBoard | str,
    all_kernels: bool,
    agent: bool,
    threshold: float | None,
    streaming: StreamOptions,
) -> tuple[Package, dict[str, Any]]:
    board, core = (None, target) if isinstance(target, str) else (target.name, target.core.name)
    plan, image = plan_for(model.network, target, model.planning)

    def planned(stream: Stream) -> ExportedStream:
        hop = hop_model(model, stream)
        rule = stream.rule(streaming, threshold) if stream.scoring else None
        return ExportedStream(stream, plan_for(hop.network, target, hop.planning)[1], rule)

    is_asked = is_given(streaming) or (threshold is not None and isinstance(model.task, Classify))
    stream, task = beside_the_window(model, streaming, planned, is_asked), model.task
    if threshold is not None and not (stream and stream.rule):
        task = task.with_threshold(threshold)
    # Release 0.1 gave every model with a vector of outputs that function, so it stays for a guess.
    has_top_class = isinstance(model.task, Classify) or not model.task.is_certain
    exported = ExportedModel(
        name=name,
        source_name=model.name,
        lowered=model.lowered,
        scores=next((x for x in model.lowered.outputs if x.class_count and has_top_class), None),
        task=task,
        stream=stream,
        class_names=model.classes,
        shapes=model.profile.planned,
        image=image,
        core=core,
        kernels=tuple(KERNELS) if all_kernels else image.kernels,
    )
    facts: dict[str, Any] = {"board": board, "core": core, "kernels": exported.kernels}
    facts |= {"stream_bytes": stream.memory_bytes} if stream else {}
    sizes = {key: image.header[key] for key in ("arena_bytes", "input_bytes", "output_bytes")}
    sizes["arena_bytes"] += image.state_bytes
    package = Package(
        format, exported, exported_agent(model, plan, image, target) if agent else None
    )
    return package, {**facts, **sizes, "image_bytes": len(image.data)}
