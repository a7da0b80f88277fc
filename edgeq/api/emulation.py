"""`edgeq emulate`."""

from pathlib import Path

from edgeq.device.emulator.server import Emulation
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.emulator.virtual_fpga import VirtualFpga
from edgeq.errors import EdgeqError
from edgeq.files import DEFAULT_FOLDER, PathLike
from edgeq.hardware.board import load_any_board
from edgeq.hardware.fpga_board import FpgaBoard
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
        target, flash = build.board, build.flash
    elif folder is None:
        target, flash = load_any_board(board), b""
        bootloader |= "rom" in target.methods
    else:
        raise EdgeqError("A build already has its board. Give a folder or --board, not both.")
    if isinstance(target, FpgaBoard):
        if bootloader:
            raise EdgeqError(f"{target.name} has no serial bootloader. Leave out --bootloader.")
        return Emulation(VirtualFpga(target, flash), tcp)
    virtual = VirtualBoard(target, flash, timed=True)
    if bootloader:
        virtual.start_bootloader()
    else:
        virtual.reset()
    return Emulation(virtual, tcp)
