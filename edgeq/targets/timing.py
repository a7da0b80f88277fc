"""Times a model that is open on any target, and checks its outputs."""

from collections.abc import Sequence
from typing import Protocol

from edgeq.device.agent import Cost
from edgeq.firmware.export.agent import SavedLayer
from edgeq.targets.results import BenchResult, LayerTiming


class TimedRuntime(Protocol):
    clock_hz: int

    @property
    def timing(self) -> str: ...
    @property
    def unit(self) -> str: ...
    def reset(self) -> None: ...
    def write_input(self, data: bytes) -> None: ...
    def run(self) -> Cost: ...
    def step(self, step: int, /) -> Cost: ...
    def read_output(self) -> bytes: ...


def time_model(
    runtime: TimedRuntime,
    layers: Sequence[SavedLayer],
    steps: Sequence[int],
    probes: Sequence[tuple[bytes, bytes]],
    *,
    board: str,
    cpu: str,
) -> BenchResult:
    """Runs one probe step by step, and then the other as a whole. Each is an input and its output.

    The steps fill the caches for the whole run. On real hardware, one run before them does so for
    the steps too.
    """

    def start(probe: int) -> None:
        runtime.reset()
        runtime.write_input(probes[probe][0])

    if runtime.timing == "measured":
        start(0)
        runtime.run()
    start(-1)
    costs = [runtime.step(step) for step in steps]
    verified = runtime.read_output() == probes[-1][1]
    start(0)
    whole = runtime.run()
    verified &= runtime.read_output() == probes[0][1]

    clock_hz, estimate = runtime.clock_hz, whole.estimated_cycles
    timed = tuple(
        LayerTiming(
            x.name,
            x.kernel,
            x.macs,
            cost.cycles,
            cost.cycles / clock_hz,
            cost.instructions,
            x.number,
        )
        for x, cost in zip(layers, costs, strict=True)
    )
    return BenchResult(
        board=board,
        cpu=cpu,
        cycles=whole.cycles,
        seconds=whole.cycles / clock_hz,
        instructions=whole.instructions,
        macs=sum(layer.macs for layer in layers),
        timing=runtime.timing,
        clock_hz=clock_hz,
        rated_clock_hz=clock_hz,
        stack_bytes=whole.peak_stack,
        verified=verified,
        layers=timed,
        unit=runtime.unit,
        estimated_cycles=estimate,
        estimated_seconds=None if estimate is None else estimate / clock_hz,
    )
