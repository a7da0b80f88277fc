"""`edgeq bench`."""

from pathlib import Path

from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.report.parts import add_bench
from edgeq.targets import target_of
from edgeq.targets.build_folder import read_build
from edgeq.targets.results import BenchResult

__all__ = ["BenchResult", "bench"]


def bench(folder: PathLike = DEFAULT_FOLDER, *, port: str | None = None) -> BenchResult:
    """Times the build in `folder` on its board, layer by layer, and checks its outputs.

    It adds the times to the folder's report.html.
    """
    build = read_build(Path(folder))
    result = target_of(build.board).bench(build, port)
    add_bench(build.folder, result)
    return result
