"""A tensor's values for many calibration samples, kept on disk so that memory stays flat."""

import math
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.ops.grids import Floats

ELEMENT_BYTES = 4


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EdgeqError(
            f"Cannot keep calibration data in the temporary folder: {error.strerror or error}. "
            "Make room there, point TMPDIR elsewhere, or lower --samples."
        ) from None


class Spool:
    """Gives back the batches that it was given, any number of times."""

    def __init__(self, batches: Iterable[Floats] = ()) -> None:
        self.low, self.high, self.samples = math.inf, -math.inf, 0
        self._batches: list[tuple[int, tuple[int, ...]]] = []
        """Where each batch starts, and its shape with the channels last."""
        self._end = 0
        with _naming_the_folder():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.close)
        for batch in batches:
            self.append(batch)

    def append(self, batch: Floats) -> None:
        self.low = float(np.minimum(self.low, batch.min()))
        self.high = float(np.maximum(self.high, batch.max()))
        self.samples += len(batch)
        stored = np.ascontiguousarray(np.moveaxis(batch, min(1, batch.ndim - 1), -1), np.float32)
        self._batches.append((self._end, stored.shape))
        data = stored.data.cast("B")
        with _naming_the_folder():
            self._file.seek(self._end)
            while data:  # numpy.save() would not notice that a small write was cut short
                data = data[self._file.write(data) :]
        self._end += stored.nbytes

    def __iter__(self) -> Iterator[Floats]:
        for start, shape in self._batches:
            self._file.seek(start)
            batch = np.fromfile(self._file, np.float32, math.prod(shape)).reshape(shape)
            yield np.moveaxis(batch, -1, min(1, batch.ndim - 1))

    def first(self, count: int) -> Iterator[Floats]:
        """The batches of the first `count` samples."""
        for batch in self:
            if count <= 0:
                return
            yield batch[:count]
            count -= len(batch)
