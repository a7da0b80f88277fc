"""The one interface of the host, the reference, microcontrollers and FPGAs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeq.compiler.batches import BatchRunner, Floats, Progress, run_batches
from edgeq.compiler.describe import ModelInfo
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import Planning
from edgeq.data import Dataset
from edgeq.lower import Lowered
from edgeq.network import Network, Tensor, Values

if TYPE_CHECKING:
    from edgeq.device.emulator.server import Emulation
    from edgeq.targets.builds import Build, SavedBuild
    from edgeq.targets.results import FlashResult


class OpenNetwork(Protocol):
    """A Network that is ready to run on a target, one sample of input integers at a time. With
    state, the samples are one stream."""

    @property
    def network(self) -> Network: ...

    @property
    def step_count(self) -> int: ...

    def run(self, sample: Values) -> NDArray[np.uint8]:
        """The bytes of the outputs, as the C runtime lays them out."""

    def steps(self, sample: Values) -> Iterator[tuple[str, str, Tensor, Values]]:
        """Runs step by step, and gives the name, the kernel, the output and its values."""


class Target(ABC):
    """A target refuses what it cannot do with an EdgeqError that says what to do instead."""

    name: str
    has_cycle_model = True
    """Without one, `cycles` gives the planner's estimate."""
    builds_streams = False
    """Whether the build of a model over time also has its stream, unasked."""

    @abstractmethod
    def describe(self, model: CompiledModel) -> ModelInfo:
        """The model's plan here: its memory, its fit, and the planner's figure for its cycles.

        It compiles nothing. A model that does not fit is no error, and has `problems`.
        """

    @abstractmethod
    def cycles(self, model: CompiledModel) -> int:
        """The cycles of one run, as `bench --port emu` reports them. It writes no folder."""

    @abstractmethod
    def open(
        self, network: Network, planning: Planning, port: str | None
    ) -> AbstractContextManager[OpenNetwork]:
        """`port` is a board's, or "emu". Without one, the connected board is looked for."""

    @abstractmethod
    def build(self, model: CompiledModel, with_bitstream: bool) -> "Build":
        """The contents of a build folder, in memory."""

    @abstractmethod
    def flash(
        self,
        build: "SavedBuild",
        port: str | None,
        method: str | None,
        drive: Path | None,
        progress: Progress,
    ) -> "FlashResult":
        """Writes `build` to the board, by `method` or by whichever route is open."""

    @abstractmethod
    def emulate(self, build: "SavedBuild | None", bootloader: bool, tcp: int | None) -> "Emulation":
        """Serves a virtual board that holds `build`, or else a blank one."""

    def run(
        self, model: CompiledModel, samples: Dataset, port: str | None, progress: Progress | None
    ) -> dict[str, Floats]:
        """The real outputs of all `samples`, by name."""
        shaped = model.profile.at(samples.shape)
        runners: dict[Network, BatchRunner] = {}

        def runner_for(lowered: Lowered) -> BatchRunner:
            if lowered is not shaped:
                self.check_unscaled(samples)
            if lowered.network not in runners:
                run = opened.enter_context(self.open(lowered.network, model.planning, port)).run
                runners[lowered.network] = BatchRunner(lowered, lambda x: np.stack([*map(run, x)]))
            return runners[lowered.network]

        with ExitStack() as opened:
            return run_batches(shaped, samples, runner_for, 1, progress)

    @abstractmethod
    def check_unscaled(self, samples: Dataset) -> None:
        """Is asked before a model that takes raw data is run on floats that have no raw form."""
