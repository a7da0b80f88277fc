"""The folder that `edgeq build` writes, and that `flash`, `bench` and `emulate` read.

report.json lists each file with its digest. No other file, and none that has been edited since,
is ever replaced or deleted.
"""

import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
import numpy as np

from edgeq.cache import folder_lock
from edgeq.compiler.describe import ModelInfo
from edgeq.data.array_files import read_arrays, to_npz
from edgeq.errors import EdgeqError, some
from edgeq.files import (
    digest_at,
    digest_of,
    read_file,
    read_if_there,
    refuse_overwriting,
    write_files,
)
from edgeq.fpga.synthesis import Usage
from edgeq.hardware.board import AnyBoard, board_from_fields
from edgeq.network import Values
from edgeq.report.parts import PAGE, PARTS, is_our_page, page_for_build
from edgeq.targets.builds import IMAGE, PROBES, REPORT, STREAM, Build, SavedBuild, SavedReport
from edgeq.targets.choice import target_of
from edgeq.targets.sources import SOURCES, sources_file, warn_if_stale

FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class BuildResult(ModelInfo):
    folder: Path
    files: tuple[str, ...]
    code_bytes: int
    """The size of the firmware without its model, or of the bitstream."""
    logic: dict[str, Usage] | None = None
    """This field and the rest are set for a bitstream."""
    memories: dict[str, Usage] | None = None
    fmax_hz: int | None = None


def write_build(
    folder: Path,
    build: Build,
    metadata: Mapping[str, str],
    sources: Mapping[Path, str],
    stream: Build | None = None,
) -> BuildResult:
    """`metadata` is the model's, and `sources` are the digests of the user's files behind it."""
    inner = _files_of(stream, {}) if stream else {}
    files = _files_of(build, {f"{STREAM}/{name}": data for name, data in inner.items()})
    with folder_lock(folder):
        files |= page_for_build(folder, build.info, build.plan, metadata)
        files[SOURCES] = sources_file(folder, sources)
        ours = _own_files(folder)
        # A file of another board's build would flash the wrong model.
        obsolete = [folder / name for name in ours - files.keys()]
        contents = {folder / name: data for name, data in files.items()}
        refuse_overwriting([*contents, *obsolete], sources)
        others = [name for name in files if name not in ours]
        if blocking := [
            x for x in others if digest_at(folder / x) not in (None, digest_of(files[x]))
        ]:
            raise EdgeqError(
                f"The build would overwrite {some(blocking)} in {folder}, which edgeq did not "
                "write, or which changed since. Build into another folder with -o, or move those."
            )
        write_files(contents, obsolete)
    names = tuple(name for name in files if not name.startswith("."))
    return BuildResult(
        **vars(build.info), **build.usage, folder=folder, files=names, code_bytes=len(build.code)
    )


def _files_of(build: Build, others: Mapping[str, bytes]) -> dict[str, bytes]:
    probes = {"inputs": build.inputs, "outputs": build.outputs}
    files = {
        **build.files,
        IMAGE: build.image.data,
        PROBES: to_npz({**probes, "model_hash": np.array(build.image.model_hash)}),
        **others,
    }
    return files | {REPORT: _report_file(build, files)}


def _report_file(build: Build, files: Mapping[str, bytes]) -> bytes:
    """It holds the board's whole definition, so that a build needs no other file later."""
    report = {
        "format_version": FORMAT_VERSION,
        **asdict(build.info),
        **build.report,
        "code_bytes": len(build.code),
        "code_crc": zlib.crc32(build.code),
        "board_definition": build.board.definition,
        "files": {name: digest_of(data) for name, data in files.items()},
    }
    return (json.dumps(report, indent=2) + "\n").encode()


def _read_report(folder: Path, text: bytes) -> SavedReport | None:
    """None if the text is not a build's report."""
    try:
        fields = json.loads(text)
        if fields["format_version"] > FORMAT_VERSION and "model_hash" in fields:
            raise EdgeqError(
                f"A newer edgeq made the build in {folder}. Upgrade, or build into another folder."
            )
        return msgspec.convert(fields, SavedReport)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError):
        return None


def _board_of(folder: Path, report: SavedReport) -> AnyBoard:
    return board_from_fields(report.board, report.board_definition, str(folder / REPORT))


def _read_probes(folder: Path, report: SavedReport) -> tuple[Values, Values] | None:
    """None if the file is damaged, or is another model's."""
    try:
        names = ["inputs", "outputs", "model_hash"]
        inputs, outputs, model_hash = read_arrays(folder / PROBES, "probes", names)
    except (EdgeqError, ValueError, KeyError):
        return None
    return (inputs, outputs) if str(model_hash) == report.model_hash else None


def _own_files(folder: Path) -> set[str]:
    """The names of the files in `folder` that are still as edgeq wrote them."""
    ours = {PARTS, SOURCES, PAGE} if is_our_page(folder / PAGE) else {PARTS, SOURCES}
    if (report := _read_report(folder, read_if_there(folder / REPORT))) is None:
        return ours
    if report.files is None:
        return {REPORT, *ours, *_unlisted_files(folder, report)}
    listed = [
        name for name in report.files if (folder / name).resolve().is_relative_to(folder.resolve())
    ]
    return {REPORT, *ours, *(x for x in listed if digest_at(folder / x) == report.files[x])}


def _unlisted_files(folder: Path, report: SavedReport) -> set[str]:
    """A report of version 1 lists no files, so each is known by its agreeing with the report."""
    names = {PROBES} if _read_probes(folder, report) else set()
    with suppress(EdgeqError, ValueError):  # the report is damaged, and vouches for no more
        if bytes.fromhex(report.model_hash) in read_if_there(folder / IMAGE):
            names.add(IMAGE)
        names |= target_of(_board_of(folder, report)).unlisted_files(folder, report)
    return names


def read_stream_build(folder: Path) -> SavedBuild:
    """The build of the stream: the folder's own, or the one inside it."""
    if (folder / STREAM / REPORT).is_file():
        return read_build(folder / STREAM)
    if (build := read_build(folder)).report.stream is None:
        raise EdgeqError(
            f"The build in {folder} has no stream. Run `edgeq build` again, for a microcontroller "
            "and with --hop: the rows from one decision to the next."
        )
    return build


def read_build(folder: Path) -> SavedBuild:
    """It warns if a file that the build was made from has changed since."""
    if not os.path.isfile(folder / REPORT):  # noqa: PTH113
        raise EdgeqError(
            f"There is no build in {folder}. Run `edgeq build --board BOARD` first, and give the "
            "folder that it writes."
        )
    damaged = EdgeqError(
        f"The files in {folder} are damaged, or from different builds. Delete them, and run "
        "`edgeq build` again."
    )
    data = read_file(folder / IMAGE, "model image")
    if (report := _read_report(folder, read_file(folder / REPORT, "report"))) is None:
        raise damaged
    board, probes = _board_of(folder, report), _read_probes(folder, report)
    try:
        found = target_of(board).read_flash(folder, report, data)
    except (ValueError, KeyError):  # the image is too short for its header
        raise damaged from None
    if found is None or probes is None or found[0].model_hash != report.model_hash:
        raise damaged
    is_inner = report.stream is not None and not (folder / SOURCES).exists()
    is_stale = warn_if_stale(folder.parent if is_inner else folder)
    return SavedBuild(folder, board, report, *found, *probes, is_stale=is_stale)
