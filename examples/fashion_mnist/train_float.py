"""Trains the float Fashion-MNIST classifier that `quantize.py` starts from: plain PyTorch.

    python examples/fashion_mnist/train_float.py -o float.onnx

It never opens the test images.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

DATA = Path("/usr/share/datasets/fashion-mnist")
BATCH = 64


def block(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    ]


def network() -> nn.Sequential:
    return nn.Sequential(
        *block(1, 32),
        *block(32, 32),
        nn.MaxPool2d(2),
        *block(32, 64),
        *block(64, 64),
        nn.MaxPool2d(2),
        *block(64, 64),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(64 * 3 * 3, 10),
    )


def read_training_set(folder: Path) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Images as pixel / 255, and their labels."""
    pixels = gzip.decompress((folder / "train-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / "train-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 1, 28, 28)
    return images / np.float32(255), np.frombuffer(labels, np.uint8, offset=8).astype(np.int64)


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor, epochs: int) -> None:
    iterations = len(images) // BATCH
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, epochs * iterations)
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.randperm(len(images))[: iterations * BATCH].split(BATCH):
            mirror = torch.rand(BATCH, 1, 1, 1) < 0.5
            scores = model(torch.where(mirror, images[batch].flip(3), images[batch]))
            loss = nn.functional.cross_entropy(scores, labels[batch], label_smoothing=0.05)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}/{epochs}: loss {total / iterations:.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("float.onnx"))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--epochs", type=int, default=8)
    args = parser.parse_args()
    if not args.data.is_dir():
        parser.error(f"{args.data} is missing: install dataset-fashion-mnist, or pass --data")

    torch.manual_seed(0)
    model = network().to(memory_format=torch.channels_last)
    images, labels = read_training_set(args.data)
    train(model, torch.from_numpy(images), torch.from_numpy(labels), args.epochs)
    model.eval().to(memory_format=torch.contiguous_format)
    torch.onnx.export(
        model,
        (torch.zeros(1, 1, 28, 28),),
        args.output,
        input_names=["image"],
        output_names=["scores"],
        dynamo=False,
    )


if __name__ == "__main__":
    main()
