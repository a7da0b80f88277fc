"""A model as a stream: its hops, its rows and its events, under the options that the user chose."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from edgeq.errors import EdgeqError, some
from edgeq.lower import InputCoding, Lowered
from edgeq.network import Network, Spectrogram, Values
from edgeq.streaming.events import EventRule, Peak
from edgeq.streaming.hops import Hops, hops_of, strides_of, work_per_row
from edgeq.streaming.scores import CERTAIN, Scoring, scoring_of
from edgeq.streaming.signal import row_coding, rows_of, span_coding, with_rows_first
from edgeq.tasks import Task
from edgeq.tasks.background import is_background
from edgeq.tasks.facts import ModelFacts

THRESHOLD = 0.65
_SMOOTHING, _QUIET = 0.3, 0.5
"""The defaults, as shares of the model's window."""
_SMOOTHING_HOPS, _QUIET_HOPS = 5, 32
"""The defaults of a model with state of its own, which has no window."""
_LONGEST_SOUND_HOP = 0.1
_MOST_SMOOTHING, _MOST_QUIET = 1024, 2**24
_RUNS_AT_ONCE = 256


class StreamOptions(TypedDict, total=False):
    """The keyword arguments that say how a model streams."""

    hop: int | None
    """The rows, or a sound's samples, from one decision to the next."""
    rate: float | None
    """The rows in a second. Left out, the model's rate of sound, or that of a log's times."""
    smoothing: float | None
    """The seconds over which scores are averaged."""
    quiet: float | None
    """The seconds after an event in which no other starts."""
    background: Sequence[str] | None
    """The classes that give no event. Left out, those with names such as _silence_."""


@dataclass(frozen=True)
class Stream:
    hops: Hops
    lowered: Lowered
    """The model that runs at each hop."""
    row: InputCoding
    rate: float | None
    has_own_state: bool
    """Whether the model's file has the state. Any other stream forgets all while it warms up."""
    scoring: Scoring | None
    """None for a model that gives no events."""
    labels: tuple[str, ...]

    @property
    def silence(self) -> Values:
        """The integers of a row of real zeros."""
        zeros = np.zeros((1, *self.row.shape), np.float32)
        return self.row.encode(zeros).astype(self.hops.network.input_dtype).ravel()

    def inputs(self, blocks: Iterable[Values]) -> Iterator[Values]:
        """Batches of the runs' inputs, for a signal that comes as blocks of integer rows."""
        hops, shape = self.hops, self.hops.network.input.shape
        waiting = np.tile(self.silence, (hops.lead, 1))
        for block in blocks:
            waiting = np.concatenate(
                [waiting, block.reshape(len(block), waiting.shape[1])],
                dtype=waiting.dtype,
                casting="unsafe",
            )
            while count := min(max((len(waiting) - hops.span) // hops.hop + 1, 0), _RUNS_AT_ONCE):
                spans = [waiting[n * hops.hop :][: hops.span] for n in range(count)]
                yield np.reshape(spans, (count, *shape))
                waiting = waiting[count * hops.hop :]

    def row_of(self, peak: Peak) -> int:
        """The rows up to the end of the window in which an event was strongest."""
        return self.hops.window + peak.half_hops * self.hops.hop // 2

    def reach(self, rule: EventRule) -> int:
        """How many rows after a labelled span's end an event still counts for that span."""
        own = (rule.smoothing + rule.quiet) * self.hops.hop
        return own if self.has_own_state else self.hops.window

    def rule(self, options: StreamOptions, threshold: float | None) -> EventRule:
        if self.scoring is None:
            raise EdgeqError(
                "Events need a classifier, or a model whose output is one probability. For any "
                "other, `run --stream` with no --threshold gives each hop's outputs."
            )
        threshold = THRESHOLD if threshold is None else threshold
        if not 0 < threshold <= 1:
            raise EdgeqError(
                f"The threshold is {threshold:g}. Give a probability above 0, up to 1."
            )
        window = self.hops.window / self.hops.hop
        smoothing = _SMOOTHING_HOPS if self.has_own_state else round(_SMOOTHING * window)
        quiet = _QUIET_HOPS if self.has_own_state else round(_QUIET * window)
        smoothing = self._decisions(
            "smoothing", options.get("smoothing"), smoothing, _MOST_SMOOTHING
        )
        return EventRule(
            math.ceil(threshold * CERTAIN),
            max(smoothing, 1),
            self._decisions("quiet", options.get("quiet"), quiet, _MOST_QUIET),
            self._background(options.get("background")),
        )

    def _decisions(self, name: str, seconds: float | None, default: int, most: int) -> int:
        if seconds is None:
            return min(default, most)
        if self.rate is None and seconds:
            raise EdgeqError(f"--{name} is in seconds. Give the rows in a second with --rate.")
        each = self.hops.hop / (self.rate or 1)
        if not 0 <= seconds <= most * each:
            raise EdgeqError(f"--{name} is {seconds:g}. Give 0 to {most * each:g} seconds.")
        return round(seconds / each)

    def _background(self, names: Sequence[str] | None) -> tuple[bool, ...]:
        if names is None:
            return tuple(map(is_background, self.labels))
        given = set(filter(None, [names] if isinstance(names, str) else map(str, names)))
        if unknown := given.difference(self.labels):
            raise EdgeqError(
                f"The model has no class {some(sorted(unknown))}. Give --background some of "
                f"{some(self.labels)}."
            )
        return tuple(label in given for label in self.labels)


def check_option_names(options: StreamOptions) -> None:
    if unknown := options.keys() - StreamOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def stream_of(lowered: Lowered, task: Task, facts: ModelFacts, options: StreamOptions) -> Stream:
    check_option_names(options)
    title, rows, stored = facts.title, rows_of(lowered), facts.input.stored
    network = with_rows_first(lowered.network, rows)
    sound_rate = stored.sample_rate if stored else None
    if any(isinstance(x, Spectrogram) and x.normalize != "none" for x in network.layers):
        raise EdgeqError(
            f"The front end of {title} scales each clip by its peak, which a stream cannot know. "
            "Run it on clips, or use a model that was trained without that, as by `edgeq train`."
        )
    if network.has_state:
        if options.get("hop") not in (None, len(rows)):
            raise EdgeqError(f"The model {title} has its own hop of {len(rows)}. Leave out --hop.")
        hops = Hops(network, len(rows), len(rows), len(rows))
    else:
        hops = hops_of(network, _hop(network, len(rows), options.get("hop"), sound_rate, title))
    row, scoring = row_coding(lowered.input, rows, title), scoring_of(lowered, task, facts)
    count, names = scoring.count if scoring else 0, task.classes or facts.classes or ()
    if len(names) != count:  # one probability is of what the model is named after
        names = (Path(title).stem,) if count == 1 else tuple(map(str, range(count)))
    return Stream(
        hops,
        replace(lowered, network=hops.network, input=span_coding(row, hops.network), unscaled=None),
        row,
        checked_rate(options.get("rate"), sound_rate),
        network.has_state,
        scoring,
        names,
    )


def checked_rate(given: float | None, known: float | None) -> float | None:
    if given is not None and not 0 < given < math.inf:
        raise EdgeqError(f"The rate is {given:g}. Give the rows in a second, above zero.")
    if known and given not in (None, known):
        raise EdgeqError(f"The model takes sound at {known:,} Hz. Leave out --rate.")
    return known or given


def _hop(network: Network, rows: int, given: int | None, sound_rate: int | None, title: str) -> int:
    """The default is the shortest hop at which every layer streams. For sound it is the cheapest
    of up to 0.1 s, and where no convolution streams, a quarter of the window."""
    if rows == 1:
        raise EdgeqError(
            f"The model {title} takes one row, and no window of time, so it has nothing to stream. "
            "Leave out --stream; for a flat window of a log, give --window-step."
        )
    if given is not None:
        if not isinstance(given, int | np.integer) or not 1 <= given <= rows:
            raise EdgeqError(f"The hop is {given!r}. Give 1 to {rows:,}, the model's window.")
        return int(given)
    strides = strides_of(network)
    if sound_rate:
        most = min(int(_LONGEST_SOUND_HOP * sound_rate), rows)
        first = next((x.window.stride_x for x in network.layers if isinstance(x, Spectrogram)), 1)
        hops = {max(most // stride, 1) * stride for stride in strides if first <= stride <= most}
        return min(hops or {first}, key=lambda hop: (round(work_per_row(network, hop), 6), -hop))
    hop = min(math.lcm(*strides), rows)
    slides = work_per_row(network, hop) * hop < 0.99 * work_per_row(network, rows) * rows
    return hop if slides else hop * max(rows // 4 // hop, 1)
