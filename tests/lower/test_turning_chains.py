"""Chains that are not monotonic get the right codes, wherever they stand."""

import numpy as np
import pytest

import edgeq
from edgeq.api.model import compiled
from edgeq.network import Lookup
from edgeq.ops import chain
from testkit.float_models import distances, float_kernels, on_host, on_qonnx
from testkit.graphs import Builder, oracle

SLOPES = np.array([-1.0, -0.25, 0.5, -4.0])
EVERY_BYTE = np.arange(-128, 128, dtype=np.float32)[:, None]


def assert_gives(path, inputs, expected):
    model = edgeq.load(path)
    for on in "reference", "host":
        np.testing.assert_array_equal(model.run(inputs, on=on), expected)
    assert not float_kernels(path)


def tables_in(path):
    return sum(isinstance(layer, Lookup) for layer in compiled(path).network.layers)


@pytest.mark.parametrize(("bits", "scale"), [(2, 8), (4, 32), (8, 64)])
@pytest.mark.parametrize("after_a_layer", [False, True])
def test_hard_swish_of_every_value(tmp_path, bits, scale, after_a_layer):
    g, weights = Builder(1), np.array([[1, -1, 3, -7]] if after_a_layer else [[1]])
    x = g.quant("x", 8, signed=1)
    x = g.op("Div", g.op("MatMul", x, weights) if after_a_layer else x, 32.0)
    path = g.save(tmp_path / "m.onnx", g.quant(g.op("HardSwish", x), bits, 1 / scale, signed=1))
    sums = EVERY_BYTE.astype(int) * weights
    swished = sums * np.clip(sums + 96, 0, 192) * scale / (32 * 192)  # in exact integers till here
    codes = np.clip(np.rint(swished), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    assert np.diff(codes[:, 0]).min() < 0 < np.diff(codes[:, 0]).max()
    assert_gives(path, EVERY_BYTE, codes / scale)


def sums(g):
    return g.conv(g.quant("x", 4, signed=1), 3, 4, bits=4, pads=[1] * 4)


def prelu(g, x):
    return g.op("PRelu", x, SLOPES.reshape(4, 1, 1))


GRAPHS = {
    "two bits": lambda g: g.quant(prelu(g, sums(g)), 2, 8.0),
    "a sign": lambda g: g.op("BipolarQuant", g.op("Sub", prelu(g, sums(g)), 8.0), 1.0),
    "two turns": lambda g: g.quant(prelu(g, g.op("Sub", prelu(g, sums(g)), 16.0)), 4, 2.0),
    "narrow codes": lambda g: g.quant(prelu(g, g.quant(sums(g), 2, 8.0, signed=1)), 4, 2.0),
    "after a pool": lambda g: g.quant(
        prelu(g, g.op("MaxPool", g.batch_norm(sums(g), 4), kernel_shape=[2, 2])), 4, 0.5
    ),
    "after branches": lambda g: g.quant(prelu(g, g.op("Add", sums(g), sums(g))), 4, 4.0),
    "before a clamp": lambda g: g.quant(g.op("Max", prelu(g, sums(g)), 4.0), 4, 2.0),
    "more changes than a table has": lambda g: g.quant(prelu(g, sums(g)), 8, 0.25),
}


def qonnx_gives(path, name):
    inputs = edgeq.load(path).random_inputs(8)
    return inputs, np.concatenate([context[name] for context in oracle(path, inputs)])


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_negative_slope(tmp_path, graph):
    g = Builder(3, 5, 6)
    path = g.save(tmp_path / "m.onnx", name := GRAPHS[graph](g))
    assert_gives(path, *qonnx_gives(path, name))
    assert tables_in(path) == (2 if "more" in graph else 1)


def test_a_max_pool_does_not_go_in_front_of_a_turn(tmp_path):
    g = Builder(3, 5, 6)
    name = g.quant(g.op("MaxPool", prelu(g, sums(g)), kernel_shape=[2, 2]), 4, 8.0)
    path = g.save(tmp_path / "m.onnx", name)
    inputs, expected = qonnx_gives(path, name)
    np.testing.assert_array_equal(edgeq.load(path).run(inputs), expected)


def test_the_bounds_of_a_chain_include_its_turns():
    folded = chain.Chain.of(("add", 1), ("leaky", -2), ("mul", -1))
    assert not folded.is_monotonic and chain.Chain.of(("leaky", 2)).is_monotonic
    assert folded.bounds(np.array(-4.0), np.array(2.0)) == (-6, 0)


@pytest.mark.parametrize("readers", [1, 2])
def test_quantize_keeps_a_pooled_negative_slope_in_integers(tmp_path, readers):
    g = Builder(3, 6, 6)
    turned = prelu(g, g.op("Conv", "x", g.random.normal(size=(4, 3, 3, 3))))
    x = g.op("MaxPool", turned, kernel_shape=[2, 2])
    x = g.op("Conv", x, g.random.normal(size=(2, 4, 1, 1))) if readers == 1 else g.op("Add", x, x)
    path, samples = g.save(tmp_path / "m.onnx", x), g.random.normal(size=(64, 3, 6, 6)).astype("f4")
    result = edgeq.quantize(path, samples, output=tmp_path / "q.onnx", precision="int8")
    assert result.output_error < 0.05 and not float_kernels(result.output)
    ours, theirs = on_host(result.output, samples[:3]), on_qonnx(result.output, samples[:3])
    assert np.median(distances(theirs, ours)) < 1e-5
