"""`edgeq boards` and `edgeq doctor`."""

from dataclasses import dataclass

from edgeq.hardware.board import all_board_names, load_any_board
from edgeq.targets.choice import any_target_of
from edgeq.targets.doctor import DoctorResult, check_setup
from edgeq.targets.results import BoardInfo

__all__ = ["BoardsResult", "DoctorResult", "boards", "doctor"]


@dataclass(frozen=True)
class BoardsResult:
    boards: tuple[BoardInfo, ...]


def boards() -> BoardsResult:
    """The boards that come with edgeq."""
    return BoardsResult(
        tuple(any_target_of(load_any_board(x)).summary() for x in all_board_names())
    )


def doctor() -> DoctorResult:
    """Checks the toolchain, the host runtime and the emulator, and lists ports and drives.

    It opens no port, so it disturbs no board.
    """
    return check_setup()
