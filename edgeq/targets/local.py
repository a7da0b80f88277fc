"""The targets on this computer: the C runtime, and the reference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from edgeq.compiler.batches import Floats, Progress
from edgeq.compiler.describe import ModelInfo, describe_anywhere
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import Planning, open_host
from edgeq.data import Dataset
from edgeq.errors import EdgeqError
from edgeq.network import Network, Values
from edgeq.targets.sessions import Session
from edgeq.targets.target import Target

HOST, REFERENCE = "host", "reference"


class _LocalTarget(Target):
    def describe(self, model: CompiledModel) -> ModelInfo:
        return describe_anywhere(model)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise EdgeqError(
            f"The {self.name} runs on this computer, and this needs a board. Name one of "
            f"`edgeq boards`, or use `edgeq run --on {self.name}`."
        )

    cycles = build = flash = emulate = _refuse

    def check_unscaled(self, samples: Dataset) -> None:
        """This computer can run the model without its raw input, too."""

    def _check_no_port(self, port: str | None) -> None:
        if port is not None:
            raise EdgeqError(
                f"A port is for a board, and the target is {self.name}. Add --on BOARD, or leave "
                "out --port."
            )


class HostTarget(_LocalTarget):
    name = HOST

    @contextmanager
    def open(self, network: Network, planning: Planning, port: str | None) -> Iterator[Session]:
        self._check_no_port(port)
        yield Session(*open_host(network, planning))

    def run(
        self, model: CompiledModel, samples: Dataset, port: str | None, progress: Progress | None
    ) -> dict[str, Floats]:
        """The model keeps the host's runtime open, and shares a batch among the cores."""
        self._check_no_port(port)
        return model.run(samples, progress)


@dataclass(frozen=True)
class _OpenReference:
    network: Network
    state: dict[int, Values] = field(default_factory=dict)
    step_count = 0

    def run(self, sample: Values) -> NDArray[np.uint8]:
        from edgeq import reference

        return reference.run(self.network, sample, self.state)

    def steps(self, sample: Values) -> NoReturn:
        raise EdgeqError("The reference is what verify compares with. Use --on host, or a board.")


class ReferenceTarget(_LocalTarget):
    name = REFERENCE

    @contextmanager
    def open(
        self, network: Network, planning: Planning, port: str | None
    ) -> Iterator[_OpenReference]:
        self._check_no_port(port)
        yield _OpenReference(network)
