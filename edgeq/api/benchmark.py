"""`edgeq bench`."""

from pathlib import Path

from edgeq.api.model import Model, compiled
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.report.parts import add_bench
from edgeq.targets import HOST, target_of
from edgeq.targets.build_folder import read_build
from edgeq.targets.portable import agent_file_in, bench_export
from edgeq.targets.results import BenchResult

__all__ = ["BenchResult", "bench"]


def bench(
    folder: PathLike | Model | None = DEFAULT_FOLDER,
    *,
    port: str | None = None,
    on: str | None = None,
) -> BenchResult:
    """Times the build in `folder` on its board, layer by layer, and checks its outputs.

    It adds the times to the folder's report.html. The folder may also be an export with the agent.
    With `on="host"` it times this computer, and takes a model in the folder's place: None is the
    bundled example.
    """
    if on is not None:
        return _bench_on_host(folder, port, on)
    if folder is None or isinstance(folder, Model):
        raise EdgeqError("A board is timed from its build. Give that folder, or add --on host.")
    if agent_file := agent_file_in(Path(folder), port):
        return bench_export(agent_file, port)
    build = read_build(Path(folder))
    result = target_of(build.board).bench(build, port)
    add_bench(build.folder, result)
    return result


def _bench_on_host(source: PathLike | Model | None, port: str | None, on: str) -> BenchResult:
    from edgeq.targets.host_bench import bench_build, bench_model

    if on != HOST:
        raise EdgeqError("bench takes only --on host. A build knows its board, so leave --on out.")
    if port is not None:
        raise EdgeqError("A port is for a board, and the target is host. Leave one of them out.")
    if source is not None and not isinstance(source, Model) and Path(source).is_dir():
        return bench_build(read_build(Path(source)))
    return bench_model(compiled(source))
