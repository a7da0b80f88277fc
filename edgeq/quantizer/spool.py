"""A tensor's values for all calibration samples, kept on disk so that memory stays flat."""

import math
import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.ops.grids import Floats


class Spool:
    """Gives back the batches that it was made from, any number of times."""

    def __init__(self, batches: Iterable[Floats]) -> None:
        self.low, self.high, self.samples = math.inf, -math.inf, 0
        self._batches: list[tuple[int, tuple[int, ...]]] = []
        """Where each starts, and its shape with the channels last."""
        try:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed with the spool)
            weakref.finalize(self, self._file.close)
            for batch in batches:
                self.low = float(np.minimum(self.low, batch.min()))
                self.high = float(np.maximum(self.high, batch.max()))
                self.samples += len(batch)
                self._append(np.moveaxis(batch, min(1, batch.ndim - 1), -1))
        except OSError as error:
            raise EdgeqError(
                f"Cannot keep calibration data in the temporary folder: {error.strerror or error}. "
                "Make room there, point TMPDIR elsewhere, or lower --samples."
            ) from None

    def _append(self, batch: Floats) -> None:
        """numpy.save() would not notice that a small write was cut short."""
        self._batches.append((self._file.tell(), batch.shape))
        data = np.ascontiguousarray(batch, np.float32).data.cast("B")
        while data:
            data = data[self._file.write(data) :]

    def __iter__(self) -> Iterator[Floats]:
        for start, shape in self._batches:
            self._file.seek(start)
            batch = np.fromfile(self._file, np.float32, math.prod(shape)).reshape(shape)
            yield np.moveaxis(batch, -1, min(1, batch.ndim - 1))
