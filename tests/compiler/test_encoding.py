"""The input quantizer in C gives the integers of the one in numpy."""

from dataclasses import replace

import numpy as np
import pytest

from edgeq.api.model import compiled
from edgeq.compiler.encoding import fast_encoder
from testkit.graphs import Builder


@pytest.mark.parametrize("rounds_first", [False, True])
@pytest.mark.parametrize(("bits", "signed", "zero"), [(8, 1, 3), (8, 0, 0), (3, 0, 1)])
def test_ties_and_extremes(tmp_path, bits, signed, zero, rounds_first):
    g = Builder(3, 5, 7)
    x = g.quant(g.op("Mul", "x", 2.0), bits, 0.25, zero, signed)
    lowered = compiled(g.save(tmp_path / "m.onnx", g.conv(x, 3, 4, bits=8))).lowered
    quantizer = replace(lowered.input.quantizer, rounds_first=rounds_first)
    lowered = replace(lowered, input=replace(lowered.input, quantizer=quantizer))
    ties = np.float32(g.random.integers(-600, 600, (20, 3, 5, 7)) / 16)
    samples = np.concatenate([ties, np.nextafter(ties, 99), np.nextafter(ties, -99), ties * 1e36])
    encode = fast_encoder(lowered)
    assert encode != lowered.input.encode
    np.testing.assert_array_equal(encode(samples), lowered.input.encode(samples))


def test_the_raw_pixels_of_the_bundled_example():
    model = compiled(None)
    samples, lowered = model.random_inputs(3), model.lowered
    expected = lowered.input.encode(samples)
    np.testing.assert_array_equal(fast_encoder(lowered)(samples).ravel(), expected.ravel())
