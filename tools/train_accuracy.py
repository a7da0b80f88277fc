"""Measures the figures of docs/training.md: each run trains with the `edgeq train` command, and is
then scored on its test set by the C runtime and timed on the emulated stm32.

    python tools/train_accuracy.py DATA [RUN ...]

DATA is a folder with the files that the runs name. The READMEs of examples/keywords and
examples/cifar10 describe them, and examples/exercises/recordings.py writes the two logs.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import edgeq

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
FASHION = "/usr/share/datasets/fashion-mnist/{}-images-idx3-ubyte.gz"
UNLABELLED = "unlabelled.npy"
RUNS = {
    "keywords": ("mfcc_train.npz", "mfcc_test.npz", "--max-cycles 1000000 --minutes 5"),
    "keywords-taught": (
        UNLABELLED,
        "mfcc_test.npz",
        "--max-cycles 1000000 --minutes 10 --teacher mlperf_dscnn_int8.tflite",
    ),
    "fashion": (
        FASHION.format("train"),
        FASHION.format("t10k"),
        "--max-cycles 2500000 --minutes 10",
    ),
    "exercises": ("train.csv", "test.csv", "--max-cycles 1000000 --minutes 5"),
}
SHIPPED = {"keywords/mfcc.onnx": "mfcc_test.npz", "cifar10/model.onnx": "cifar10_test.npz"}
MEMORY = "memory"


def train(data: Path, options: str, home: Path, scratch: Path) -> tuple[float, int]:
    """Writes net.onnx into `scratch`. Returns the command's wall time and its peak memory."""
    files = "--data", data, "-o", scratch / "net.onnx", "--report", scratch
    start, peak = time.monotonic(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "edgeq", "train", *files, *options.split()], cwd=home
    )
    while True:
        peak = max(peak, process.memory_info().rss)
        try:
            if process.wait(0.2):
                raise subprocess.CalledProcessError(process.returncode, "edgeq train")
            return time.monotonic() - start, peak
        except psutil.TimeoutExpired:
            continue


def figures(model: Path, test: Path, scratch: Path) -> str:
    score, built = edgeq.evaluate(model, test), edgeq.build(model, board="stm32", output=scratch)
    timed = edgeq.bench(scratch, port="emu")
    assert timed.verified
    return (
        f"{score.accuracy:.2%} of {score.samples:,}; {timed.cycles:,} cycles, "
        f"{1000 * timed.seconds:.1f} ms; image {built.image_bytes:,}, arena {built.arena_bytes:,}"
    )


def peak_memory(count: int, scratch: Path) -> str:
    random, folder = np.random.default_rng(0), scratch / f"pictures{count}"
    for number in range(count):
        (folder / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        pixels = random.integers(256, size=(96, 96, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / "ab"[number % 2] / f"{number}.bmp")
    _, peak = train(folder, "--max-ms 20 --epochs 1 --shape 96x96x3", scratch, scratch)
    return f"{peak >> 20} MiB for {count:,} pictures"


def measure(name: str, home: Path, scratch: Path) -> str:
    if name == MEMORY:
        return ", ".join(peak_memory(count, scratch) for count in (3_000, 30_000))
    if name in SHIPPED:
        return figures(EXAMPLES / name, home / SHIPPED[name], scratch)
    data, test, options = RUNS[name]
    if data == UNLABELLED:
        np.save(data := scratch / UNLABELLED, np.load(home / "mfcc_train.npz")["inputs"])
    seconds, _ = train(home / data, options, home, scratch)
    return f"{figures(scratch / 'net.onnx', home / test, scratch)}; {seconds:.0f} s"


def main() -> None:
    known = [*RUNS, *SHIPPED, MEMORY]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(known))
    parser.add_argument("--keep", type=Path, help="a folder for the trained models")
    args = parser.parse_args()
    if unknown := set(args.runs) - set(known):
        parser.error(f"there is no run {min(unknown)!r}: use {', '.join(known)}")
    for name in args.runs or known:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}: {measure(name, args.data.resolve(), Path(scratch))}", flush=True)
            if args.keep and name in RUNS:
                shutil.copy(Path(scratch) / "net.onnx", args.keep / f"{name}.onnx")


if __name__ == "__main__":
    main()
