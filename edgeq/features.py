"""The settings of a sound's front end, and what it computes in floating point."""

import math
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgeq.errors import EdgeqError

Floats = NDArray[np.floating[Any]]

FULL_SCALE = 32768
"""A model takes 16-bit PCM over this, so from -1 to 1."""
OPERATOR = "edgeq.Spectrogram"
"""The node of a model's graph that holds the settings, as the text of its attribute `settings`."""
RATES = range(1000, 192_001)
_FFT_SIZES = [2**bits for bits in range(5, 13)]
_MOST_BANDS = 128
_LOG_UNITS = {
    "ln": 1.0,
    "log2": 1 / math.log(2),
    "log10": 1 / math.log(10),
    "db": 10 / math.log(10),
}
_EXAMPLE = "rate=16000,window=480,hop=320,bands=40,low=20,high=4000"


@dataclass(frozen=True)
class FrontEnd:
    """docs/sound.md explains the fields."""

    rate: int
    window: int
    hop: int
    bands: int
    low: float
    high: float
    fft: int = 0
    dct: int = 0
    taper: Literal["hann", "hamming", "none"] = "hann"
    spectrum: Literal["magnitude", "power"] = "magnitude"
    mel: Literal["htk", "slaney"] = "htk"
    floor: float = 1e-6
    log: Literal["ln", "log2", "log10", "db"] = "ln"
    dct_scale: Literal["tensorflow", "ortho"] = "tensorflow"
    normalize: Literal["none", "peak", "max"] = "none"
    first: Literal["", "frames", "features"] = ""

    def __post_init__(self) -> None:
        if not self.fft:
            object.__setattr__(self, "fft", max(1 << (self.window - 1).bit_length(), _FFT_SIZES[0]))
        rules = {
            "rate": (self.rate in RATES, f"{RATES[0]:,} to {RATES[-1]:,} samples a second"),
            "window": (2 <= self.window <= _FFT_SIZES[-1], f"2 to {_FFT_SIZES[-1]:,} samples"),
            "fft": (
                self.fft in _FFT_SIZES and self.fft >= self.window,
                f"a power of two from {_FFT_SIZES[0]} to {_FFT_SIZES[-1]:,} that holds the window",
            ),
            "hop": (1 <= self.hop <= _FFT_SIZES[-1], f"1 to {_FFT_SIZES[-1]:,} samples"),
            "bands": (1 <= self.bands <= _MOST_BANDS, f"1 to {_MOST_BANDS}"),
            "high": (1 <= self.high <= self.rate / 2, "a frequency of at most half the rate"),
            "low": (0 <= self.low <= self.high - 1, "a frequency from 0 up to below `high`"),
            "dct": (0 <= self.dct <= self.bands, "at most as many terms as there are bands"),
            "floor": (0 < self.floor <= 1, "a number above 0, and at most 1"),
        }
        for name, (holds, wanted) in rules.items():
            if not holds:
                raise EdgeqError(f"The front end has {name}={getattr(self, name)}. Give {wanted}.")

    @classmethod
    def parse(cls, text: str, defaults: dict[str, Any] | None = None) -> "FrontEnd":
        """Reads a list such as "rate=16000,window=480"."""
        import msgspec

        items = (item.partition("=") for item in str(text).lower().split(",") if item.strip())
        stated = {name.strip().replace("-", "_"): value.strip() for name, _, value in items}
        names, given = [field.name for field in fields(cls)], (defaults or {}) | stated
        if unknown := sorted(stated.keys() - set(names)):
            raise EdgeqError(f"A front end has no {unknown[0]!r}. Use any of {', '.join(names)}.")
        if missing := [x.name for x in fields(cls) if x.default is MISSING and x.name not in given]:
            raise EdgeqError(
                f"The front end lacks {', '.join(missing)}. State those that the model was trained "
                f"with, as in {_EXAMPLE}."
            )
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise EdgeqError(
                f"The front end cannot be read: {error}. Write it as in {_EXAMPLE}."
            ) from None

    def __str__(self) -> str:
        """The text that `parse` takes for it."""
        usual = {field.name: field.default for field in fields(self)}
        stated = {name: x for name, x in asdict(self).items() if x != usual[name]}
        return ",".join(f"{name}={x}".removesuffix(".0") for name, x in stated.items())

    @property
    def features(self) -> int:
        """The number of values in a frame."""
        return self.dct or self.bands

    @property
    def exponent(self) -> int:
        return 2 if self.spectrum == "power" else 1

    def frames(self, samples: int) -> int:
        return (samples - self.window) // self.hop + 1

    def samples(self, frames: int) -> int:
        """The fewest whole hops that hold so many frames."""
        return (frames - 1 - self.window // -self.hop) * self.hop

    @cached_property
    def taper_values(self) -> Floats:
        """The window function, in its periodic form."""
        share = {"hann": 0.5, "hamming": 0.46, "none": 0}[self.taper]
        return 1 - share - share * np.cos(2 * np.pi * np.arange(self.window) / self.window)

    @cached_property
    def filters(self) -> Floats:
        """The triangles, as (bin, band). HTK's are straight on the mel scale and peak at one.
        Slaney's are straight in hertz, and have an area of one."""
        hertz, ends = np.fft.rfftfreq(self.fft, 1 / self.rate), np.array([self.low, self.high])
        shares = np.linspace(0, 1, self.bands + 2)
        if self.mel == "htk":
            places, edges = (
                np.log1p(hertz / 700),
                np.interp(shares, [0, 1], np.log1p(ends / 700)),
            )
        else:
            # Slaney's scale has 15 steps to 1 kHz, and then 27 for each factor of 6.4.
            step, khz = math.log(6.4) / 27, ends / 1000
            mels = np.where(khz < 1, 15 * khz, 15 + np.log(np.maximum(khz, 1)) / step)
            mels = np.interp(shares, [0, 1], mels)
            places, edges = hertz, 1000 * np.where(mels < 15, mels / 15, np.exp(step * (mels - 15)))
        rising = (places[:, None] - edges[:-2]) / np.diff(edges)[:-1]
        falling = (edges[2:] - places[:, None]) / np.diff(edges)[1:]
        heights = 1 if self.mel == "htk" else 2 / (edges[2:] - edges[:-2])
        return np.asarray(np.minimum(rising, falling).clip(0) * heights)

    @cached_property
    def basis(self) -> Floats:
        """The matrix from the bands' natural logarithms to the features, as (band, feature)."""
        unit = _LOG_UNITS[self.log] * (2 if (self.log, self.exponent) == ("db", 1) else 1)
        if not self.dct:
            return unit * np.eye(self.bands)
        angles = np.pi / self.bands * np.outer(np.arange(self.bands) + 0.5, np.arange(self.dct))
        basis: Floats = unit * math.sqrt(2 / self.bands) * np.cos(angles)
        basis[:, 0] /= math.sqrt(2) if self.dct_scale == "ortho" else 1
        return basis

    def __call__(self, clips: Floats) -> NDArray[np.float32]:
        """The features of (clip, sample), as (clip, frame, feature)."""
        if self.normalize != "none":
            peaks = (np.abs(clips) if self.normalize == "peak" else clips).max(1, keepdims=True)
            clips = clips / np.maximum(peaks, 1 / FULL_SCALE)
        parts = []
        for clip in clips:
            frames = np.lib.stride_tricks.sliding_window_view(clip, self.window)[:: self.hop]
            bins = np.abs(np.fft.rfft(frames * self.taper_values, self.fft)) ** self.exponent
            parts.append(np.log(bins @ self.filters + self.floor) @ self.basis)
        return np.array(parts, np.float32)
