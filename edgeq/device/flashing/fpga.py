"""Flashes an FPGA board: the bitstream by a programmer if it differs, and then the model."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from edgeq.device import ports
from edgeq.device.agent import Agent
from edgeq.device.flashing.connection import Connection
from edgeq.device.flashing.flasher import AGENT, PROBE_SECONDS, START_SECONDS, BaseFlasher
from edgeq.device.link import NoAnswerError
from edgeq.errors import EdgeqError
from edgeq.fpga.image import EngineImage
from edgeq.fpga.tools import announce
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.programs import run_program

_PROGRAMS = {"openfpgaloader": "openFPGALoader", "iceprog": "iceprog"}


class FpgaFlasher(BaseFlasher):
    def __init__(
        self,
        board: FpgaBoard,
        bitstream: Path | None,
        engine_crc: int,
        image: EngineImage,
        connection: Connection,
        progress: Callable[[int, int], None],
    ) -> None:
        super().__init__(connection, progress)
        self.board, self.bitstream = board, bitstream
        self.engine_crc, self.image = engine_crc, image

    def flash(self, methods: list[str]) -> str:
        if self.connection.port is None:
            raise EdgeqError(f"{ports.no_port(self.board)} For the emulated board, use --port emu.")
        obstacle = self._store(needs_same_engine=methods != [AGENT]) if AGENT in methods else ""
        if obstacle is None:
            return AGENT
        if methods == [AGENT]:
            raise EdgeqError(f"{obstacle} Without --method, edgeq programs the bitstream too.")
        method = self._program([name for name in methods if name != AGENT], obstacle)
        deadline = time.monotonic() + START_SECONDS
        while obstacle := self._store_once_it_is_back():
            if time.monotonic() >= deadline:
                raise EdgeqError(
                    f"The bitstream was written, but the model was not. {obstacle} Plug the board "
                    "in again, and repeat the command."
                )
            self.connection.pause()
        return method

    def _store_once_it_is_back(self) -> str | None:
        """Stores the model, or says why not. A programmer may take the port away for a moment."""
        try:
            self.connection.open_port().close()
        except EdgeqError as error:
            return str(error)
        return self._store(needs_same_engine=True)

    def _store(self, needs_same_engine: bool) -> str | None:
        """Replaces the model, or says why it cannot."""
        with self.connection.open_port() as port:
            try:
                agent = Agent(port, PROBE_SECONDS)
            except NoAnswerError:
                return f"No edgeq engine answers on {port.port}."
            hello, header = agent.hello, self.image.header
            if problem := agent.other_board(self.board):
                return f"The board on {port.port} {problem}."
            is_same = hello.code_crc == self.engine_crc
            reads_it = header["version"] in hello.image_versions
            fits = reads_it and hello.kernel_mask == self.image.geometry
            if not fits or (needs_same_engine and self.bitstream and not is_same):
                return f"The board on {port.port} has another version of the engine."
            if not is_same:
                self.notes.append("The board keeps its engine, which is compatible but another.")
            advice = (
                "Check its power, lift any write protection with `openFPGALoader "
                "--unprotect-flash`, and repeat."
            )
            self._upload(agent, self.board, self.image, advice)
        return None

    def _program(self, methods: list[str], obstacle: str) -> str:
        def refusal(cause: str) -> EdgeqError:
            return EdgeqError(f"{obstacle} {cause}".strip())

        if self.bitstream is None:
            raise refusal("This build has no bitstream. Build it again without --no-bitstream.")
        installed = [(name, path) for name in methods if (path := shutil.which(_PROGRAMS[name]))]
        if not installed:
            wanted = " or ".join(_PROGRAMS[name] for name in methods)
            raise refusal(
                f"Programming the bitstream needs {wanted}, which is not installed. Install "
                "openFPGALoader (`apt install openfpgaloader` or `brew install openfpgaloader`), "
                "and repeat the command."
            )
        method, program = installed[0]
        # A programmer takes the first cable that it finds. Only --method overrules this check.
        if obstacle and not self.connection.is_only_board:
            raise refusal(
                f"Nothing shows that the programmer would reach the board on {self.connection.port}"
                f". Leave only that {self.board.name} plugged in, or add --method {method}."
            )
        options = ["-b", self.board.loader_board, "--write-flash", "--verify"]
        command: list[str | Path] = [
            program,
            *([] if method == "iceprog" else options),
            self.bitstream.resolve(),
        ]
        announce(f"programming the bitstream with {_PROGRAMS[method]}.")
        advice = "Check the cable, and that you may use the USB device (on Linux, its udev rule)."
        run_program(_PROGRAMS[method], command, None, advice)
        return method
