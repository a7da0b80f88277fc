"""Serves a virtual board to other programs, on a pseudo-terminal or a loopback port."""

import contextlib
import os
import select
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Self

from edgeq.device.emulator.registers import BoardFault
from edgeq.device.emulator.virtual_device import VirtualDevice
from edgeq.errors import EdgeqError

_POLL_SECONDS = 0.2


class _Pty:
    def __init__(self) -> None:
        import tty  # Windows lacks this module

        # Holding the far end open too keeps the terminal alive between clients.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.name = os.ttyname(self._far)

    def receive(self) -> bytes:
        if select.select([self._near], [], [], _POLL_SECONDS)[0]:
            with contextlib.suppress(BlockingIOError):
                return os.read(self._near, 4096)
        return b""

    def send(self, data: bytes) -> None:
        """The terminal drops what nobody reads, as a UART does."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._near, data)

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)


class _Loopback:
    """A TCP port of this computer, which serves one client at a time."""

    def __init__(self, port: int) -> None:
        try:
            self._server = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise EdgeqError(
                f"Cannot listen on port {port}: {error}. Use 0 for any free one."
            ) from None
        self._client: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._server.getsockname()[1]}"

    def receive(self) -> bytes:
        if not select.select([self._client or self._server], [], [], _POLL_SECONDS)[0]:
            return b""
        if self._client is None:
            self._client = self._server.accept()[0]
            self._client.settimeout(1)
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return b""
        with contextlib.suppress(OSError):
            if data := self._client.recv(4096):
                return data
        self._client.close()
        self._client = None
        return b""

    def send(self, data: bytes) -> None:
        if self._client:
            with contextlib.suppress(OSError):
                self._client.sendall(data)

    def close(self) -> None:
        self._server.close()
        if self._client:
            self._client.close()


class Emulation:
    """A virtual board that is being served. Close it, or use it in a `with` statement."""

    def __init__(self, board: VirtualDevice, tcp: int | None) -> None:
        self._board = board
        self._cable = _Pty() if tcp is None and sys.platform != "win32" else _Loopback(tcp or 0)
        self._folder = tempfile.TemporaryDirectory(prefix="edgeq-drive-")
        self._drive = board.drive(Path(self._folder.name))
        self.board: str = board.board.name
        self.port: str = self._cable.name
        """The name for `--port`, or for any program that opens serial ports."""
        self.drive: Path | None = self._drive.folder if self._drive else None
        """The folder that stands for its USB drive, for `--drive`."""
        self.faults: list[str] = []
        """The faults that stopped the firmware. The board is then silent until it is flashed."""
        self._is_closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        polled = 0.0
        while not self._is_closing.is_set():
            try:
                if data := self._cable.receive():
                    self._cable.send(self._board.exchange(data, None))
                if self._drive and time.monotonic() - polled >= _POLL_SECONDS:
                    polled = time.monotonic()
                    self._drive.poll()
            except (BoardFault, OSError) as fault:
                self.faults.append(str(fault))
                self._is_closing.wait(_POLL_SECONDS)

    def close(self) -> None:
        if not self._is_closing.is_set():
            self._is_closing.set()
            self._thread.join()
            self._cable.close()
            self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
