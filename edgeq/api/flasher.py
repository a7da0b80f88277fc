"""`edgeq flash`."""

from collections.abc import Callable
from pathlib import Path

from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.targets import target_of
from edgeq.targets.build_folder import read_build
from edgeq.targets.results import FlashResult

__all__ = ["FlashResult", "flash"]


def flash(
    folder: PathLike = DEFAULT_FOLDER,
    *,
    port: str | None = None,
    method: str | None = None,
    drive: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> FlashResult:
    """Writes the build in `folder` to its board, by `method` or by whichever route is open.

    Naming a `drive` chooses that route.
    """
    build, path = read_build(Path(folder)), None if drive is None else Path(drive)
    return target_of(build.board).flash(build, port, method, path, progress or (lambda *_: None))
