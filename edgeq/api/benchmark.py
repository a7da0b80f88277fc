"""`edgeq bench`."""

from dataclasses import replace
from pathlib import Path

from edgeq.api.model import Model, compiled
from edgeq.compiler.streams import hop_model, model_stream
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.report.parts import add_bench
from edgeq.streaming.stream import checked_rate
from edgeq.targets import HOST, target_of
from edgeq.targets.build_folder import read_build, read_stream_build
from edgeq.targets.builds import SavedBuild
from edgeq.targets.portable import agent_file_in, bench_export
from edgeq.targets.results import BenchResult

__all__ = ["BenchResult", "bench"]


def bench(
    folder: PathLike | Model | None = DEFAULT_FOLDER,
    *,
    port: str | None = None,
    on: str | None = None,
    stream: bool = False,
    rate: float | None = None,
) -> BenchResult:
    """Times the build in `folder` on its board, layer by layer, and checks its outputs.

    It adds the times to the folder's report.html. The folder may also be an export with the agent.
    With `on="host"` it times this computer, and takes a model in the folder's place: None is the
    bundled example.

    With `stream` it times one hop of the model's stream. `rate` is the rows in a second, for a
    model that does not take sound.
    """
    if on is not None:
        return _bench_on_host(folder, port, on, stream, rate)
    if folder is None or isinstance(folder, Model):
        raise EdgeqError("A board is timed from its build. Give that folder, or add --on host.")
    if agent_file := agent_file_in(Path(folder), port):
        if stream:
            raise EdgeqError("An export's agent runs whole windows. Time a stream from a build.")
        return bench_export(agent_file, port)
    build = (read_stream_build if stream else read_build)(Path(folder))
    result = _of_build(target_of(build.board).bench(build, port), build, rate)
    add_bench(build.folder, result)
    return result


def _of_build(result: BenchResult, build: SavedBuild, rate: float | None) -> BenchResult:
    if (saved := build.report.stream) is None:
        return result
    result = replace(result, ram_bytes=build.report.ram_bytes)
    return _of_stream(result, saved.hop, checked_rate(rate, saved.rate))


def _of_stream(result: BenchResult, hop: int, rate: float | None) -> BenchResult:
    return replace(
        result, hop=hop, rate=rate, cycles_per_second=rate and result.cycles * rate / hop
    )


def _bench_on_host(
    source: PathLike | Model | None, port: str | None, on: str, stream: bool, rate: float | None
) -> BenchResult:
    from edgeq.targets.host_bench import bench_build, bench_model

    if on != HOST:
        raise EdgeqError("bench takes only --on host. A build knows its board, so leave --on out.")
    if port is not None:
        raise EdgeqError("A port is for a board, and the target is host. Leave one of them out.")
    if source is not None and not isinstance(source, Model) and Path(source).is_dir():
        build = (read_stream_build if stream else read_build)(Path(source))
        return _of_build(bench_build(build), build, rate)
    model = compiled(source)
    if not stream:
        return bench_model(model)
    planned = model_stream(model, {"rate": rate})
    return _of_stream(bench_model(hop_model(model, planned)), planned.hops.hop, planned.rate)
