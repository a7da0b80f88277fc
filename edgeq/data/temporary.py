"""Samples in a temporary file, so that memory does not grow with their number."""

import math
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.source import Indices
from edgeq.errors import EdgeqError

_MOST_IN_MEMORY = 2**22


def temporary_file() -> IO[bytes]:
    """A file without a name, which stays in memory while it is small."""
    return tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY)


def write_at(file: IO[bytes], place: int, data: bytes, title: str) -> None:
    try:
        file.seek(place)
        file.write(data)
        file.flush()
    except OSError as error:
        raise EdgeqError(
            f"{title} cannot be unpacked into the temporary folder: {error.strerror}. Make room "
            "there, or name another folder in TMPDIR."
        ) from None


def read_rows(
    file: IO[bytes], start: int, shape: tuple[int, ...], dtype: np.dtype[Any], indices: Indices
) -> NDArray[Any]:
    """Rows of the array that lies in `file` from the byte `start`. Neighbours take one read."""
    size, data = math.prod(shape[1:]) * dtype.itemsize, bytearray()
    firsts = np.flatnonzero(np.diff(indices, prepend=-2) != 1)
    counts = np.diff(firsts, append=len(indices))
    for row, count in zip(indices[firsts].tolist(), counts.tolist(), strict=True):
        file.seek(start + row * size)
        data += file.read(count * size)
    return np.frombuffer(data, dtype).reshape(len(indices), *shape[1:])


class SampleCache:
    """Fetches each sample from `take` once, when it is first wanted."""

    def __init__(self, take: Callable[[Indices], NDArray[Any]], count: int, title: str) -> None:
        self._take, self._title = take, title
        self._slots, self._used = np.full(count, -1), 0
        self._none: NDArray[Any] = np.empty(0)
        """An array of no samples, which has their shape and type."""
        self._file, self._turn = temporary_file(), threading.Lock()
        weakref.finalize(self, self._file.close)

    def __call__(self, indices: Indices) -> NDArray[Any]:
        with self._turn:
            if len(new := np.unique(indices[self._slots[indices] < 0])):
                samples = self._take(new)
                write_at(self._file, self._used * samples[0].nbytes, samples.tobytes(), self._title)
                self._slots[new] = self._used + np.arange(len(new))
                self._used, self._none = self._used + len(new), samples[:0].copy()
            none = self._none
            return read_rows(self._file, 0, none.shape, none.dtype, self._slots[indices])
