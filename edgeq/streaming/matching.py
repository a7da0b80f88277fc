"""Compares a stream's events with the labelled truth."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from edgeq.data.label_tracks import Span


@dataclass(frozen=True)
class Event:
    seconds: float
    """The end of the window in which it was strongest, from the recording's start."""
    label: str
    score: float
    """Its smoothed probability."""
    row: int
    """The same time in rows, or in a sound's samples."""


@dataclass(frozen=True)
class EventCounts:
    """What one threshold gives."""

    threshold: float
    found: int
    misses: int
    miss_rate: float | None
    """The share of the labelled events that are missed. None if there are none."""
    false_events: int
    false_events_per_hour: float


def found_among(events: Sequence[Event], truth: Sequence[Span], reach: float) -> int:
    """The labelled spans that an event of their class finds, from their start until `reach` seconds
    after their end. An event finds one span, and a span is found once."""
    times: dict[str, list[float]] = {}
    for event in events:
        times.setdefault(event.label, []).append(event.seconds)
    found = 0
    for span in sorted(truth, key=lambda span: span.end):
        own = times.get(span.label, [])
        first = bisect.bisect_left(own, span.start)
        if first < len(own) and own[first] <= span.end + reach:
            del own[first]
            found += 1
    return found
