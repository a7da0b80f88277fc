"""Quantizers that export correctly from Brevitas, in a small residual network for Fashion-MNIST.

    python examples/brevitas_recipe.py

It trains the network briefly, exports it, compares edgeq with PyTorch, and times it on an emulated
board.
"""

import argparse
import gzip
from pathlib import Path

import brevitas.nn as qnn
import numpy as np
import torch
from brevitas.export import export_qonnx
from brevitas.inject.enum import ScalingImplType
from brevitas.quant import (
    Int8ActPerTensorFloat,
    Int8WeightPerChannelFloat,
    SignedBinaryActPerTensorConst,
    SignedBinaryWeightPerTensorConst,
    Uint8ActPerTensorFloat,
)
from torch import nn

import edgeq

# This stands in for weight_bit_width=1, which exports an infinite scale.
BinaryWeights = SignedBinaryWeightPerTensorConst
# This stands in for QuantReLU(bit_width=1), which exports a constant.
BinaryActivations = SignedBinaryActPerTensorConst


class TernaryWeights(Int8WeightPerChannelFloat):
    """Weights of two bits over a narrow range: -1, 0 and 1."""

    bit_width = 2


class TwoBitActivations(Uint8ActPerTensorFloat):
    bit_width = 2
    scaling_impl_type = ScalingImplType.PARAMETER
    min_val = 0.0
    max_val = 2.0


def conv(inputs: int, outputs: int, weights: type, **options: int) -> nn.Sequential:
    layer = qnn.QuantConv2d(
        inputs, outputs, 3, padding=1, bias=False, weight_quant=weights, **options
    )
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    """A residual block. Its sum needs no quantizer of its own on either branch."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = conv(channels, channels, BinaryWeights)
        self.activation = qnn.QuantReLU(act_quant=TwoBitActivations)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.activation(self.branch(x) + x)


def network() -> nn.Sequential:
    return nn.Sequential(
        # Without a quantizer on the input, the first layer would run in float.
        qnn.QuantIdentity(act_quant=Int8ActPerTensorFloat),
        conv(1, 32, Int8WeightPerChannelFloat, stride=2),
        qnn.QuantReLU(act_quant=TwoBitActivations),
        Residual(32),
        conv(32, 32, BinaryWeights, groups=32, stride=2),
        qnn.QuantIdentity(act_quant=BinaryActivations),
        conv(32, 64, TernaryWeights),
        qnn.QuantReLU(act_quant=TwoBitActivations),
        nn.MaxPool2d(2),
        nn.Flatten(),
        qnn.QuantLinear(64 * 3 * 3, 10, weight_quant=Int8WeightPerChannelFloat),
    )


def read(folder: Path, split: str, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The first images, as pixel / 255, and their labels."""
    pixels, labels = (
        np.frombuffer(gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    images = torch.tensor(pixels[16:].reshape(-1, 1, 28, 28)[:count]) / 255
    return images, torch.tensor(labels[8:][:count]).long()


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    batches = torch.randperm(len(images)).split(32)
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=len(batches))
    for batch in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("edgeq-out/brevitas"))
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--images", type=int, default=60_000, help="images to train on, once each")
    args = parser.parse_args()
    if not args.data.is_dir():
        parser.error(f"{args.data} is missing: install dataset-fashion-mnist, or pass --data")

    torch.manual_seed(0)
    model, path = network(), args.output / "net.onnx"
    train(model, *read(args.data, "train", args.images))
    images, labels = read(args.data, "t10k", 500)
    with torch.no_grad():
        expected = model.eval()(images).numpy()
    args.output.mkdir(parents=True, exist_ok=True)
    export_qonnx(model, images[:1], export_path=str(path), dynamo=False)

    differences = np.abs(edgeq.load(path).run(images.numpy()) - expected).max(axis=1)
    print(f"{(differences < 1e-3).sum()} of {len(images)} test images get PyTorch's scores")
    edgeq.build(path, board="stm32", output=args.output)
    scores = edgeq.evaluate(path, (images.numpy(), labels.numpy()), output=args.output)
    bench = edgeq.bench(args.output, port="emu")
    print(f"{scores.accuracy:.1%} right, in {bench.cycles:,} {bench.timing} cycles")
    print(f"The board's outputs are verified: {bench.verified}. See {scores.report}.")


if __name__ == "__main__":
    main()
