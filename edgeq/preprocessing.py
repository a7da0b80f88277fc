"""How raw data becomes a model's input. It is stated once, and travels in the model's metadata."""

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.errors import EdgeqError, choice
from edgeq.features import FULL_SCALE, RATES

PREPROCESSING_KEY = "edgeq.input"
_VERSION = 2
"""The newest. Only a model that takes sound needs it."""

CHANNELS_FIRST, CHANNELS_LAST = LAYOUTS = "channels-first", "channels-last"
_CHOICES = {
    "raw_type": ("uint8", "int8", "uint16", "int16", "float32"),
    "layout": LAYOUTS,
    "resize": ("stretch", "crop"),
    "color": ("rgb", "bgr"),
}


@dataclass(frozen=True)
class Preprocessing:
    """The public `Data` explains the fields. Each is None or empty where nothing was stated."""

    raw_type: str | None = None
    """The type of the raw values, where there is a scaling: real = (raw - mean) / std. A board
    then takes raw values."""
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    is_channels_last: bool = False
    """Whether the model's input has its channels last. `mean` and `std` run along them."""
    layout: str | None = None
    resize: str | None = None
    color: str | None = None
    columns: tuple[str, ...] = ()
    label_column: str | None = None
    group_column: str | None = None
    window_step: int | None = None
    sample_rate: int | None = None

    @classmethod
    def of_sound(cls, rate: int) -> "Preprocessing":
        """That of a model which takes 16-bit PCM, from -1 to 1."""
        return cls("int16", std=(float(FULL_SCALE),), sample_rate=rate)

    def __post_init__(self) -> None:
        for name, known in _CHOICES.items():
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, choice(name.replace("_", " "), given, known))
        numbers = *self.mean, *self.std
        if not (self.mean and self.std and all(map(math.isfinite, numbers)) and min(self.std) > 0):
            raise EdgeqError(
                f"The mean is {list(self.mean)} and the std {list(self.std)}. Give finite numbers, "
                "with every std above zero."
            )
        if self.window_step is not None and self.window_step < 1:
            raise EdgeqError(f"The window step is {self.window_step}. Give 1 or more rows.")
        if self.sample_rate is not None and self.sample_rate not in RATES:
            raise EdgeqError(
                f"The sample rate is {self.sample_rate}. Give {RATES[0]:,} to {RATES[-1]:,} hertz."
            )

    def scaling(self, shape: tuple[int, ...]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The mean and the std of each element of a sample."""
        channels = shape[-1 if self.is_channels_last else 0]
        if not {len(self.mean), len(self.std)} <= {1, channels}:
            raise EdgeqError(
                f"The scaling has {len(self.mean)} means and {len(self.std)} stds, and the "
                f"model's input has {channels} channels. Give one number, or one for each channel."
            )
        along = (-1,) if self.is_channels_last else (-1, *[1] * (len(shape) - 1))
        mean, std = (
            np.broadcast_to(np.array(values, np.float32).reshape(along), shape)
            for values in (self.mean, self.std)
        )
        return mean, std

    def reals(self, raw: NDArray[Any]) -> NDArray[np.float32]:
        """The scaled values of raw samples that are laid out as the model takes them."""
        mean, std = self.scaling(raw.shape[1:])
        return (raw.astype(np.float32) - mean) / std

    def nearest_raw(self, reals: NDArray[Any]) -> NDArray[Any]:
        mean, std = self.scaling(reals.shape[1:])
        raw, kind = reals.astype(np.float64) * std + mean, np.dtype(self.raw_type)
        if kind.kind != "f":
            raw = np.clip(np.rint(raw), np.iinfo(kind.name).min, np.iinfo(kind.name).max)
        return np.asarray(raw, kind)

    def come_from_raw(self, reals: NDArray[Any]) -> bool:
        """Whether `reals` are scaled raw values, give or take another formula's rounding."""
        mean, std = self.scaling(reals.shape[1:])
        raw = self.nearest_raw(reals)
        slack = 1e-3 + 1e-6 * (np.abs(mean) + np.abs(raw.astype(np.float32)))
        return bool((np.abs(self.reals(raw) - reals) * std <= slack).all())

    def metadata(self) -> dict[str, str]:
        """The entry that stores these options in an ONNX file."""
        stated = {key: x for key, x in dataclasses.asdict(self).items() if x not in (None, ())}
        version = _VERSION if self.sample_rate else 1
        return {PREPROCESSING_KEY: json.dumps({"version": version, **stated})}

    @classmethod
    def from_metadata(cls, text: str) -> "Preprocessing":
        import msgspec

        try:
            fields = msgspec.json.decode(text, type=dict[str, Any])
            if msgspec.convert(fields.pop("version", None), int) not in (1, _VERSION):
                raise EdgeqError("A newer edgeq wrote it. Upgrade edgeq.")
            if unknown := fields.keys() - {field.name for field in dataclasses.fields(cls)}:
                raise msgspec.ValidationError(f"Unknown field {min(unknown)!r}")
            return msgspec.convert(fields, cls, strict=False)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise EdgeqError(f"It is damaged ({error}). Quantize the model again.") from None
