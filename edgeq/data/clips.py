"""Samples from sound files: short ones are fitted to the model's length, and long ones cut up."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeq.data.folders import Listing
from edgeq.data.labels import Labels
from edgeq.data.sound import Pcm, SoundFormat, conversions, format_of, read_pcm
from edgeq.data.source import Discovery, Indices, InputSpec, Kind, Source
from edgeq.errors import EdgeqError
from edgeq.features import RATES
from edgeq.preprocessing import Preprocessing

_USUAL_RATE = 16_000
_LONGEST_CLIP, _FEWEST_CLIPS = 10, 3
"""A file is a recording if it has more than so many seconds, and holds more than so many clips."""
_SHORTEST_SECONDS, _LONGEST_SECONDS, _RECORDINGS_SECONDS = 0.2, 2.0, 1.0
_FEWEST_SPEAKERS = 10


@dataclass(frozen=True)
class ClipReader:
    listing: Listing
    title: str

    @cached_property
    def _formats(self) -> list[SoundFormat]:
        return [format_of(self.listing.folder / name) for name in self.listing.names]

    def discover(self, options: Preprocessing, window: int | None) -> Discovery:
        """The length holds three clips in four whole. `window` states one, in samples."""
        (own, _), *_ = Counter(x.rate for x in self._formats).most_common(1)
        rate = options.sample_rate or min(max(own, RATES[0]), _USUAL_RATE)
        lengths = [x.seconds for x in self._formats if x.seconds <= _LONGEST_CLIP]
        seconds = math.ceil(10 * np.quantile(lengths or [_RECORDINGS_SECONDS], 0.75) - 0.1) / 10
        length = window or round(rate * min(max(seconds, _SHORTEST_SECONDS), _LONGEST_SECONDS))
        sound = Preprocessing.of_sound(rate)
        if options.raw_type or (options.mean, options.std) != ((0,), (1,)):
            raise EdgeqError(f"{self.title} is sound, which takes no scaling. Leave that out.")
        return Discovery((length,), sound, () if window else ("--window sets their length",))

    def source(self, spec: InputSpec, options: Preprocessing) -> Source:
        rate, length, listing = options.sample_rate, math.prod(spec.shape), self.listing
        if rate is None or length != max(spec.shape):
            raise EdgeqError(
                f"{self.title} is sound, and the model does not say how it takes that. If it takes "
                "features, state them with --front-end. If it takes the samples themselves, give "
                "their --sample-rate, and --std 32768 for values from -1 to 1."
            )
        sizes = np.array([round(x.seconds * rate) for x in self._formats])
        is_long = sizes > max(_LONGEST_CLIP * rate, _FEWEST_CLIPS * length)
        counts = np.where(is_long, sizes // length, 1)
        files = np.repeat(np.arange(len(sizes)), counts)
        starts = (np.arange(len(files)) - (counts.cumsum() - counts)[files]) * length / rate

        def read(number: int) -> Pcm:
            path = listing.folder / listing.names[files[number]]
            if is_long[files[number]]:
                return _fitted(read_pcm(path, rate, starts[number], length), length)
            return _fitted(read_pcm(path, rate), length)

        def take(indices: Indices) -> Pcm:
            return np.stack([read(i) for i in indices.tolist()]).reshape(-1, *spec.shape)

        changes = {
            "padded with silence": sizes < length,
            "cut to their loudest part": (sizes > length) & ~is_long,
            "long recordings cut into clips": is_long,
        }
        notes = [f"{length / rate:g} s at {rate:,} Hz", *conversions(self._formats, rate)]
        notes += [f"{x.sum():,} {change}" for change, x in changes.items() if x.any()]
        groups = _speakers(listing)
        if groups is None and is_long.any():
            groups = Labels(np.arange(len(sizes)), "the files")
        return Source(
            Kind.CLIPS,
            len(files),
            take,
            "int16",
            listing.labels and listing.labels.subset(files),
            groups and groups.subset(files),
            names=tuple(listing.names[i] for i in files.tolist()),
            notes=tuple(notes),
            is_slow=True,
        )


def _fitted(pcm: Pcm, length: int) -> Pcm:
    """Silence follows a short clip. Of a long one, the part is kept that has the most energy near
    its middle, so that a word is not left at an edge."""
    if len(pcm) <= length:
        return np.pad(pcm, (0, length - len(pcm)))
    energy = np.square(pcm - pcm.mean())
    for width in length // 4, length - length // 4 - 1:  # two running sums make a trapezoid
        totals = np.concatenate([[0], energy.cumsum()])
        energy = totals[width + 1 :] - totals[: -width - 1]
    return pcm[int(energy.argmax()) :][:length]


def _speakers(listing: Listing) -> Labels | None:
    """Files named SPEAKER_ANYTHING, where the same speakers turn up in several classes. A name of
    one class alone may as well say what the sound is, so those files stay apart."""
    if listing.labels is None:
        return None
    starts = [name.rpartition("/")[2].partition("_")[0] for name in listing.names]
    classes = defaultdict[str, set[str]](set)
    for start, label in zip(starts, listing.labels.values.tolist(), strict=True):
        classes[start].add(label)
    shared = {start for start, labels in classes.items() if len(labels) > 1 and "." not in start}
    if len(shared) < _FEWEST_SPEAKERS or 2 * sum(x in shared for x in starts) < len(starts):
        return None
    groups = [x if x in shared else name for x, name in zip(starts, listing.names, strict=True)]
    return Labels(np.array(groups), "the starts of the files' names")
