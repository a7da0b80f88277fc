"""Scores a stream's events on labelled recordings, at many thresholds in one pass."""

from contextlib import ExitStack
from dataclasses import dataclass

from edgeq.compiler.batches import Progress
from edgeq.compiler.model import CompiledModel
from edgeq.data import Data
from edgeq.data.recordings import recordings_in
from edgeq.streaming.matching import EventCounts, found_among
from edgeq.streaming.stream import THRESHOLD, StreamOptions
from edgeq.targets.listening import Listener
from edgeq.targets.target import Target

_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class EventScores:
    labels: tuple[str, ...]
    seconds: float
    chosen: EventCounts
    curve: tuple[EventCounts, ...]


def score_events(
    target: Target,
    model: CompiledModel,
    data: Data,
    options: StreamOptions,
    threshold: float | None,
    port: str | None,
    progress: Progress | None,
) -> EventScores:
    """An event is right if its window overlaps a labelled span of its class that no other found."""
    chosen = THRESHOLD if threshold is None else threshold
    thresholds = sorted({*_THRESHOLDS, chosen})
    found, given = [0] * len(thresholds), [0] * len(thresholds)
    seconds, labelled, first, opened = 0.0, 0, None, None
    with ExitStack() as stack:
        for recording in recordings_in(data):
            listener = Listener(model, recording, options, first)
            first, stream = first or listener, listener.stream
            rules = [stream.rule(options, x) for x in thresholds]
            truth = listener.truth(rules[0])
            if opened is None or stream.has_own_state:
                stack.close()
                opened = stack.enter_context(listener.open(target, port))
            heard = listener.listen(opened, rules, False, progress)
            reach = stream.reach(rules[0]) / listener.rate
            for i, events in enumerate(heard.events):
                found[i] += found_among(events, truth, reach)
                given[i] += len(events)
            seconds, labelled = seconds + heard.info.seconds, labelled + len(truth)
    curve = tuple(
        EventCounts(
            least,
            right,
            labelled - right,
            1 - right / labelled if labelled else None,
            count - right,
            (count - right) * 3600 / seconds,
        )
        for least, right, count in zip(thresholds, found, given, strict=True)
    )
    return EventScores(stream.labels, seconds, curve[thresholds.index(chosen)], curve)
