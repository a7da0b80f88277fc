"""Reading users' files with clear errors, and writing so that nothing is ever lost."""

import errno
import hashlib
import itertools
import os
import secrets
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from edgeq.errors import EdgeqError
from edgeq.interrupts import uninterrupted

PathLike = str | os.PathLike[str]

DEFAULT_FOLDER = Path("edgeq-out")
"""Where a build goes, and is looked for."""
DEFAULT_TUNING = Path("edgeq-tuning.json")


def read_file(path: Path, what: str, most: int = -1) -> bytes:
    """The contents of `path`, or their first `most` bytes. `what` is its role in messages."""
    try:
        if path.is_dir():
            raise EdgeqError(f"The {what} {path} is a folder. Give the path of a file.")
        with path.open("rb") as file:
            return file.read(most)
    except FileNotFoundError:
        raise EdgeqError(f"The {what} {path} does not exist. Check the path.") from None
    except OSError as error:
        raise EdgeqError(
            f"Cannot read the {what} {path}: {error.strerror}. Check its path and permissions."
        ) from None


def read_if_there(path: Path) -> bytes:
    """The contents of a plain file, or nothing where there is none that can be read."""
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""


def digest_of(data: bytes) -> str:
    """What a record keeps of a file that edgeq wrote. A change of line endings is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def digest_at(path: Path) -> str | None:
    """None where there is nothing, and empty for a link or a folder, which edgeq never makes."""
    if not os.path.lexists(path):
        return None
    return "" if path.is_symlink() or not path.is_file() else digest_of(read_file(path, "file"))


def source_digests(paths: Iterable[Path]) -> dict[Path, str]:
    """The digest of each of these inputs that is a plain file, by its absolute path."""
    contents = ((Path(os.path.abspath(path)), read_if_there(path)) for path in paths)  # noqa: PTH100
    return {path: digest_of(data) for path, data in contents if data}


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    for path, source in itertools.product(outputs, inputs):
        with suppress(OSError):  # a file that cannot be reached is no other file
            if path.samefile(source):
                raise EdgeqError(f"Writing {path} would overwrite an input. Choose another output.")


def check_replaceable(path: Path, inputs: Iterable[Path], is_ours: Callable[[Path], bool]) -> None:
    """Refuses an output that is an input, or any other file that edgeq did not write.

    `is_ours` tells that from the contents of a file. An empty file has nothing to lose.
    """
    refuse_overwriting([path], inputs)
    if not os.path.lexists(path) or os.path.isdir(path):  # noqa: PTH112
        return
    with suppress(OSError):  # a file that cannot be read is not known to be ours
        if path.is_file() and (not path.stat().st_size or is_ours(path)):
            return
    raise EdgeqError(
        f"{path} exists, and edgeq did not write it, so it stays as it is. Choose another output, "
        "or move that file."
    )


def write_files(
    contents: Mapping[Path, bytes], obsolete: Iterable[Path] = (), programs: Collection[Path] = ()
) -> None:
    """Writes `contents` and removes `obsolete` all at once, which Ctrl-C waits for.

    Every file is written beside its place first, so a full disk leaves all the old ones whole.
    Those in `programs` are made executable.
    """
    drafts = {path: path.parent / f".{path.name}.{secrets.token_hex(4)}.tmp" for path in contents}
    path = Path()
    try:
        for path, draft in drafts.items():
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, "it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
            if path in programs:
                draft.chmod(0o755)
        with uninterrupted():
            for path, draft in drafts.items():
                draft.replace(path)
            for old in obsolete:
                _remove(old)
    except OSError as error:
        is_held = isinstance(error, PermissionError) and sys.platform == "win32"
        advice = "close the program that has it open" if is_held else "make room there"
        raise EdgeqError(
            f"Cannot write {path}: {error.strerror}. Choose another place, or {advice}."
        ) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _remove(path: Path) -> None:
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
    except OSError as error:
        raise EdgeqError(
            f"Cannot remove {path}, which is out of date now: {error.strerror}. Delete it yourself."
        ) from None
