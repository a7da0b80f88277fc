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
_PEAK_DECIBELS = 20
"""The most by which an `offset` of 1 lifts or lowers a band."""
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
        filters = _filters(strengths.offset, count, random)
        masked = length * strengths.mask * random.uniform(-1, 1, count).clip(0)
        gaps = (length - masked)[:, None] * random.random((count, 1)) + np.outer(masked, [0, 1])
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
            _play(samples[i], starts[i], speeds[i], gaps[i], noise, ratios[i], changed[i])
            _record(changed[i], filters[i], gains[i])
        return changed, Warp(is_cut=is_cut)


def _filters(strength: float, count: int, random: np.random.Generator) -> Floats:
    """For each clip, a tilt and the b0, b1, b2, a1 and a2 of a peaking filter an octave wide."""
    angle = np.pi * np.exp(random.uniform(np.log(0.02), np.log(0.7), count))
    lift = 10 ** (strength * _PEAK_DECIBELS * random.uniform(-1, 1, count) / 40)
    width, middle = np.sin(angle) / 2.8, -2 * np.cos(angle)
    peak = np.array([1 + width * lift, middle, 1 - width * lift, middle, 1 - width / lift])
    return np.column_stack([strength * random.uniform(-1, 1, count), *peak / (1 + width / lift)])


@jitted
def _play(
    clip: Floats, start: float, speed: float, gap: Floats, noise: Floats, ratio: float, out: Floats
) -> None:
    """Plays the clip from `start` at `speed`, but for the samples of the `gap`, over the noise."""
    own = other = 1e-20
    for i in range(0, len(clip), _METERED):
        own += clip[i] * clip[i] * _METERED
        other += noise[i] * noise[i] * _METERED
    volume = ratio * (max(own, _QUIETEST**2 * len(clip)) / other) ** 0.5
    first, last = gap[0], gap[1]
    for i in range(len(clip)):
        place, value = start + speed * i, volume * noise[i]
        if 0 <= place < len(clip) - 1 and not first <= i < last:
            whole = int(place)
            value += clip[whole] + (place - whole) * (clip[whole + 1] - clip[whole])
        out[i] = value


@jitted
def _record(sound: Floats, microphone: Floats, gain: float) -> None:
    """Passes the sound through one of `_filters`, and rounds it to 16 bits, in place."""
    tilt, b0, b1, b2, a1, a2 = microphone
    before = near = far = 0.0
    for i in range(len(sound)):
        x, before = sound[i] - tilt * before + 1e-20, sound[i]  # the sum keeps off subnormals
        y = b0 * x + near
        near, far = b1 * x + far - a1 * y, b2 * x - a2 * y
        recorded: float = np.rint(y * gain * FULL_SCALE)
        sound[i] = min(max(recorded, -FULL_SCALE), FULL_SCALE - 1) / FULL_SCALE
