"""Times a model on this computer, with the system's clock."""

import platform
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from edgeq.compiler.agent_export import reference_probes, saved_layers
from edgeq.compiler.describe import describe
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import plan_for
from edgeq.device.agent import Cost
from edgeq.errors import EdgeqError, warn
from edgeq.firmware.export.agent import SavedLayer, runtime_steps
from edgeq.host.processor import PORTABLE, host_core
from edgeq.host.runtime import HostRuntime
from edgeq.plan.image import Image
from edgeq.targets.builds import SavedBuild
from edgeq.targets.local import HOST
from edgeq.targets.results import BenchResult, LayerTiming
from edgeq.targets.timing import time_model

_MOST_REPEATS, _SECONDS = 101, 1.0
T = TypeVar("T", BenchResult, LayerTiming)


class _Stopwatch:
    """The host's runtime as a TimedRuntime, whose cycle is a nanosecond."""

    clock_hz, timing, unit = 10**9, "measured", "nanoseconds"

    def __init__(self, image: Image) -> None:
        self._host = host = HostRuntime(image)
        self.reset, self.write_input, self.read_output = (
            host.reset,
            host.write_input,
            host.read_output,
        )

    @staticmethod
    def _timed(call: Callable[..., None], *arguments: int) -> Cost:
        start = time.perf_counter_ns()
        call(*arguments)
        return Cost(time.perf_counter_ns() - start, 0, None)

    def run(self) -> Cost:
        return self._timed(self._host.run)

    def step(self, step: int, /) -> Cost:
        return self._timed(self._host.step, step)


def _median_of_runs(
    image: Image, layers: list[SavedLayer], probes: list[tuple[bytes, bytes]]
) -> BenchResult:
    """Other programs disturb a computer, so each time is the median of about a second's runs."""
    runtime, steps = _Stopwatch(image), range(len(layers))
    cpu = platform.machine() if host_core() == PORTABLE else host_core()
    results: list[BenchResult] = []
    deadline = time.monotonic() + _SECONDS
    while len(results) < 3 or (len(results) < _MOST_REPEATS and time.monotonic() < deadline):
        results.append(time_model(runtime, layers, steps, probes, board=HOST, cpu=cpu))
    return replace(
        _median(results),
        layers=tuple(map(_median, zip(*(result.layers for result in results), strict=True))),
        verified=all(result.verified for result in results),
    )


def _median(timings: Sequence[T]) -> T:
    return sorted(timings, key=lambda timing: timing.cycles)[len(timings) // 2]


def bench_model(model: CompiledModel) -> BenchResult:
    plan, image = plan_for(model.network, host_core(), replace(model.planning, tuning=None))
    layers = runtime_steps(saved_layers(describe(model, plan, image, None)))
    return _median_of_runs(image, layers, reference_probes(model))


def bench_build(build: SavedBuild) -> BenchResult:
    if not isinstance(build.image, Image):
        raise EdgeqError(f"The build in {build.folder} is for an FPGA. Give the model's file.")
    warn(
        f"This build's kernels were chosen for {build.board.name}. Give the model's file to time "
        "those of this computer."
    )
    result = _median_of_runs(build.image, build.report.steps, build.probes)
    return replace(result, stale=build.is_stale)
