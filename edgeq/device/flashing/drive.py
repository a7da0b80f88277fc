"""Copies firmware to a board's USB drive: ST-LINK's, DAPLink's, or a UF2 bootloader's."""

import errno
import os
import time
from collections.abc import Callable
from pathlib import Path

from edgeq.device.drives import Drive, identify, read_note
from edgeq.errors import EdgeqError
from edgeq.hardware.board import Board

_CHUNK = 4096
_PROGRAMMING_SECONDS = 30.0
# A drive ejects itself as soon as it has the last block, which the copy may still notice.
# Windows gives EBADF for any failure to flush.
_DISCONNECTED = {errno.EIO, errno.ENODEV, errno.ENOENT, errno.ENXIO, errno.EINVAL, errno.EBADF}


def choose_drive(drives: list[Drive], board: Board) -> Drive:
    own = [drive for drive in drives if drive.suits(board)]
    if len(own) > 1:
        paths = ", ".join(str(drive.path) for drive in own)
        raise EdgeqError(f"Several boards are connected, as {paths}. Choose one with --drive.")
    if not own:
        raise EdgeqError(
            f"The drive {drives[0].path} is that of a board with the id {drives[0].board_id!r}, "
            f"and {board.name} has {' or '.join(board.drive_ids)}. Build for the right board: "
            "`edgeq boards` lists them."
        )
    if "daplink mode: bootloader" in (read_note(own[0].path, "DETAILS.TXT") or "").lower():
        raise EdgeqError(
            f"The drive {own[0].path} is in maintenance mode, which updates the board's USB chip "
            "and not its program. Plug the board in again without holding its reset button."
        )
    return own[0]


def _copy(path: Path, data: bytes, progress: Callable[[int, int], None]) -> None:
    """Writes straight to `path` and in order, as the drive reads the blocks while they come."""
    written = 0
    try:
        with path.open("wb") as file:
            while written < len(data):
                written += file.write(data[written : written + _CHUNK])
                progress(written, len(data))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in _DISCONNECTED or written < len(data):
            raise EdgeqError(
                f"Cannot copy the firmware to {path.parent}: {error.strerror}. Unplug the board, "
                "plug it in again, and repeat the command."
            ) from None


def write_to_drive(
    drive: Drive,
    name: str,
    data: bytes,
    progress: Callable[[int, int], None],
    pause: Callable[[], None],
) -> bool:
    """Returns whether the drive was seen to take the file.

    When it has, it disconnects and the file is gone. A UF2 drive stays away, and the others come
    back, with a FAIL.TXT if something went wrong. One that was there before may be an old one.
    """
    path, old_failure = drive.path / name, read_note(drive.path, "FAIL.TXT")
    _copy(path, data, progress)
    deadline = time.monotonic() + _PROGRAMMING_SECONDS
    is_taken = False
    while not is_taken and time.monotonic() < deadline:
        pause()
        is_back = name.endswith(".uf2") or identify(drive.path) is not None
        is_taken = is_back and read_note(drive.path, name) is None
    failure = read_note(drive.path, "FAIL.TXT")
    if failure is not None and (is_taken or failure != old_failure):
        raise EdgeqError(
            f"The drive {drive.path} could not write the firmware: {' '.join(failure.split())!r}. "
            "Check the board's jumpers and power, plug it in again, and repeat the command."
        )
    return is_taken
