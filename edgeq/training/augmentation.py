"""Random changes to training samples that should leave their labels as they are."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeq.errors import EdgeqError
from edgeq.ops.grids import Floats
from edgeq.training.layout import FLAT, PICTURE, SERIES, Layout

_NONE = "none"
_NEED_POSITIONS = ("shift", "stretch", "flip", "vflip")


@dataclass(frozen=True)
class Augmentation:
    """The strength of each change, from 0 to 1. docs/training.md explains them."""

    shift: float = 0
    stretch: float = 0
    flip: float = 0
    vflip: float = 0
    gain: float = 0
    offset: float = 0
    noise: float = 0
    mixup: float = 0
    cut: float = 0
    mask: float = 0

    def __str__(self) -> str:
        """The text that --augment takes for it."""
        return ",".join(f"{name}={x:g}" for name, x in asdict(self).items() if x) or _NONE

    def mixup_shares(self, count: int, random: np.random.Generator) -> Floats | None:
        """How much of the sample before it each sample takes in (Zhang et al., 2018)."""
        if not self.mixup:
            return None
        shares = random.beta(self.mixup, self.mixup, count)
        return np.asarray(np.minimum(shares, 1 - shares), np.float32)

    def changed_by(self, text: str | None, family: str) -> "Augmentation":
        """`text` is a list such as "flip,shift=0.1". The word "none" clears all before it."""
        result, names = self, list(asdict(self))
        for item in filter(None, (part.strip().lower() for part in (text or "").split(","))):
            name, _, number = (part.strip() for part in item.partition("="))
            if item == _NONE:
                result = Augmentation()
                continue
            if name not in names:
                raise EdgeqError(
                    f"--augment has no {name!r}. Use {_NONE}, or any of {', '.join(names)}, as in "
                    "shift=0.1,flip."
                )
            strength = 0.5 if item in ("flip", "vflip") else _strength(name, number)
            if strength and family == FLAT and name in _NEED_POSITIONS:
                raise EdgeqError(
                    f"--augment {name} moves values about, and flat samples have no positions. "
                    f"Leave it out, or give --family {SERIES} if each sample is a series."
                )
            result = replace(result, **{name: strength})
        return result


def _strength(name: str, number: str) -> float:
    try:
        strength = float(number)
    except ValueError:
        strength = math.nan
    if not 0 <= strength <= 1:
        raise EdgeqError(f"--augment {name} needs a number from 0 to 1, as in {name}=0.1.")
    return strength


DEFAULTS = {
    FLAT: Augmentation(noise=0.05, mixup=0.2),
    SERIES: Augmentation(shift=0.1, stretch=0.15, gain=0.1, offset=0.2, mixup=0.2),
    PICTURE: Augmentation(shift=0.06),
}


@dataclass(frozen=True)
class Warp:
    """How a batch was moved. Along each axis, a place shows what was `slope` times as far from the
    middle, plus `shift`. Both are (sample, axis), and places are shares of a side."""

    slopes: Floats | None = None
    shifts: Floats | None = None
    is_cut: NDArray[np.bool_] | None = None
    """The clips that have been moved mostly out of their window."""

    def of_points(self, points: Floats, sample: int) -> Floats:
        """Where one sample's points have gone. Their last axis runs over the sides."""
        if self.slopes is None or self.shifts is None:
            return points
        return np.asarray((points - 0.5 - self.shifts[sample]) / self.slopes[sample] + 0.5)

    def of_masks(self, masks: NDArray[np.uint8], fill: int) -> NDArray[np.uint8]:
        """The batch's masks, with `fill` where the sample now shows nothing."""
        if self.slopes is None or self.shifts is None:
            return masks
        for axis, side in enumerate(masks.shape[1:]):
            middles = (np.arange(side) + 0.5) / side - 0.5
            places = (
                self.slopes[:, axis, None] * middles + self.shifts[:, axis, None] + 0.5
            ) * side
            rows, lines = np.arange(len(masks))[:, None], np.moveaxis(masks, axis + 1, 1)
            moved = lines[rows, places.clip(0, side - 1).astype(np.intp)]
            moved[(places < 0) | (places > side)] = fill
            masks = np.moveaxis(moved, 1, axis + 1)
        return masks


@dataclass(frozen=True)
class Augmenter:
    """Applies an Augmentation to samples whose channels have this `mean` and `std`."""

    strengths: Augmentation
    layout: Layout
    mean: Floats
    std: Floats
    repeats_edges: bool = True
    """Whether the values at the edges fill any gap. If not, the mean does, which is no object."""

    def __call__(self, samples: Floats, random: np.random.Generator) -> tuple[Floats, Warp]:
        """Makes every change but mixup, which also changes the labels."""
        strengths, maps = self.strengths, self.layout.to_maps(samples)
        slopes, shifts = np.zeros((2, len(maps), len(self.layout.sides)))
        for axis in range(len(self.layout.sides)):
            maps, slopes[:, axis, None], shifts[:, axis, None] = self._moved(maps, axis + 1, random)
        each_channel = len(maps), *[1] * len(self.layout.sides), self.layout.channels
        if strengths.gain:
            change = strengths.gain * random.standard_normal(each_channel, np.float32)
            maps = maps + (maps - self.mean) * change
        for strength, shape in (strengths.offset, each_channel), (strengths.noise, maps.shape):
            if strength:
                maps = maps + strength * self.std * random.standard_normal(shape, np.float32)
        return self.layout.to_samples(maps), Warp(slopes, shifts)

    def _moved(self, maps: Floats, axis: int, random: np.random.Generator) -> tuple[Floats, ...]:
        """Shifts, stretches and flips along one axis. Also gives that axis's part of the Warp."""
        strengths, count, side = self.strengths, len(maps), maps.shape[axis]
        reach, middle = round(strengths.shift * side), (side - 1) / 2
        slope = 1 + strengths.stretch * random.uniform(-1, 1, (count, 1))
        if axis == maps.ndim - 2:
            slope[random.random(count) < strengths.flip] *= -1
        elif strengths.vflip:
            slope[random.random(count) < strengths.vflip] *= -1
        shifts = random.integers(-reach, reach + 1, (count, 1))
        wanted = middle + slope * (np.arange(side) - middle) + shifts
        places = wanted.clip(0, side - 1)
        lines, rows, before = np.moveaxis(maps, axis, 1), np.arange(count)[:, None], places // 1
        moved = lines[rows, before.astype(np.intp)]
        if strengths.stretch:
            part = (places - before).astype(np.float32).reshape(count, side, *[1] * (maps.ndim - 2))
            moved += part * (lines[rows, np.ceil(places).astype(np.intp)] - moved)
        if not self.repeats_edges:
            moved[np.abs(wanted - places) > 0.5] = self.mean
        return np.moveaxis(moved, 1, axis), slope, shifts / side


def mixed(values: Floats, shares: Floats | None) -> Floats:
    """Blends each row with the one before it, by the shares of `Augmentation.mixup_shares`."""
    if shares is None:
        return values
    return values + shares.reshape(-1, *[1] * (values.ndim - 1)) * (np.roll(values, 1, 0) - values)
