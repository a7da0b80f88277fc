"""Small seeded stand-ins for the files and variables that the docs expect a user to have.

All but the examples' data sets, the sounds and the logs belong to one problem, which has the
bundled example's shape: grey pictures of 28 x 28 in ten classes.
"""

import csv
import re
import shutil
from functools import partial

import numpy as np
from PIL import Image

import edgeq
from edgeq.api.model import EXAMPLE_MODEL
from testkit import sounds
from testkit.graphs import Builder
from testkit.marked_pictures import scenes, write_masks, write_voc, write_yolo

SHAPE, CLASS_COUNT = (1, 28, 28), 10


def labelled(shape, class_count, count, seed):
    """Samples from 0 to 1 and their labels. Each class is its own pattern under a little noise."""
    patterns = np.random.default_rng(0).random((class_count, *shape))
    labels = np.arange(count) % class_count
    noise = np.random.default_rng(seed).random((count, *shape))
    return (0.8 * patterns[labels] + 0.2 * noise).astype(np.float32), labels


def _as_bytes(samples):
    return np.rint(255 * samples).astype(np.uint8)


def _arrays(path, count, seed, shape=SHAPE, class_count=CLASS_COUNT, convert=np.asarray):
    inputs, labels = labelled(shape, class_count, count, seed)
    np.savez(path, inputs=convert(inputs), labels=labels)


def _pictures(path):
    names = [name.replace("/", "-") for name in edgeq.load().classes]
    inputs, labels = labelled(SHAPE, CLASS_COUNT, 60, seed=3)
    for number, (pixels, label) in enumerate(zip(_as_bytes(inputs), labels, strict=True)):
        (path / names[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[0]).save(path / names[label] / f"{number}.png")


def _sensor_log(path, seed):
    """Three axes at 50 Hz, in twelve recordings of three activities that differ in their rhythm."""
    random, times = np.random.default_rng(seed), np.arange(512) / 50
    rows = [["time", "x", "y", "z", "recording", "label"]]
    for recording, label in enumerate(["rest", "walk", "run"] * 4):
        waves = np.sin(np.outer(times, [5, 7, 11]) * (recording % 3))
        counts = np.rint(800 * waves + random.normal(0, 50, waves.shape)).astype(int).tolist()
        rows += [[time, *x, recording, label] for time, x in zip(times, counts, strict=True)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _fitted_head(features, labels):
    """The weights of a dense layer that tells the classes from these features, by least squares."""
    targets = 8 * np.eye(labels.max() + 1)[labels]
    return np.linalg.lstsq(features.reshape(len(labels), -1), targets, rcond=0.01)[0]


def _float_onnx(path):
    g, x = Builder(*SHAPE), "x"
    for channels in 1, 16, 16:
        weights = g.random.normal(size=(16, channels, 3, 3)) / (2 * channels**0.5)
        x = g.op("Relu", g.op("Conv", x, weights, strides=[2, 2], pads=[1] * 4))
    x = g.op("Flatten", x)
    inputs, labels = labelled(SHAPE, CLASS_COUNT, 100, seed=4)
    head = _fitted_head(edgeq.load(g.save(path, x)).run(inputs), labels)
    g.save(path, g.op("MatMul", x, head))


def _float_tflite(path, shape=(*SHAPE[1:], 1), class_count=CLASS_COUNT):
    from testkit.tflite_files import File  # it needs LiteRT, which only some systems have

    file, head = File(), _fitted_head(*labelled(shape, class_count, 100, seed=4))
    file.graph.tensors[0].shape = [1, *shape]
    flat = file.op("RESHAPE", [0, np.array([1, len(head)])], (1, len(head)))
    file.save(path, file.op("FULLY_CONNECTED", [flat, head.T], (1, class_count), "FullyConnected"))


def _table(path):
    x = np.random.default_rng(0).normal(size=(200, 3))
    rows = np.column_stack([x, 70 + 9 * x[:, 0], 40 + 12 * x[:, 1]])
    np.savetxt(path, rows, "%.3f", ",", header="a,b,c,mass,age", comments="")


def _blood_cells(path):
    """Pascal VOC's layout, with two of the example's classes."""
    write_voc(path, scenes(30))
    for file in path.rglob("*.xml"):
        file.write_text(re.sub(r">red[^<]*", ">RBC", file.read_text()).replace(">blue", ">WBC"))
    (path / "ImageSets/Main").mkdir(parents=True)
    for part, numbers in ("trainval", range(24)), ("test", range(24, 30)):
        (path / f"ImageSets/Main/{part}.txt").write_text("".join(f"{x:03}\n" for x in numbers))


_keywords = partial(_arrays, shape=(49, 10, 1), class_count=12)
_cifar10 = partial(_arrays, shape=(32, 32, 3), convert=_as_bytes)

FILES = {
    "net.onnx": partial(shutil.copy, EXAMPLE_MODEL),
    "float.onnx": _float_onnx,
    "model.tflite": _float_tflite,
    "mlperf_dscnn_float32.tflite": partial(_float_tflite, shape=(49, 10, 1), class_count=12),
    "boxes": lambda path: write_yolo(path, scenes(30)),
    "outlines": lambda path: write_masks(path, scenes(30)),
    "blood_cells": _blood_cells,
    "table.csv": _table,
    "clips": sounds.write_clips,
    "noise": sounds.write_noise,
    "speech/train": sounds.write_clips,
    "speech/noise": sounds.write_noise,
    "long.wav": sounds.write_recording,
    "features.onnx": sounds.pitch_model,
    "train.npz": partial(_arrays, count=200, seed=1),
    "test.npz": partial(_arrays, count=20, seed=2),
    "pictures": _pictures,
    "log.csv": partial(_sensor_log, seed=1),
    "train.csv": partial(_sensor_log, seed=1),
    "test.csv": partial(_sensor_log, seed=2),
    "mfcc_train.npz": partial(_keywords, count=72, seed=1),
    "mfcc_test.npz": partial(_keywords, count=24, seed=2),
    "cifar10_train.npz": partial(_cifar10, count=60, seed=1),
    "cifar10_test.npz": partial(_cifar10, count=20, seed=2),
}
"""For each name, the function that writes that file or folder, given its path."""


def _images():
    return labelled(SHAPE, CLASS_COUNT, 40, seed=1)[0]


def _loader():
    import torch

    inputs, labels = map(torch.from_numpy, labelled(SHAPE, CLASS_COUNT, 40, seed=1))
    return list(zip(inputs.split(20), labels.split(20), strict=True))


VARIABLES = {"images": _images, "batches": lambda: np.split(_images(), 2), "loader": _loader}
"""For each name that the docs' Python leaves to its reader, the function that makes a value."""
