"""`edgeq bench`."""

from dataclasses import dataclass
from pathlib import Path

from edgeq.api.report_page import add_bench
from edgeq.device.agent import BoardRuntime
from edgeq.device.engine_runtime import EngineRuntime
from edgeq.device.ports import open_port
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.targets.build_folder import read_build
from edgeq.targets.engine_folder import SavedEngineBuild


@dataclass(frozen=True)
class LayerTiming:
    name: str
    kernel: str
    macs: int
    cycles: int
    seconds: float
    instructions: int | None


@dataclass(frozen=True)
class BenchResult:
    board: str
    cpu: str
    cycles: int
    """Of one whole run, from the input's integers to the output's."""
    seconds: float
    instructions: int | None
    macs: int
    timing: str
    """"measured" on a real board, "modelled" on the emulated one, or "simulated" on another,
    as on the Verilog of an FPGA."""
    clock_hz: int
    """The clock that the board reached."""
    rated_clock_hz: int
    stack_bytes: int
    """The peak, the serial agent's part included. An FPGA has no stack."""
    verified: bool
    """Whether the outputs equal those of the reference."""
    layers: tuple[LayerTiming, ...]


def bench(folder: PathLike = DEFAULT_FOLDER, *, port: str | None = None) -> BenchResult:
    """Times the build in `folder` on its board, layer by layer, and checks its outputs.

    It adds the times to the folder's report.html.
    """
    build = read_build(Path(folder))
    board = build.board
    runtime: BoardRuntime | EngineRuntime
    with open_port(port, board, lambda: build.flash, timed=True) as serial_port:
        if isinstance(build, SavedEngineBuild):
            runtime = EngineRuntime(serial_port, build.board, build.image)
            cpu, steps = build.board.chip.title, build.step_addresses
        else:
            runtime = BoardRuntime(serial_port, build.board, build.image)
            cpu, steps = build.board.family.cpu, list(range(len(build.layers)))
        runtime.write_input(build.inputs[0].tobytes())
        whole = runtime.run()
        verified = runtime.read_output() == build.outputs[0].tobytes()

        runtime.write_input(build.inputs[-1].tobytes())
        costs = [runtime.step(step) for step in steps]
        verified &= runtime.read_output() == build.outputs[-1].tobytes()
    layers = tuple(
        LayerTiming(*layer, cost.cycles, cost.cycles / runtime.clock_hz, cost.instructions)
        for layer, cost in zip(build.layers, costs, strict=True)
    )
    result = BenchResult(
        board=board.name,
        cpu=cpu,
        cycles=whole.cycles,
        seconds=whole.cycles / runtime.clock_hz,
        instructions=whole.instructions,
        macs=sum(layer.macs for layer in layers),
        timing=runtime.timing,
        clock_hz=runtime.clock_hz,
        rated_clock_hz=board.clock_hz,
        stack_bytes=whole.peak_stack,
        verified=verified,
        layers=layers,
    )
    add_bench(Path(folder), result)
    return result
