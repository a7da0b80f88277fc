"""`edgeq build`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from edgeq import reference
from edgeq.api.model import Model, ModelLike, as_model, compiled, probe_samples
from edgeq.api.report_page import page_for_build
from edgeq.cache import folder_lock
from edgeq.compiler.describe import ModelInfo, describe, describe_engine
from edgeq.compiler.planning import PlanOptions, fitted_plan, refuse_for_engine
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER, PathLike, refuse_overwriting, write_files
from edgeq.firmware.flash_files import flash_segments, to_bin
from edgeq.firmware.link import link_firmware
from edgeq.fpga.image import write_engine_image
from edgeq.fpga.planner import fitted_engine_plan
from edgeq.fpga.synthesis import Usage, bitstream_for
from edgeq.hardware.board import Board, load_any_board
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.network import Values
from edgeq.targets import build_folder as layout
from edgeq.targets.engine_folder import engine_fields, engine_files

_PROBES = 2
"""`bench` times one as a whole, and the other step by step."""


@dataclass(frozen=True, kw_only=True)
class BuildResult(ModelInfo):
    folder: Path
    files: tuple[str, ...]
    code_bytes: int
    """The firmware without its model, or the bitstream."""
    logic: dict[str, Usage] | None = None
    """This and the rest are set for a bitstream."""
    memories: dict[str, Usage] | None = None
    fmax_hz: int | None = None


_Made = tuple[dict[str, bytes], dict[str, Any]]
"""The files by name, and the fields of the result."""


def _probes(model: Model) -> Values:
    samples = model._lowered.input.encode(probe_samples(model, _PROBES))
    return samples.astype(model._lowered.network.input_dtype)


def _firmware(model: Model, board: Board, folder: Path) -> _Made:
    network = model._lowered.network
    plan, image = fitted_plan(network, board, model._planning)
    info = describe(compiled(model), plan, image, board)
    elf = link_firmware(board, image)
    segments = flash_segments(elf)
    code = segments[board.family.flash_start]
    inputs = _probes(model)
    outputs = np.stack([reference.run(network, sample) for sample in inputs])
    files = {
        layout.ELF: elf,
        **layout.flash_files(board, to_bin(segments)),
        layout.IMAGE: image.data,
        layout.PROBES: layout.probes_file(inputs, outputs, image),
        layout.REPORT: layout.report_file(asdict(info), board, code),
        **page_for_build(folder, info, plan, network.digest().hex()),
    }
    return files, {**vars(info), "code_bytes": len(code)}


def _gateware(model: Model, board: FpgaBoard, folder: Path, has_bitstream: bool) -> _Made:
    refuse_for_engine(model._planning, board)
    plan = fitted_engine_plan(model._lowered.network, board)
    info, image = describe_engine(compiled(model), plan, board), write_engine_image(plan)
    samples = _probes(model)
    inputs, outputs = (
        np.stack([np.frombuffer(convert(sample), np.uint8) for sample in samples])
        for convert in (plan.input_bytes, plan.expected_bytes)
    )
    bitstream = bitstream_for(board) if has_bitstream else None
    code = bitstream.data if bitstream else b""
    usage = asdict(bitstream.figures) if bitstream else {}
    report = asdict(info) | usage | engine_fields(board, plan)
    files = {
        **engine_files(board, image, code),
        layout.IMAGE: image.data,
        layout.PROBES: layout.probes_file(inputs, outputs, image),
        layout.REPORT: layout.report_file(report, board, code),
        **page_for_build(folder, info, None, info.model_hash),
    }
    figures = vars(bitstream.figures) if bitstream else {}
    return files, {**vars(info), **figures, "code_bytes": len(code)}


def build(
    model: ModelLike = None,
    *,
    board: PathLike,
    output: PathLike = DEFAULT_FOLDER,
    bitstream: bool = True,
    **options: Unpack[PlanOptions],
) -> BuildResult:
    """Writes benchmark firmware for `board`, the model image and a report into `output`.

    For an FPGA it writes the Verilog, and its `bitstream`. The options are those of `load`.
    """
    target, model, folder = load_any_board(board), as_model(model, options), Path(output)
    if isinstance(target, FpgaBoard):
        files, fields = _gateware(model, target, folder, bitstream)
    elif bitstream:
        files, fields = _firmware(model, target, folder)
    else:
        raise EdgeqError(f"{target.name} has no FPGA. Leave out --no-bitstream.")
    contents = {folder / name: data for name, data in files.items()}
    with folder_lock(folder):
        stale = [folder / name for name in layout.stale_files(folder, files)]
        refuse_overwriting([*contents, *stale], [model.path])
        write_files(contents, stale)
    names = tuple(name for name in files if name[0] != ".")
    return BuildResult(**fields, folder=folder, files=names)
