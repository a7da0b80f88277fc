"""Finds a target by its name. This is the one place that asks what kind a board is.

A board's module is imported when it is wanted, so that running on the host stays quick to start.
"""

from typing import TYPE_CHECKING, Any

from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.hardware.board import (
    AnyBoard,
    all_board_names,
    is_board_file,
    load_any_board,
    unknown_name,
)
from edgeq.hardware.cores import CORES
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.hardware.mcu_board import PortableBoard
from edgeq.targets.local import HOST, REFERENCE, HostTarget, ReferenceTarget
from edgeq.targets.target import Target

if TYPE_CHECKING:
    from edgeq.targets.board import BoardTarget, SerialTarget


def any_target_of(board: AnyBoard) -> "SerialTarget[Any]":
    if isinstance(board, PortableBoard):
        from edgeq.targets.portable import PortableTarget

        return PortableTarget(board)
    return target_of(board)


def target_of(board: AnyBoard) -> "BoardTarget[Any]":
    """The target of a board that can hold a build."""
    if isinstance(board, PortableBoard):
        raise EdgeqError(f"There are no builds for {board.name}. {board.export_advice}")
    if isinstance(board, FpgaBoard):
        from edgeq.targets.fpga import FpgaTarget

        return FpgaTarget(board)
    from edgeq.targets.mcu import McuTarget

    return McuTarget(board)


def load_target(name: PathLike, what: str = "board") -> Target:
    """The host, the reference, one of edgeq's boards, or the board in a user's file.

    `what` is "target" where the user's option is --on, and so also suggests the first two. It
    then takes a core's name too, for any board with an export that was planned for that core.
    """
    if name == HOST:
        return HostTarget()
    if name == REFERENCE:
        return ReferenceTarget()
    if what != "board" and name in CORES:
        return any_target_of(PortableBoard.any_with(str(name)))
    if what != "board" and name not in all_board_names() and not is_board_file(name):
        raise unknown_name(what, str(name), [HOST, REFERENCE, *all_board_names()])
    return any_target_of(load_any_board(name))
