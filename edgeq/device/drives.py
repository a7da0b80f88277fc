"""Finds the USB drives through which boards take their firmware."""

import errno
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from edgeq.hardware.board import Board

# A UF2 bootloader names its board. DAPLink and ST-LINK give an id that starts with the board's.
_IDENTITY = {
    "INFO_UF2.TXT": r"Board-ID:\s*(\S+)",
    "DETAILS.TXT": r"Unique ID:\s*(\w{4})",
    "MBED.HTM": r"code=(\w{4})",
}
_FILE_SYSTEMS = "vfat", "msdos", "lifs", "fat", "fat32", "drvfs", "9p"
"""FAT as Linux, macOS and Windows name it, and then a Windows drive in WSL 1 and WSL 2."""


@dataclass(frozen=True)
class Drive:
    path: Path
    board_id: str

    def suits(self, board: Board) -> bool:
        return self.board_id in board.drive_ids


def _read_note(folder: Path, name: str) -> str | None:
    """Reads a small file under its name in either case, as a mount may show either."""
    for spelling in name, name.lower():
        with suppress(FileNotFoundError), (folder / spelling).open("rb") as file:
            return file.read(4096).decode(errors="replace")
    return None


def read_note(folder: Path, name: str) -> str | None:
    """The text of one of a drive's small files, or None if it cannot be read."""
    with suppress(OSError):
        return _read_note(folder, name)
    return None


def identify(folder: Path) -> Drive | None:
    for name, pattern in _IDENTITY.items():
        if match := re.search(pattern, read_note(folder, name) or ""):
            return Drive(folder, match[1])
    return None


def refusal_advice(folders: Iterable[Path]) -> str | None:
    """What to do if macOS's privacy settings hide one of `folders`, which gives EPERM."""
    for folder in folders:
        try:
            _read_note(folder, next(iter(_IDENTITY)))
        except OSError as error:
            if error.errno == errno.EPERM:
                return (
                    f"The system does not permit reading the drive {folder}. On macOS, give your "
                    "terminal access to removable volumes, in System Settings under Privacy & "
                    "Security, Files and Folders."
                )
    return None


def mount_points() -> list[Path]:
    """The mounted FAT drives."""
    # Listing all mounts finds WSL's too, but on Windows it waits for each network drive's server.
    mounts = psutil.disk_partitions(all=sys.platform != "win32")
    return [Path(mount.mountpoint) for mount in mounts if mount.fstype.lower() in _FILE_SYSTEMS]


def board_drives() -> list[Drive]:
    return [drive for drive in map(identify, mount_points()) if drive]
