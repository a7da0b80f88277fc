"""`edgeq emulate`."""

from pathlib import Path

from edgeq.device.emulator.server import Emulation
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.targets import load_target, target_of
from edgeq.targets.build_folder import read_build

__all__ = ["Emulation", "emulate"]


def emulate(
    folder: PathLike | None = None,
    *,
    board: PathLike | None = None,
    bootloader: bool = False,
    tcp: int | None = None,
) -> Emulation:
    """Serves a virtual board that holds the build in `folder`, or a blank `board`.

    It is on a pseudo-terminal, or on the loopback port `tcp` (0 for any). An STM32 starts in its
    ROM bootloader if `bootloader` is set, or if it is blank. A blank FPGA has the engine, but no
    model.
    """
    if board is None:
        build = read_build(Path(DEFAULT_FOLDER if folder is None else folder))
        return target_of(build.board).emulate(build, bootloader, tcp)
    if folder is not None:
        raise EdgeqError("A build already has its board. Give a folder or --board, not both.")
    return load_target(board).emulate(None, bootloader, tcp)
