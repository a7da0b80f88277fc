"""Shares a batch among threads, in slices so short that progress and Ctrl-C stay prompt."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from edgeq.errors import EdgeqError

_SLICE_SECONDS = 0.02
_WORTH_A_THREAD_SECONDS = 0.001


class Slicer:
    """Slices one kind of work. It remembers how long a sample takes, and at first assumes long."""

    def __init__(self) -> None:
        self._sample_seconds = _SLICE_SECONDS

    def run(
        self, count: int, threads: int, work: Callable[[slice], None], report: Callable[[int], None]
    ) -> None:
        """Calls `work` on slices that cover `count` samples, in order if there is one thread.

        `report` is told how many are done, on the calling thread, which takes slices too.
        """
        worthwhile = math.ceil(count * self._sample_seconds / _WORTH_A_THREAD_SECONDS)
        threads = min(threads, count, worthwhile)
        queue = _Queue(count, threads)
        if threads == 1:
            self._serve(queue, work, report)
            return
        with ThreadPoolExecutor(threads - 1, "edgeq") as pool:
            try:
                try:
                    helpers = [pool.submit(self._serve, queue, work) for _ in range(threads - 1)]
                except RuntimeError as error:
                    raise EdgeqError(
                        f"Cannot start {threads} threads ({error}). Set EDGEQ_THREADS to fewer."
                    ) from None
                self._serve(queue, work, report)
            finally:
                queue.close()
        for helper in helpers:
            helper.result()
        report(count)

    def _serve(
        self,
        queue: "_Queue",
        work: Callable[[slice], None],
        report: Callable[[int], None] | None = None,
    ) -> None:
        try:
            while taken := queue.take(math.ceil(_SLICE_SECONDS / self._sample_seconds)):
                start = time.perf_counter()
                work(slice(taken.start, taken.stop))
                self._sample_seconds = max((time.perf_counter() - start) / len(taken), 1e-9)
                done = queue.finish(taken)
                if report:
                    report(done)
        finally:
            queue.close()


class _Queue:
    def __init__(self, count: int, threads: int) -> None:
        self._left, self._done, self._lock = range(count), 0, threading.Lock()
        self._fair_share = math.ceil(count / threads)

    def take(self, most: int) -> range:
        size = min(most, self._fair_share)
        with self._lock:
            taken, self._left = self._left[:size], self._left[size:]
        return taken

    def finish(self, taken: range) -> int:
        with self._lock:
            self._done += len(taken)
            return self._done

    def close(self) -> None:
        with self._lock:
            self._left = range(0)
