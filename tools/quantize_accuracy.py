"""Measures the accuracy figures of docs/quantizing.md, on the C runtime.

    python tools/quantize_accuracy.py CORPUS [RUN ...]

Without a RUN it makes them all. The scored samples take no part in quantizing: they are the
Fashion-MNIST test set, or the second half of a corpus data set whose first half calibrates.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import edgeq
from edgeq.data import InputSpec, open_dataset

FASHION = Path("/usr/share/datasets/fashion-mnist")
TRAIN, TEST = (
    edgeq.Data(FASHION / f"{split}-images-idx3-ubyte.gz", std=255) for split in ("train", "t10k")
)
FASHION_MODEL = "float/fashion_float.onnx"
OTHERS = {
    "mnist": ("float/onnxzoo_mnist.onnx", "data/mnist_test.npz"),
    "kws": ("float/alibaba_kws.onnx", "data/keywords.npz"),
    "dscnn": ("float/mlperf_dscnn_float32.tflite", "data/keywords.npz"),
}


def measure(model: Path, known: Any, scored: Any, output: Path, **options: Any) -> str:
    start = time.process_time()
    result = edgeq.quantize(model, known, output=output, **options)
    seconds = time.process_time() - start
    mix = " ".join(layer.precision for layer in result.layers)
    accuracy = edgeq.evaluate(output, scored).accuracy
    return f"{accuracy:.2%}, {result.weight_bytes:,} bytes, {seconds:.0f} CPU s: {mix}"


def fashion(corpus: Path, output: Path, **options: Any) -> str:
    return measure(corpus / FASHION_MODEL, TRAIN, TEST, output, **options)


def halves(name: str, corpus: Path, output: Path, **options: Any) -> str:
    model, data = (corpus / path for path in OTHERS[name])
    arrays = np.load(data)
    known, scored = zip(*(np.split(arrays[key], 2) for key in ("inputs", "labels")), strict=True)
    return measure(model, known, scored, output, **options)


def agreement(corpus: Path, output: Path) -> str:
    """Fine-tunes a module in a user's own loop, and compares it with its export."""
    import torch

    train, test = (open_dataset(data, InputSpec((1, 28, 28))) for data in (TRAIN, TEST))
    calibrator = edgeq.Calibrator(corpus / FASHION_MODEL)
    calibrator.refine(train.floats(np.arange(1024)))
    module, labels = calibrator.prepare(), torch.tensor(train.labels(10))
    optimizer = torch.optim.Adam(module.parameters(), 3e-4)
    for batch in np.arange(200 * 64).reshape(-1, 64):
        optimizer.zero_grad()
        scores = module(torch.tensor(train.floats(batch)))
        torch.nn.functional.cross_entropy(scores, labels[batch]).backward()
        optimizer.step()
    calibrator.export(output, module.eval())
    with torch.no_grad():
        classes = torch.cat([module(torch.tensor(x)).argmax(1) for x in test.batches()]).numpy()
    same = (edgeq.run(output, test.floats()).predictions == classes).sum()
    return f"PyTorch and the C runtime agree on {same:,} of {len(test):,} test images"


RUNS: dict[str, Callable[[Path, Path], str]] = {
    "fashion-w1a2": fashion,
    "fashion-int8": partial(fashion, precision="int8"),
    "fashion-1-epoch": partial(fashion, epochs=1),
    "fashion-5-epochs": partial(fashion, epochs=5),
    "fashion-agreement": agreement,
}
for _name in OTHERS:
    RUNS[f"{_name}-fp32"] = partial(halves, _name, precision="fp32")
    RUNS[f"{_name}-w1a2"] = partial(halves, _name)
    RUNS[f"{_name}-max-drop"] = partial(halves, _name, max_drop=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    args = parser.parse_args()
    if unknown := set(args.runs) - set(RUNS):
        parser.error(f"there is no run {min(unknown)!r}: use {', '.join(RUNS)}")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for name in args.runs or RUNS:
            print(f"{name}: {RUNS[name](args.corpus, Path(folder) / f'{name}.onnx')}", flush=True)


if __name__ == "__main__":
    main()
