"""What a board reports: about itself, after flashing, and after timing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BoardInfo:
    name: str
    description: str
    cpu: str
    """The core's name, or the FPGA's."""
    clock_mhz: float
    flash_kib: int
    ram_kib: int
    """For an FPGA, these two are the model's slot and the engine's main memory."""
    methods: list[str]
    """The routes of `edgeq flash`. A board that takes an export with the agent has none."""


@dataclass(frozen=True)
class FlashResult:
    board: str
    method: str
    """The route: "agent", "rom" or "drive"; for an FPGA "agent", "openfpgaloader" or "iceprog"."""
    port: str | None
    verified: bool
    """Whether the board was seen to run this build. False only where it has no serial port."""
    notes: tuple[str, ...]
    stale: bool = False
    """Whether a file that the build was made from has changed since."""


@dataclass(frozen=True)
class LayerTiming:
    name: str
    kernel: str
    macs: int
    cycles: int
    seconds: float
    instructions: int | None
    number: int | None = None
    """The layer's number, as in `info`."""


@dataclass(frozen=True)
class BenchResult:
    board: str
    cpu: str
    cycles: int
    """The cycles of one whole run, from the input's integers to the output's."""
    seconds: float
    instructions: int | None
    macs: int
    timing: str
    """How the cycles were found: "measured" on a real board, "modelled" on the emulated one, or
    "simulated" on another, as on the Verilog of an FPGA."""
    clock_hz: int
    """The clock that the board reached."""
    rated_clock_hz: int
    stack_bytes: int
    """The stack's peak, the serial agent's part included. An FPGA has no stack."""
    verified: bool
    """Whether the outputs equal those of the reference."""
    layers: tuple[LayerTiming, ...]
    stale: bool = False
    """Whether a file that the build was made from has changed since."""
    unit: str = "cycles"
    """What `cycles` counts. It is "instructions" on an emulated core that has no cycle model, and
    "nanoseconds" where the core's clock is unknown, as on the host."""
    estimated_cycles: int | None = None
    estimated_seconds: float | None = None
    """A whole run with the flash's wait states and caches, which only `--port emu` models."""
    hop: int | None = None
    """This and the rest are for a stream, whose run is one hop of so many rows or samples."""
    rate: float | None = None
    cycles_per_second: float | None = None
    """The cycles for each second of input. None where the rate is unknown."""
    ram_bytes: int | None = None
    """The benchmark firmware's RAM, as in `info`: with the stack and the agent."""
