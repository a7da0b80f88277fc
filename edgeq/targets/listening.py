"""Runs recordings through a stream on any target, and finds or scores their events."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from edgeq.compiler.batches import Floats, Progress
from edgeq.compiler.clipping import warn_if_clipped
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.streams import described, hop_model, model_stream
from edgeq.data import Data, InputSpec
from edgeq.data.label_tracks import Span, read_track
from edgeq.data.recordings import Recording, open_recording
from edgeq.errors import EdgeqError, inform, some, warn
from edgeq.network import Values
from edgeq.streaming.events import EventRule, Peak, PeakFinder, Smoother
from edgeq.streaming.matching import Event
from edgeq.streaming.scores import CERTAIN
from edgeq.streaming.stream import Stream, StreamOptions
from edgeq.targets.target import OpenNetwork, Target


@dataclass(frozen=True)
class StreamInfo:
    """How a recording was streamed. Sizes count its rows, or a sound's samples."""

    seconds: float
    decisions: int
    rate: float
    hop: int
    window: int
    is_exact: bool
    """Whether each decision has exactly its window's outputs. It has unless layers are padded."""


@dataclass(frozen=True)
class Heard:
    info: StreamInfo
    events: list[tuple[Event, ...]]
    """The events under each rule."""
    outputs: dict[str, Floats]


class Listener:
    """One recording, and the model's stream for it."""

    def __init__(
        self,
        model: CompiledModel,
        data: Data,
        options: StreamOptions,
        like: "Listener | None" = None,
    ) -> None:
        """`like` is that of an earlier recording for the same model."""
        self._model = model
        self._planned: Stream = like._planned if like else model_stream(model, options)
        row = self._planned.row
        stored = row.preprocessing or model.spec.stored
        spec = InputSpec(
            row.shape, True, stored and replace(stored, is_channels_last=True, layout=None)
        )
        self.recording = recording = open_recording(data, spec, self._planned.rate is not None)
        if not (rate := self._planned.rate or recording.rate):
            warn(f"{recording.title} shows no rate, so each row counts as a second. Give --rate.")
        self.rate = rate or 1.0
        self.stream = replace(self._planned, rate=rate)
        if recording.samples:
            warn_if_clipped(row, recording.samples)
        if like is None:
            inform(f"{recording.description}\n{described(self.stream)}")

    def open(self, target: Target, port: str | None) -> AbstractContextManager[OpenNetwork]:
        return target.open(
            self.stream.hops.network, hop_model(self._model, self.stream).planning, port
        )

    def _decisions(self, opened: OpenNetwork, progress: Progress | None) -> Iterator[list[Values]]:
        """Batches of each output's elements, as (decision, element)."""
        stream, recording, hops = self.stream, self.recording, self.stream.hops

        def integers() -> Iterator[Values]:
            for block in recording.blocks():
                if not stream.row.can_encode(block):
                    raise EdgeqError(
                        f"{recording.title} holds floats that no raw value gives, and this model's "
                        "stream takes raw data. Give the raw data."
                    )
                self._rows += len(block)
                yield stream.row.encode(block) if len(block) else block

        self._rows = runs = 0
        for batch in stream.inputs(integers()):
            outputs = np.stack([*map(opened.run, batch)])[max(hops.warm_up - runs, 0) :]
            runs += len(batch)
            if progress:
                progress(min(runs * hops.hop, recording.rows), recording.rows)
            if len(outputs):
                yield hops.network.split_outputs(outputs)
        if runs <= hops.warm_up:
            raise EdgeqError(
                f"{recording.title} has {self._rows:,} rows or samples, and the first decision "
                f"needs {hops.first_rows:,}. Give a longer one, or run a clip without --stream."
            )

    def listen(
        self,
        opened: OpenNetwork,
        rules: Sequence[EventRule],
        keeps_outputs: bool,
        progress: Progress | None,
    ) -> Heard:
        """The `rules` differ only in their thresholds. Memory grows with the events alone, unless
        it `keeps_outputs`."""
        stream, finders, count = self.stream, [*map(PeakFinder, rules)], 0
        smoother = Smoother(rules[0]) if rules else None
        kept = {x.name: [np.empty((0, *x.shape), np.float32)] for x in stream.lowered.outputs}
        for outputs in self._decisions(opened, progress):
            count += len(outputs[0])
            if smoother and stream.scoring:
                for level in smoother.levels(stream.scoring.scores(outputs)):
                    for finder in finders:
                        finder.add(level)
            for coding in stream.lowered.outputs if keeps_outputs else ():
                kept[coding.name].append(coding.decode(outputs))
        hops = stream.hops
        return Heard(
            StreamInfo(
                self._rows / self.rate, count, self.rate, hops.hop, hops.window, hops.is_exact
            ),
            [tuple(map(self._event, finder.peaks)) for finder in finders],
            {name: np.concatenate(parts) for name, parts in kept.items()},
        )

    def _event(self, peak: Peak) -> Event:
        row = self.stream.row_of(peak)
        return Event(row / self.rate, self.stream.labels[peak.label], peak.score / CERTAIN, row)

    def truth(self, rule: EventRule) -> list[Span]:
        """The labelled spans that should give an event."""
        labels, recording = self.stream.labels, self.recording
        if recording.track:
            spans = self._named(read_track(recording.track), recording)
        elif recording.samples and recording.samples.has_labels:
            numbers = recording.samples.labels(len(labels), self._model.classes)
            starts = np.flatnonzero(np.diff(numbers, prepend=-1))
            ends = np.append(starts[1:], len(numbers))
            spans = [
                Span(a / self.rate, b / self.rate, labels[numbers[a]])
                for a, b in zip(starts, ends, strict=True)
            ]
        else:
            raise EdgeqError(
                f"{recording.title} has no labels. Put a .txt or .csv file of its name beside it, "
                "or give one with --labels: a start, an end and a class in each line, as Audacity "
                "exports a label track. An empty file says that nothing happens."
            )
        return [span for span in spans if not rule.is_background[labels.index(span.label)]]

    def _named(self, spans: list[Span], recording: Recording) -> list[Span]:
        """The spans of the model's classes, in its spelling."""
        known = {x.casefold(): x for x in self.stream.labels} | {x: x for x in self.stream.labels}
        if late := [x for x in spans if x.start > recording.rows / self.rate]:
            raise EdgeqError(
                f"The label file {recording.track} has a label at {late[0].start:g} s, after the "
                "recording's end. Give its times in seconds, and check that it is this recording's."
            )
        named = [
            replace(x, label=known.get(x.label) or known.get(x.label.casefold(), "")) for x in spans
        ]
        if others := sorted({x.label for x, y in zip(spans, named, strict=True) if not y.label}):
            warn(
                f"The label file {recording.track} has {some(others, 5)}, and the model's classes "
                f"are {some(self.stream.labels)}. Those labels count as background."
            )
        return [span for span in named if span.label]
