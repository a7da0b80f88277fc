"""`edgeq selftest`."""

from pathlib import Path

from edgeq.files import PathLike
from edgeq.hardware.board import load_board
from edgeq.targets.doctor import DoctorResult
from edgeq.targets.selftest import check_board

__all__ = ["selftest"]


def selftest(
    *, board: PathLike, port: str | None = None, drive: PathLike | None = None
) -> DoctorResult:
    """Replaces a board's firmware with the bundled example, checks its clock and its outputs, and
    compares its cycles with the emulator's."""
    return check_board(load_board(board), port, None if drive is None else Path(drive))
