"""What `train` does for sound: it chooses the front end, and augments the clips themselves."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeq.data import Dataset
from edgeq.data.folders import files_under
from edgeq.data.sound import is_sound, read_pcm
from edgeq.errors import EdgeqError, inform
from edgeq.features import FULL_SCALE, FrontEnd
from edgeq.ops.grids import Floats
from edgeq.preprocessing import Preprocessing
from edgeq.tasks import Anomaly, Task
from edgeq.training.layout import SERIES, Layout

_WINDOW_SECONDS, _HOP_SECONDS, _LONGEST_WINDOW = 0.03, 0.02, 4096
_FLOOR = 1e-3
"""This is about what rounding to 16 bits leaves in a band, so digital silence is no outlier."""
_FEWEST_FRAMES = 4
_NOISE_SAMPLES, _MADE_SAMPLES = 2**24, 2**18


def sound_layout(
    dataset: Dataset, task: Task, changes: str | None, family: str | None
) -> Layout | None:
    """None unless the samples are sound. `changes` are the user's to the front end."""
    stored = dataset.preprocessing or Preprocessing()
    rate = stored.sample_rate
    if not rate or len(dataset.shape) > 1 or (*stored.mean, *stored.std) != (0, FULL_SCALE):
        if changes:
            raise EdgeqError(
                f"{dataset.title} is no sound. Leave out --front-end, or give the --sample-rate of "
                "an array of clips."
            )
        return None
    if isinstance(task, Anomaly) or family not in (None, SERIES):
        raise EdgeqError(
            f"On sound, `train` makes a {SERIES} network for the task classify or regress. For "
            "anything else, save the clips' features as arrays, and train on those."
        )
    usual = {
        "rate": rate,
        "window": min(2 * round(rate * _WINDOW_SECONDS / 2), _LONGEST_WINDOW),
        "hop": 2 * round(rate * _HOP_SECONDS / 2),
        "bands": 32 if rate > 10_000 else 24,
        "low": 40,
        "high": rate * 19 // 40,
        "dct": 16,
        "floor": _FLOOR,
    }
    front = FrontEnd.parse(changes or "", usual)
    if front.rate != rate:
        raise EdgeqError(f"The sound is read at {rate:,} Hz. Change that with --sample-rate.")
    if (frames := front.frames(dataset.shape[0])) < _FEWEST_FRAMES:
        raise EdgeqError(
            f"A clip of {dataset.shape[0]:,} samples is too short for the front end. Give --window "
            f"{front.samples(_FEWEST_FRAMES)} or more: it counts samples."
        )
    return Layout(dataset.shape, (frames,), front_end=replace(front, first=""))


def noises(source: Path | None, rate: int) -> list[Floats]:
    """The start of each recording in a folder; or else white, pink and brown noise."""
    if source is None:
        white = np.fft.rfft(np.random.default_rng(0).standard_normal(_MADE_SAMPLES))
        hertz = np.maximum(np.fft.rfftfreq(_MADE_SAMPLES, 1 / rate), 50)
        return [np.fft.irfft(white / hertz**slope).astype(np.float32) for slope in (0, 0.5, 1)]
    names = filter(is_sound, files_under(source)) if source.is_dir() else [""]
    if not (paths := [source / name for name in names]):
        raise EdgeqError(f"The noise folder {source} has no sound files. Give WAV or FLAC files.")
    most = max(_NOISE_SAMPLES // len(paths), rate)
    found = [read_pcm(path, rate, most=most) / np.float32(FULL_SCALE) for path in paths]
    inform(f"Noise: {sum(map(len, found)) / rate:,.0f} seconds from {source}.")
    return [np.asarray(noise, np.float32) for noise in found]
