"""Measures the figures of docs/streaming.md: python tools/listening.py MODEL CLIPS NOISE

It joins the clips of a folder into one recording, in random order and with pauses of a half to one
and a half seconds, over noise that never stops. It counts the events there, and times the stream.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import edgeq
from edgeq.data.folders import files_under
from edgeq.data.sound import is_sound, read_pcm

RATE = 16_000
_QUIETER = 20, 10
"""The decibels by which the noise lies below the median clip."""


def write_recording(path: Path, clips: Path, noise: Path, decibels: float) -> None:
    """Writes its label track too. Each stretch of noise is from a file drawn at random."""
    random = np.random.default_rng(0)
    names = random.permutation([*filter(is_sound, files_under(clips))]).tolist()
    sounds = [read_pcm(clips / name, RATE) / 32768 for name in names]
    noises = [read_pcm(noise / name, RATE) / 32768 for name in filter(is_sound, files_under(noise))]
    level = np.median([sound.std() for sound in sounds]) * 10 ** (-decibels / 20)
    lines, start = [], 0.0
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for name, sound in zip(names, sounds, strict=True):
            pause, source = (
                int(random.uniform(0.5, 1.5) * RATE),
                noises[random.integers(len(noises))],
            )
            under = np.resize(np.roll(source, random.integers(len(source))), pause + len(sound))
            file.write((np.pad(sound, (pause, 0)) + under * level / source.std()).clip(-1, 1))
            end = start + len(under) / RATE
            lines.append(f"{start + pause / RATE}\t{end}\t{Path(name).parent.name}\n")
            start = end
        file.write(np.zeros(RATE))
    path.with_suffix(".txt").write_text("".join(lines), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "clips", "noise":
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    model = edgeq.load(args.model)
    print(f"Clips: {edgeq.evaluate(model, args.clips).accuracy:.2%}")
    with tempfile.TemporaryDirectory() as scratch:
        for decibels in _QUIETER:
            write_recording(path := Path(scratch, "long.wav"), args.clips, args.noise, decibels)
            heard = edgeq.evaluate(model, path)
            print(
                f"Noise {decibels} dB below: {heard.value:.1%} of {heard.samples:,} words, and "
                f"{(heard.false_events_per_hour or 0) / 60:.2f} false events a minute, in "
                f"{(heard.seconds or 0) / 60:.0f} minutes"
            )
        for board in "stm32", "pico":
            edgeq.build(model, board=board, output=(folder := Path(scratch, board)))
            clip, hop = (edgeq.bench(folder, port="emu", stream=x) for x in (False, True))
            load = hop.cycles_per_second or 0
            print(
                f"{board}: a clip {clip.cycles:,} cycles, a hop {hop.cycles:,}, a second "
                f"{load:,.0f} ({load / hop.clock_hz:.1%}); {hop.ram_bytes:,} bytes of RAM"
            )


if __name__ == "__main__":
    main()
