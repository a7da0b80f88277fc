"""edgeq's own folder: what takes long to compile or synthesise, and the locks of output folders."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from edgeq.errors import EdgeqError
from edgeq.files import write_files


def cache_folder() -> Path:
    chosen = os.environ.get("EDGEQ_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("edgeq", appauthor=False)


def cache_path(kind: str, files: Mapping[str, bytes], settings: object) -> Path:
    """Where the cache keeps what is made from `files` with `settings`."""
    digest = hashlib.sha256(repr((sorted(files.items()), settings)).encode())
    return cache_folder() / f"{kind}-{digest.hexdigest()[:16]}"


def _digest_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def keep(contents: Mapping[Path, bytes], *, executable: bool = False) -> None:
    """Stores each entry with its digest, by which `is_kept` knows that it is still whole."""
    digests = {_digest_path(path): _digest(data) for path, data in contents.items()}
    try:
        write_files({**contents, **digests}, programs=contents if executable else ())
    except EdgeqError as error:
        raise EdgeqError(f"{error} EDGEQ_CACHE names another folder for the cache.") from None


def is_kept(path: Path) -> bool:
    """Whether the entry is exactly what `keep` stored. Any other has to be made again."""
    try:
        return _digest_path(path).read_bytes() == _digest(path.read_bytes())
    except OSError:
        return False


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Commands take turns in `folder`. The lock's file lies in the cache, not among the user's."""
    import filelock

    name = _digest(os.fsencode(os.path.normcase(os.path.realpath(folder))))[:16].decode()
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # a read-only cache must not stop the work
            held.enter_context(filelock.FileLock(cache_folder() / "locks" / name))
        yield
