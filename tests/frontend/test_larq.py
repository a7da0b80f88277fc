"""Larq's layers in the operators that TensorFlow 2.15 converts examples/larq_recipe.py to.

TensorFlow is too large to install for the tests, so the file is written here, and LiteRT runs it.
"""

import numpy as np
import pytest

import edgeq
from testkit.float_models import float_kernels, on_host, on_qonnx
from testkit.tflite_files import RANDOM, SAME, VALID, File, ints, litert_output, normal

SIDE = 12


class LarqFile(File):
    def same(self, kind, x, *constants, options=None):
        inputs = [x, *(np.asarray(constant, float) for constant in constants)]
        return self.op(kind, inputs, tuple(self.graph.tensors[x].shape), options)

    def sign(self, x):
        return self.same("SIGN", self.same("ADD", self.same("SIGN", x), 0.1, options="Add"))

    def heaviside(self, x):
        return self.same("SIGN", self.same("RELU", x))

    def dorefa(self, x, bits=2):
        clipped, levels = self.same("RELU", self.same("MINIMUM", x, 1)), 2**bits - 1
        rounded = self.same("ROUND", self.same("MUL", clipped, levels, options="Mul"))
        return self.same("MUL", rounded, 1 / levels, options="Mul")

    def with_ones_around(self, x):
        _, side, _, channels = self.graph.tensors[x].shape
        pads = ints([0, 0], [1, 1], [1, 1], [0, 0])
        return self.op("PADV2", [x, pads, np.array(1.0)], (1, side + 2, side + 2, channels))

    def conv(self, x, padding=VALID, values=(-1, 1), is_normalized=True):
        """The converter folds a batch norm into the weights. Without one, many sums are zero."""
        _, side, _, channels = self.graph.tensors[x].shape
        gains = normal(32, 1, 1, 1) / channels**0.5 / 3 if is_normalized else 1.0
        inputs = [
            x,
            RANDOM.choice(values, (32, 3, 3, channels)) * gains,
            normal(32) / 4 * is_normalized,
        ]
        side -= 2 * (padding == VALID)
        fields = {"padding": padding, "strideH": 1, "strideW": 1}
        return self.op("CONV_2D", inputs, (1, side, side, 32), "Conv2D", **fields)


def network(path, quantizes_pixels=True):
    file = LarqFile((1, SIDE, SIDE, 1))
    x = file.conv(file.dorefa(0, bits=8) if quantizes_pixels else 0)
    x = file.conv(file.with_ones_around(file.sign(x)), is_normalized=False)
    x = file.conv(file.sign(x), SAME)
    x = file.conv(file.dorefa(x), values=(-1, 0, 1))
    x = file.sign(file.op("RESHAPE", [file.conv(file.heaviside(x)), ints(-1, 1152)], (1, 1152)))
    weights = RANDOM.choice([-0.1, 0.1], (10, 1152))
    return file.save(path, file.op("FULLY_CONNECTED", [x, weights, -1], (1, 10), "FullyConnected"))


def pictures(count):
    return RANDOM.integers(0, 256, (count, SIDE, SIDE, 1)).astype(np.float32) / 255


def test_the_recipes_layers_equal_litert_on_the_binary_kernels(tmp_path):
    path, samples = network(tmp_path / "m.tflite"), pictures(3)
    expected = np.concatenate([litert_output(path, x[None]) for x in samples])
    np.testing.assert_allclose(edgeq.load(path).run(samples), expected, atol=1e-4)
    assert edgeq.verify(path, samples).verified
    kernels = [layer.kernel for layer in edgeq.info(path).layers]
    assert kernels[2:-1] == [*["conv_table"] * 4, "dense_sliced"] and not float_kernels(path)


@pytest.mark.slow
@pytest.mark.parametrize("quantizes_pixels", [True, False])
def test_quantize_keeps_what_larq_trained_and_takes_the_rest_out_of_float(
    tmp_path, quantizes_pixels
):
    path, samples = network(tmp_path / "m.tflite", quantizes_pixels), pictures(8)
    raw = edgeq.Data(np.rint(samples * 255).astype(np.uint8), std=255)
    result = edgeq.quantize(path, raw, output=tmp_path / "q.onnx")
    assert [x.precision for x in result.layers] == ["w1a8", "w1a2", "w1a2", "w2a2", "w1a2", "w1a2"]
    assert not float_kernels(result.output)
    expected = edgeq.load(path).run(samples)
    for outputs in on_host(result.output, samples[:2]), on_qonnx(result.output, samples[:2]):
        np.testing.assert_allclose(*outputs.values(), expected[:2], atol=1e-4)


@pytest.mark.slow
def test_fine_tuning_reaches_the_layers_before_larqs_quantizers(tmp_path):
    import torch

    calibrator, samples = edgeq.Calibrator(network(tmp_path / "m.tflite")), pictures(8)
    calibrator.refine(samples)
    module = calibrator.prepare()
    module(torch.tensor(samples)).square().sum().backward()
    assert next(module.parameters()).grad.abs().max() > 0
    assert not float_kernels(calibrator.export(tmp_path / "q.onnx", module).output)
