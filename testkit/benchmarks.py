"""The benchmark models: well-known shapes and precisions, with weights from a seed."""

from dataclasses import replace
from functools import partial

import onnx

from testkit.seeded_layers import Codes, SeededNetwork

A2, A4, A8 = Codes(2), Codes(4), Codes(8)
TERNARY = Codes(2, signed=True, narrow=True)
INT8 = Codes(8, signed=True)
INT8_RELU = Codes(8, signed=True, zero=-128)
INT8_OFFSET = Codes(8, signed=True, zero=20)
"""An int8 tensor with a zero point, as TFLite gives a result that no ReLU follows."""

NO_PADS = 0, 0, 0, 0
END_PADS = 0, 0, 1, 1
"""TensorFlow's "same" padding for a 3 x 3 kernel with a stride of 2 on an even side."""


def conv_layer(side, inputs, outputs, bits=1, codes=A2, input_codes=None, **window):
    net = SeededNetwork(inputs, side, side)
    sums = net.conv(net.input(input_codes or codes), outputs, bits, **window)
    return net.model(net.activate(sums, codes))


def dense_layer(inputs, outputs):
    net = SeededNetwork(inputs)
    return net.model(net.activate(net.dense(net.input(A2), outputs, 1), A2))


def vgg28():
    """The bundled example's shape: W1A2 between an 8-bit first layer and an 8-bit head."""
    net = SeededNetwork(1, 28, 28)
    x = net.activate(net.conv(net.input(A8), 32, 8), A2)
    for block in [32], [64, 64], [64]:
        for channels in block:
            x = net.activate(net.conv(x, channels, 1), A2)
        x = net.max_pool(x)
    return net.model(net.dense(net.flatten(x, 9), 10, 8))


def _binary_head(net, x, widths):
    for width in widths:
        x = net.activate(net.dense(x, width, 1), TERNARY)
    return net.model(net.dense(x, 10, 1))


def cnv():
    """FINN's CNV for CIFAR-10 (Umuroglu and others, 2017)."""
    net = SeededNetwork(3, 32, 32)
    x = net.input(INT8)
    for channels in 64, 128, 256:
        for _ in range(2):
            x = net.activate(net.conv(x, channels, 1, pads=NO_PADS), TERNARY)
        if channels < 256:
            x = net.max_pool(x)
    return _binary_head(net, net.flatten(x, 1), [512, 512])


def tfc():
    """FINN's TFC for MNIST: three hidden layers of 64."""
    net = SeededNetwork(1, 28, 28)
    return _binary_head(net, net.flatten(net.input(TERNARY), 28 * 28), [64, 64, 64])


def resnet():
    """Three residual blocks at W1A2, whose branches are added before they are quantized."""
    net = SeededNetwork(3, 32, 32)
    x = net.activate(net.conv(net.input(INT8), 16, 8), A2, 0.6)
    for channels, stride in (16, 1), (32, 2), (48, 2):
        branch = net.activate(net.conv(x, channels, 1, stride=stride), A2, 0.7)
        branch = net.normalize(net.conv(branch, channels, 1), 0.8)
        if stride > 1:
            x = net.normalize(net.conv(x, channels, 1, (1, 1), stride), 0.8)
        x = net.quantize(net.add(branch, x), A2, 1.1)
    return net.model(net.dense(net.average(x), 10, 8))


def fcn():
    """A small segmenter at W1A2, whose upsampled features are joined to its first layer's."""
    net = SeededNetwork(1, 24, 20)
    first = net.activate(net.conv(net.input(INT8), 16, 8), A2, 0.55)
    x = net.max_pool(first)
    for scale in 0.8, 0.7:
        x = net.activate(net.conv(x, 24, 1), A2, scale)
    x = net.activate(net.conv(net.concat(net.upsample(x), first), 16, 1), A2, 0.9)
    return net.model(net.normalize(net.conv(x, 2, 8, (1, 1))))


def _separable(net, x, outputs, stride=1):
    pads = END_PADS if stride > 1 else None
    sums = net.conv(x, x.channels, 8, stride=stride, pads=pads, groups=x.channels)
    return net.activate(net.conv(net.activate(sums, INT8_RELU), outputs, 8, (1, 1)), INT8_RELU)


def _int8_head(net, x, classes):
    x = net.quantize(net.average(x), INT8_RELU)
    sums = net.dense(replace(x, spread=x.spread / 3), classes, 8)
    return net.model(net.activate(sums, INT8_OFFSET))


def dscnn():
    """MLPerf Tiny's keyword spotter."""
    net = SeededNetwork(1, 49, 10)
    sums = net.conv(net.input(INT8_OFFSET), 64, 8, (10, 4), 2, pads=[4, 1, 5, 1])
    x = net.activate(sums, INT8_RELU)
    for _ in range(4):
        x = _separable(net, x, 64)
    return _int8_head(net, x, 12)


def resnet8():
    """MLPerf Tiny's picture classifier. Like a converter's, its scales have no round ratios."""
    net = SeededNetwork(3, 32, 32)
    x = net.activate(net.conv(net.input(INT8_RELU), 16, 8), INT8_RELU, 0.04)
    for channels, stride in (16, 1), (32, 2), (64, 2):
        sums = net.conv(x, channels, 8, stride=stride, pads=END_PADS if stride > 1 else None)
        sums = net.conv(net.activate(sums, INT8_RELU, 0.07), channels, 8)
        branch = net.activate(sums, INT8, 0.0317)
        if stride > 1:
            x = net.activate(net.conv(x, channels, 8, (1, 1), stride), INT8_OFFSET, 0.0473)
        x = net.quantize(net.add(x, branch), INT8_RELU, 0.0451 if stride == 1 else 0.0209)
        if stride > 1:  # the ReLU leaves about half of these sums
            x = replace(x, mean=1.2, spread=1.7)
    return _int8_head(net, x, 10)


def vww():
    """MLPerf Tiny's person detector: MobileNet v1 at a quarter of its width."""
    net = SeededNetwork(3, 96, 96)
    x = net.activate(net.conv(net.input(INT8_RELU), 8, 8, stride=2, pads=END_PADS), INT8_RELU)
    x = _separable(net, x, 16)
    for channels, repeats in (32, 1), (64, 1), (128, 5), (256, 1):
        x = _separable(net, x, channels, stride=2)
        for _ in range(repeats):
            x = _separable(net, x, channels)
    return _int8_head(net, x, 2)


def toycar():
    """MLPerf Tiny's autoencoder for anomalous sounds."""
    net = SeededNetwork(640)
    x = net.input(INT8_OFFSET)
    for width in 128, 128, 128, 128, 8, 128, 128, 128, 128:
        x = net.activate(net.dense(x, width, 8), INT8_RELU)
    return net.model(net.activate(net.dense(x, 640, 8), INT8_OFFSET))


MODELS = {
    "conv3x3_16x16x64_64": partial(conv_layer, 16, 64, 64),
    "conv3x3_32x32x32_32": partial(conv_layer, 32, 32, 32),
    "conv3x3_8x8x128_128": partial(conv_layer, 8, 128, 128),
    "conv3x3s2_16x16x64_128": partial(conv_layer, 16, 64, 128, stride=2),
    "conv1x1_16x16x64_128": partial(conv_layer, 16, 64, 128, kernel=(1, 1)),
    "depthwise3x3_16x16x64": partial(conv_layer, 16, 64, 64, groups=64),
    "dense_1024_256": partial(dense_layer, 1024, 256),
    "first3x3_32x32x3_32": partial(conv_layer, 32, 3, 32, 8, input_codes=A8),
    "conv3x3_16x16x64_64_w1a4": partial(conv_layer, 16, 64, 64, 1, A4),
    "conv3x3_16x16x64_64_w1a8": partial(conv_layer, 16, 64, 64, 1, A8),
    "conv3x3_16x16x64_64_w2a4": partial(conv_layer, 16, 64, 64, 2, A4),
    "conv3x3_16x16x64_64_w4a4": partial(conv_layer, 16, 64, 64, 4, A4),
    "conv3x3_16x16x64_64_w8a8": partial(conv_layer, 16, 64, 64, 8, A8),
    "depthwise3x3_16x16x64_w8a8": partial(conv_layer, 16, 64, 64, 8, A8, groups=64),
    "vgg28": vgg28,
    "cnv_w1a2": cnv,
    "tfc_w1a2": tfc,
    "resnet_w1a2": resnet,
    "fcn_w1a2": fcn,
    "dscnn_int8": dscnn,
    "resnet8_int8": resnet8,
    "vww_int8": vww,
    "toycar_int8": toycar,
}
"""A function for each model, which returns it as QONNX. A single layer's name gives its kernel
size, its input and its output channels, and its precision unless that is W1A2."""


def save(name, folder):
    """Writes a model into the folder under its own name, and returns the file's path."""
    path = folder / f"{name}.onnx"
    onnx.save(MODELS[name](), path)
    return path
