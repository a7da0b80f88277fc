"""What flashing a microcontroller and flashing an FPGA have in common."""

import abc
from collections.abc import Callable

from edgeq.device.agent import Agent
from edgeq.device.flashing.connection import Connection
from edgeq.errors import EdgeqError
from edgeq.fpga.image import EngineImage
from edgeq.hardware.board import AnyBoard
from edgeq.plan.image import Image

AGENT = "agent"
PROBE_SECONDS = 1.5
"""How long to wait for a hello from a board that may have no agent."""
START_SECONDS = 10.0
"""How long a board may take to answer after it has been programmed."""


class BaseFlasher(abc.ABC):
    """Writes one build to one board."""

    def __init__(self, connection: Connection, progress: Callable[[int, int], None]) -> None:
        self.connection, self.progress = connection, progress
        self.notes: list[str] = []
        """What the user should know afterwards."""
        self.verified = False
        """Whether the board was seen to hold the build."""

    @abc.abstractmethod
    def flash(self, methods: list[str]) -> str:
        """Takes the first of `methods` that is open, and returns its name."""

    def _upload(
        self, agent: Agent, board: AnyBoard, image: Image | EngineImage, advice: str
    ) -> None:
        """Replaces the board's model, and checks that the board then holds it."""
        agent.store(image, self.progress)
        if problem := agent.why_not_holding(board, image):
            raise EdgeqError(
                f"After the upload, the board on {agent.port.port} {problem}. {advice}"
            )
        self.verified = True
