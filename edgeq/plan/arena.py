"""Overlaps buffers in one arena, wherever their lifetimes allow."""

from collections.abc import Sequence
from dataclasses import dataclass

_TRIALS = 32


@dataclass(frozen=True)
class Buffer:
    size: int
    first: int
    last: int
    """The buffer is live from step `first` to step `last`, both included."""


def live_bytes(buffers: Sequence[Buffer], steps: int) -> list[int]:
    totals = [0] * steps
    for buffer in buffers:
        for step in range(buffer.first, buffer.last + 1):
            totals[step] += buffer.size
    return totals


def _first_fit(buffers: Sequence[Buffer], order: Sequence[int]) -> list[int]:
    offsets = [0] * len(buffers)
    taken: dict[int, list[tuple[int, int]]] = {}
    for index in order:
        buffer = buffers[index]
        steps = range(buffer.first, buffer.last + 1)
        offset = 0
        for start, end in sorted({span for step in steps for span in taken.get(step, [])}):
            if offset + buffer.size <= start:
                break
            offset = max(offset, end)
        offsets[index] = offset
        for step in steps:
            taken.setdefault(step, []).append((offset, offset + buffer.size))
    return offsets


def _both_ends(buffers: Sequence[Buffer], size: int) -> list[int] | None:
    """Fills an arena of `size` from whichever end is free, which is perfect for a chain."""
    offsets = [0] * len(buffers)
    live: list[int] = []
    for index in sorted(range(len(buffers)), key=lambda i: (buffers[i].first, -buffers[i].last)):
        buffer = buffers[index]
        live = [other for other in live if buffers[other].last >= buffer.first]
        spans = [(offsets[other], offsets[other] + buffers[other].size) for other in live]
        for offset in [0, size - buffer.size, *sorted(end for _, end in spans)]:
            end = offset + buffer.size
            if end <= size and all(end <= low or high <= offset for low, high in spans):
                offsets[index] = offset
                break
        else:
            return None
        live.append(index)
    return offsets


def _end(buffers: Sequence[Buffer], offsets: Sequence[int]) -> int:
    return max(start + buffer.size for start, buffer in zip(offsets, buffers, strict=True))


def _by_trial(buffers: Sequence[Buffer], least: int) -> list[int]:
    """Places the largest first. While gaps remain, the buffer that ends highest goes first."""
    order = sorted(range(len(buffers)), key=lambda i: -buffers[i].size)
    tries = []
    for _ in range(_TRIALS):
        tries.append(offsets := _first_fit(buffers, order))
        highest = max(order, key=lambda i: offsets[i] + buffers[i].size)
        if offsets[highest] + buffers[highest].size == least:
            break
        order.remove(highest)
        order.insert(0, highest)
    return min(tries, key=lambda offsets: _end(buffers, offsets))


def place(buffers: Sequence[Buffer]) -> tuple[list[int], int]:
    """An offset for each buffer, and the arena's size."""
    least = max(live_bytes(buffers, max(buffer.last for buffer in buffers) + 1))
    offsets = _both_ends(buffers, least) or _by_trial(buffers, least)
    return offsets, _end(buffers, offsets)
