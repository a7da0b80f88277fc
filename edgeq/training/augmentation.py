"""Random changes to training samples that should leave their labels as they are."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.ops.grids import Floats
from edgeq.training.layout import FLAT, PICTURE, SERIES, Layout

_NONE = "none"
_NEED_POSITIONS = ("shift", "stretch", "flip")


@dataclass(frozen=True)
class Augmentation:
    """The strength of each change, from 0 to 1. docs/training.md explains them."""

    shift: float = 0
    stretch: float = 0
    flip: float = 0
    gain: float = 0
    offset: float = 0
    noise: float = 0
    mixup: float = 0

    def __str__(self) -> str:
        """The text that --augment takes for it."""
        return ",".join(f"{name}={x:g}" for name, x in asdict(self).items() if x) or _NONE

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
            strength = 0.5 if item == "flip" else _strength(name, number)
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
class Augmenter:
    """Applies an Augmentation to samples whose channels have this `mean` and `std`."""

    strengths: Augmentation
    layout: Layout
    mean: Floats
    std: Floats

    def __call__(self, samples: Floats, random: np.random.Generator) -> Floats:
        """Makes every change but mixup, which also changes the labels."""
        strengths, maps = self.strengths, self.layout.to_maps(samples)
        for axis in range(1, maps.ndim - 1):
            maps = self._moved(maps, axis, random)
        each_channel = len(maps), *[1] * len(self.layout.sides), self.layout.channels
        if strengths.gain:
            change = strengths.gain * random.standard_normal(each_channel, np.float32)
            maps = maps + (maps - self.mean) * change
        for strength, shape in (strengths.offset, each_channel), (strengths.noise, maps.shape):
            if strength:
                maps = maps + strength * self.std * random.standard_normal(shape, np.float32)
        return self.layout.to_samples(maps)

    def _moved(self, maps: Floats, axis: int, random: np.random.Generator) -> Floats:
        """Shifts, stretches and flips along one axis. The values at the edges fill any gap."""
        strengths, count, side = self.strengths, len(maps), maps.shape[axis]
        reach, middle = round(strengths.shift * side), (side - 1) / 2
        slope = 1 + strengths.stretch * random.uniform(-1, 1, (count, 1))
        if axis == maps.ndim - 2:
            slope[random.random(count) < strengths.flip] *= -1
        shifts = random.integers(-reach, reach + 1, (count, 1))
        places = (middle + slope * (np.arange(side) - middle) + shifts).clip(0, side - 1)
        lines, rows, before = np.moveaxis(maps, axis, 1), np.arange(count)[:, None], places // 1
        moved = lines[rows, before.astype(np.intp)]
        if strengths.stretch:
            part = (places - before).astype(np.float32).reshape(count, side, *[1] * (maps.ndim - 2))
            moved += part * (lines[rows, np.ceil(places).astype(np.intp)] - moved)
        return np.asarray(np.moveaxis(moved, 1, axis))

    def mixup_shares(self, count: int, random: np.random.Generator) -> Floats | None:
        """How much of the sample before it each sample takes in (Zhang et al., 2018)."""
        if not self.strengths.mixup:
            return None
        shares = random.beta(self.strengths.mixup, self.strengths.mixup, count)
        return np.asarray(np.minimum(shares, 1 - shares), np.float32)


def mixed(values: Floats, shares: Floats | None) -> Floats:
    """Blends each row with the one before it, by the shares of `Augmenter.mixup_shares`."""
    if shares is None:
        return values
    return values + shares.reshape(-1, *[1] * (values.ndim - 1)) * (np.roll(values, 1, 0) - values)
