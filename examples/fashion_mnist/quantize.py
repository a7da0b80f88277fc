"""Makes edgeq's bundled W1A2 classifier from the float model beside this file, and tries it out.

    python examples/fashion_mnist/quantize.py

It writes `fashion.onnx` and `samples.npz` (the first test image of each class), builds firmware,
scores the model and times it on an emulated board. The test images are opened only once the model
has been written.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import edgeq

CLASSES = [
    "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
    "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
]  # fmt: skip


def read_split(
    folder: Path, split: str, count: int | None
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Raw pixels and their labels, from a pair of IDX files."""
    pixels = gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 1, 28, 28)
    return images[:count], np.frombuffer(labels, np.uint8, offset=8)[:count]


def show_progress(stage: str, done: int, total: int) -> None:
    if done == total or done % 100 == 0:
        print(f"\r{stage}: {done / total:4.0%}", end="\n" if done == total else "", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("edgeq-out/fashion"))
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--model", type=Path, default=Path(__file__).with_name("float.onnx"))
    parser.add_argument("--epochs", type=int, default=4, help="0 needs no PyTorch")
    parser.add_argument("--images", type=int, help="use only so many images of each set")
    args = parser.parse_args()
    if not args.data.is_dir():
        parser.error(f"{args.data} is missing: install dataset-fashion-mnist, or pass --data")

    images, labels = read_split(args.data, "train", args.images)
    with_mirrors = np.concatenate([images, images[..., ::-1]]), np.tile(labels, 2)
    model = args.output / "fashion.onnx"
    result = edgeq.quantize(
        args.model,
        edgeq.Data(*with_mirrors, classes=CLASSES, std=255),
        output=model,
        epochs=args.epochs,
        progress=show_progress,
    )

    images, labels = read_split(args.data, "t10k", args.images)
    firsts = np.unique(labels, return_index=True)[1]
    samples = images[firsts] / np.float32(255)
    np.savez_compressed(args.output / "samples.npz", inputs=samples, labels=labels[firsts])

    edgeq.build(model, board="stm32", output=args.output)
    scored = edgeq.evaluate(model, (images, labels), output=args.output)
    print(f"{scored.accuracy:.2%} of {scored.samples:,} test images")
    timed = edgeq.bench(args.output, port="emu")
    print(f"{result.weight_bytes:,} bytes of weights; {timed.seconds:.3f} s ({timed.timing})")
    print(f"See {args.output / 'report.html'}")


if __name__ == "__main__":
    main()
