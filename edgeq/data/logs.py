"""Sensor logs: telling one from a table, and cutting it into windows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.labels import Labels
from edgeq.data.source import Indices, InputSpec, Kind, Source, Windows
from edgeq.errors import EdgeqError

_SHORTEST_WINDOW, _USUAL_WINDOW, _LONGEST_CLIP = 8, 128, 512


@dataclass(frozen=True)
class Runs:
    """The stretches of rows in which the label, the groups and the file stay the same."""

    starts: Indices
    lengths: Indices
    labels: NDArray[Any] | None
    """The label of each run."""
    is_by_file: bool
    """Whether each run is one of several files."""

    @classmethod
    def of(cls, keys: list[NDArray[Any]], labels: Labels | None, is_by_file: bool) -> "Runs":
        changes = np.any([key[1:] != key[:-1] for key in keys], axis=0)
        starts = np.flatnonzero(np.concatenate([[True], changes]))
        lengths = np.diff(starts, append=len(keys[0]))
        return cls(starts, lengths, None if labels is None else labels.values[starts], is_by_file)

    def are_a_log(self, has_time: bool, title: str) -> bool:
        """False for a table with a sample in each row. Data that may be either is refused."""
        if (self.lengths <= 3).mean() >= 0.4:
            return False
        if (has_time or self.is_by_file) and (self.lengths >= _SHORTEST_WINDOW).mean() >= 0.75:
            return True
        if not has_time and self._mixes_labels():
            return False
        if self.labels is None:
            raise EdgeqError(
                f"{title} has no column that looks like labels: name it with --label-column. If it "
                "has none, give --window 1 if each row is a sample, or else the rows in a window."
            )
        cause = "short runs of one label" if has_time else "no column of time"
        raise EdgeqError(
            f"{title} may be a sensor log, or a table that is sorted by class: it has {cause}. "
            "Give --window 1 if each row is a sample, or else the number of rows in a window."
        )

    def _mixes_labels(self) -> bool:
        """Whether there are many runs, most of which are too short for any window."""
        is_short = (self.lengths < _SHORTEST_WINDOW).mean() >= 0.5
        return bool(self.labels is not None and len(self.lengths) >= 20 and is_short)

    def are_told_by(self, column: NDArray[np.float32]) -> bool:
        """Whether a column changes only from one run to the next, as a person's number does."""
        changes = np.flatnonzero(np.diff(column)) + 1
        return bool(len(changes) and np.isin(changes, self.starts).all())

    def usual_window(self) -> int:
        """Short clips of one length are a window each. Otherwise it is a power of two that most
        runs of every class can hold."""
        longest = _LONGEST_CLIP if self.is_by_file else _USUAL_WINDOW
        if len(self.lengths) > 1 and self.lengths.min() == self.lengths.max() <= longest:
            return int(self.lengths[0])
        labels = np.zeros(len(self.lengths)) if self.labels is None else self.labels
        room = min(np.quantile(self.lengths[labels == x], 0.25) for x in np.unique(labels))
        room = max(room, min(_SHORTEST_WINDOW, self.lengths.max()), 2)
        return min(_USUAL_WINDOW, 1 << int(math.log2(room)))


def log_source(
    values: NDArray[np.float32], runs: Runs, spec: InputSpec, step: int | None, title: str
) -> Source:
    """`values` are (row, channel). Windows start every `step` rows, or else do not overlap."""
    length = math.prod(spec.shape) // values.shape[1]
    step = step or length
    counts = np.maximum((runs.lengths - length) // step + 1, 0)
    if not counts.any():
        raise EdgeqError(
            f"{title} has no {length} rows in a run with one label and group, which is the model's "
            f"window: its longest has {runs.lengths.max():,}. Give a longer log, sorted by time."
        )
    run = np.repeat(np.arange(len(counts)), counts)
    starts = runs.starts[run] + (np.arange(len(run)) - (np.cumsum(counts) - counts)[run]) * step
    is_time_last = len(spec.shape) > 1 and _time_is_last(spec, values.shape[1])
    every = np.lib.stride_tricks.sliding_window_view(values, length, axis=0)
    every = every if is_time_last else every.swapaxes(1, 2)

    def take(indices: Indices) -> NDArray[Any]:
        return np.reshape(every[starts[indices]], (-1, *spec.shape))

    notes = [f"a sensor log of {len(values):,} rows, with a window every {step:,}"]
    if short := int((counts == 0).sum()):
        notes.append(f"{short:,} of its {len(counts):,} runs are too short for one")
    windows = Windows(run, starts, length)
    return Source(Kind.LOG, len(starts), take, None, windows=windows, notes=tuple(notes))


def _time_is_last(spec: InputSpec, channels: int) -> bool:
    sides = [size for size in spec.shape if size > 1]
    return not spec.is_channels_last if sides[0] == sides[-1] else sides[0] == channels
