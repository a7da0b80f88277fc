"""Random changes to clips of sound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeq.features import FULL_SCALE
from edgeq.jit import jitted
from edgeq.ops.grids import Floats
from edgeq.training.augmentation import Augmentation, Warp

_QUIETER, _LOUDER = -60, 20
"""The decibels that a `gain` of 1 ranges over."""
_NOISE_RANGE = 0, 35
"""The decibels by which noise is quieter than its clip."""
_QUIETEST = 1e-3
"""A clip counts as at least this loud, so that silence gets noise too."""
_METERED = 3
"""Loudness is judged from one sample in so many."""
_LEFT = 0.1, 0.45
"""The share of its energy that a clip keeps when it is cut. With less it would be silence."""


@dataclass(frozen=True)
class SoundAugmenter:
    strengths: Augmentation
    noises: Sequence[Floats]

    def __call__(self, samples: Floats, random: np.random.Generator) -> tuple[Floats, Warp]:
        strengths, count, length = self.strengths, len(samples), int(samples.shape[1])
        speeds = 1 + strengths.stretch * random.uniform(-1, 1, count)
        starts = length * ((1 - speeds) / 2 + strengths.shift * random.uniform(-1, 1, count))
        is_cut = random.random(count) < strengths.cut
        for number in np.flatnonzero(is_cut):
            energy = np.square(samples[number], dtype=np.float64).cumsum()
            left, is_entering = random.uniform(*_LEFT), random.random() < 0.5
            place = np.searchsorted(energy, energy[-1] * (left if is_entering else 1 - left))
            starts[number] = place - length * speeds[number] if is_entering else place
        tilts = strengths.offset * random.uniform(-1, 1, count)
        gains = 10 ** (strengths.gain * random.uniform(_QUIETER, _LOUDER, count) / 20)
        ratios = 10 ** (random.uniform(*_NOISE_RANGE, count) / -20)
        ratios *= random.random(count) < strengths.noise
        changed = np.empty_like(samples)
        for i, choice in enumerate(random.integers(len(self.noises), size=count)):
            noise = self.noises[choice]
            first = random.integers(max(len(noise) - length, 1))
            noise = (
                noise[first : first + length] if len(noise) >= length else np.resize(noise, length)
            )
            _change(
                samples[i], starts[i], speeds[i], tilts[i], noise, ratios[i], gains[i], changed[i]
            )
        return changed, Warp(is_cut=is_cut)


@jitted
def _change(
    clip: Floats,
    start: float,
    speed: float,
    tilt: float,
    noise: Floats,
    ratio: float,
    gain: float,
    changed: Floats,
) -> None:
    """Plays the clip from `start` at `speed`, adds the noise, and records that in 16 bits through a
    filter that lifts the treble or the bass by `tilt`."""
    own = other = 1e-20
    for i in range(0, len(clip), _METERED):
        own += clip[i] * clip[i] * _METERED
        other += noise[i] * noise[i] * _METERED
    volume = ratio * (max(own, _QUIETEST**2 * len(clip)) / other) ** 0.5
    before = 0.0
    for i in range(len(clip)):
        place, value = start + speed * i, volume * noise[i]
        if 0 <= place < len(clip) - 1:
            whole = int(place)
            value += clip[whole] + (place - whole) * (clip[whole + 1] - clip[whole])
        recorded: float = np.rint((value - tilt * before) * gain * FULL_SCALE)
        changed[i], before = min(max(recorded, -FULL_SCALE), FULL_SCALE - 1) / FULL_SCALE, value
