"""A sound file of any rate, width and channel count, as one channel of 16-bit PCM."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.errors import EdgeqError, warn
from edgeq.features import FULL_SCALE
from edgeq.files import read_file

Pcm = NDArray[np.int16]

_SOUND = re.compile(r".*\.(wave?|flac|ogg|oga|opus|mp3|aif[fc]?|w64|rf64|caf|au|m4a|aac)", re.I)
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.M)
"""The line of libsndfile's log for a file that has less sound than its header says."""
_OPEN_LENGTH = 0x7FFF0000
"""A program that records to a pipe cannot know the length, and writes one beyond this."""
_BLOCK_VALUES = 2**16
_NOTABLE_SHARE = 0.01


def is_sound(name: str) -> bool:
    return bool(_SOUND.fullmatch(name))


@dataclass(frozen=True)
class SoundFormat:
    rate: int
    channels: int
    frames: int

    @property
    def seconds(self) -> float:
        return self.frames / self.rate


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    if not read_file(path, "sound file", 1):
        raise EdgeqError(f"The sound file {path} is empty. Record or copy it again, or remove it.")
    try:
        with soundfile.SoundFile(path) as file:
            short = _SHORT_DATA.search(file.extra_info)
            if short and int(short[2]) + 1 < int(short[1]) < _OPEN_LENGTH:
                raise _cut_short(path)
            if not file.frames:
                raise EdgeqError(
                    f"The sound file {path} is empty: it has a header and no sound. Record or copy "
                    "it again, or remove it."
                )
            yield file
    except soundfile.LibsndfileError as error:
        raise EdgeqError(
            f"The sound file {path} is cut short, or of a kind that cannot be read "
            f"({error.error_string.rstrip('.')}). Save it again as WAV or FLAC, or remove it."
        ) from None


def _cut_short(path: Path) -> EdgeqError:
    return EdgeqError(
        f"The sound file {path} is cut short: it has less sound than its header says. Copy it "
        "again, or remove it."
    )


def format_of(path: Path) -> SoundFormat:
    with _opened(path) as file:
        return SoundFormat(file.samplerate, file.channels, file.frames)


def conversions(formats: list[SoundFormat], rate: int) -> list[str]:
    """What reading files of these formats changes, as clauses of a description."""
    notes = []
    if others := sorted(x.rate for x in formats if x.rate != rate):
        span = " to ".join(f"{x:,}" for x in dict.fromkeys([others[0], others[-1]]))
        notes.append(f"{_share(len(others), formats)}resampled from {span} Hz")
    if mixed := sum(x.channels > 1 for x in formats):
        notes.append(f"{_share(mixed, formats)}mixed down to one channel")
    return notes


def _share(count: int, formats: list[SoundFormat]) -> str:
    return f"{count:,} " if count < len(formats) else ""


def pcm_blocks(path: Path, rate: int, start: float = 0) -> Iterator[Pcm]:
    """The sound from the second `start` on, at `rate`, in blocks of bounded size."""
    import soxr

    with _opened(path) as file:
        resampler = file.samplerate != rate and soxr.ResampleStream(file.samplerate, rate, 1)
        size = max(_BLOCK_VALUES * min(file.samplerate, rate) // (rate * file.channels), 1)
        done, is_last, clipped = round(start * file.samplerate), False, 0
        if done:
            file.seek(done)
        while not is_last:
            block = file.read(size, "float32", always_2d=True)
            done, is_last = done + len(block), len(block) < size
            if not np.isfinite(block).all():
                raise EdgeqError(f"The sound file {path} holds NaN or infinity. Save it again.")
            mono, clipped = block.mean(axis=1), clipped + int((np.abs(block) > 1).any(1).sum())
            mono = resampler.resample_chunk(mono, last=is_last) if resampler else mono
            yield np.rint(mono * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
        if file.format == "FLAC" and done < file.frames < 2**62:
            raise _cut_short(path)
        if clipped > _NOTABLE_SHARE * done:
            warn(
                f"The sound file {path} is clipped: {clipped / done:.0%} of its floats lie outside "
                "-1 to 1. Scale them into that range, or save it with 16 bits."
            )


def read_pcm(path: Path, rate: int, start: float = 0, most: int = 2**62) -> Pcm:
    """Up to `most` samples, from the second `start` on."""
    blocks, count = [], 0
    for block in pcm_blocks(path, rate, start):
        blocks.append(block)
        if (count := count + len(block)) >= most:
            break
    return np.concatenate(blocks)[:most]
