"""Remembers which of the user's files a build was made from, to tell when it is out of date."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from edgeq.compiler.example import EXAMPLE_MODEL
from edgeq.compiler.model import CompiledModel
from edgeq.errors import warn
from edgeq.files import PathLike, read_if_there, source_digests
from edgeq.hardware.board import is_board_file

SOURCES = ".edgeq-sources.json"


class _Source(msgspec.Struct):
    paths: list[str]
    """The path from the build's folder, for a project that moves, and then the absolute one."""
    digest: str


def sources_of(model: CompiledModel, board: PathLike) -> dict[Path, str]:
    """The model's files as they were when it was loaded, and the tuning and board files."""
    others = [model.planning.tuning, Path(board) if is_board_file(board) else None]
    return model.sources | source_digests(filter(None, others))


def sources_file(folder: Path, sources: Mapping[Path, str]) -> bytes:
    entries = []
    for path, digest in sources.items():
        if path != EXAMPLE_MODEL:
            has_way = path.drive == folder.resolve().drive
            ways = [Path(os.path.relpath(path, folder.resolve())), path] if has_way else [path]
            entries.append({"paths": [way.as_posix() for way in ways], "digest": digest})
    return json.dumps(entries).encode()


def warn_if_stale(folder: Path) -> bool:
    """A source that is gone tells nothing, as a build may be used on another computer."""
    try:
        sources = msgspec.convert(json.loads(read_if_there(folder / SOURCES)), list[_Source])
    except (ValueError, RecursionError, msgspec.ValidationError):
        return False
    is_stale = False
    for source in sources:
        found = source_digests(folder / path for path in source.paths)
        path = next(iter(found), None)
        if path is not None and found[path] != source.digest:
            is_stale = True
            warn(
                f"{path} is newer than the build in {folder}: it has changed since, so this build "
                "is out of date. Run `edgeq build` again."
            )
    return is_stale
