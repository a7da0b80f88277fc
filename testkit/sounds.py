"""Whistled words, recordings of them, and a small model that tells them apart."""

import json

import numpy as np
import onnx
import soundfile

from edgeq.features import FrontEnd
from testkit.graphs import Builder

RATE = 16_000
PITCHES = {"_silence_": 0, "high": 3000, "low": 500}
FRONT_END = "rate=16000,window=480,hop=320,bands=8,low=100,high=5000,floor=0.001"


def word(name, seconds=0.3, rate=RATE, loudness=0.3):
    times = np.arange(round(seconds * rate)) / rate
    return loudness * np.hanning(len(times)) * np.sin(2 * np.pi * PITCHES[name] * times)


def recording(words, seconds, rate=RATE, seed=0):
    """Faint noise, with each of the (start, name) in `words`."""
    sound = np.random.default_rng(seed).normal(0, 0.001, round(seconds * rate))
    for start, name in words:
        said = word(name, rate=rate)
        sound[round(start * rate) :][: len(said)] += said
    return sound


def write_clips(folder, count=12):
    """A folder for each class, with clips of half a second."""
    for number in range(count):
        for name in PITCHES:
            (folder / name).mkdir(parents=True, exist_ok=True)
            clip = recording([(0.05 + 0.1 * number / count, name)], 0.5, seed=number)
            soundfile.write(folder / name / f"{number}.wav", clip, RATE)
    return folder


def write_noise(folder):
    folder.mkdir(parents=True)
    soundfile.write(folder / "hiss.wav", 10 * recording([], 2), RATE)


WORDS = (1.0, "low"), (2.5, "high"), (4.0, "high"), (5.5, "low")


def write_recording(path, words=WORDS, seconds=7, rate=RATE):
    """With a label track beside it, as Audacity exports one."""
    soundfile.write(path, recording(words, seconds, rate), rate)
    path.with_suffix(".txt").write_text("".join(f"{x}\t{x + 0.3}\t{name}\n" for x, name in words))
    return path


def pitch_model(path, frames=23):
    """It takes the features of FRONT_END, and scores how long each pitch's band is loud."""
    front, g = FrontEnd.parse(FRONT_END), Builder(8, frames)
    bands = [front.filters[round(x * front.fft / RATE)].argmax() for x in (3000, 500)]
    weights = np.zeros((2, 8, 3))
    weights[[0, 1], bands] = 1 / 4
    x = g.op("Conv", g.quant("x", 8, 1 / 8, signed=1), g.quant(weights, 8, 1 / 4, signed=1))
    x = g.op("Flatten", g.op("GlobalAveragePool", g.quant(x, 2, 1 / 2)))
    x = g.op("MatMul", x, g.quant(np.array([[0, 12.0, 0], [0, 0, 12]]), 8, 1, signed=1))
    model = g.model(g.op("Add", x, np.array([3.0, 0, 0])))
    onnx.helper.set_model_props(model, {"edgeq.classes": json.dumps([*PITCHES])})
    onnx.save(model, path)
    return path
