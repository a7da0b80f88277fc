"""The order in which a device takes its input: the source's own, unless a window shows a map."""

import numpy as np
import onnx
import pytest

import edgeq
from edgeq import reference
from edgeq.api.model import compiled
from edgeq.preprocessing import Preprocessing
from testkit.graphs import Builder, oracle


def on_a_device(path, integers):
    """The real outputs for integers that lie in memory as they do in the array."""
    model = compiled(path)
    data = np.array([reference.run(model.network, sample.ravel()) for sample in integers])
    return model.lowered.outputs[0].decode(model.network.split_outputs(data))


def expected(path, name, reals):
    return np.concatenate([context[name] for context in oracle(path, reals.astype(np.float32))])


def flattened(g):
    return g.dense(g.op("Flatten", g.quant("x", 8, signed=1)), int(np.prod(g.shape)), 5, bits=4)


def bytes_for(g):
    return g.random.integers(0, 100, (3, *g.shape))


@pytest.mark.parametrize("shape", [(3, 3, 1), (1, 4, 5), (4, 5, 3), (3, 4, 5), (8, 3), (3, 8)])
def test_a_flattened_input_keeps_its_order(tmp_path, shape):
    g = Builder(*shape)
    path, x = g.save(tmp_path / "m.onnx", name := flattened(g)), bytes_for(g)
    np.testing.assert_array_equal(on_a_device(path, x), expected(path, name, x))
    assert "gather" not in [layer.kernel for layer in edgeq.info(path).layers]


@pytest.mark.parametrize("shape", [(3, 4, 5), (3, 8), (4, 5, 3), (8, 3)])
def test_raw_data_keeps_its_order_whichever_axis_its_scaling_runs_along(tmp_path, shape):
    g, is_last = Builder(*shape), shape[-1] == 3
    model, std = g.model(name := flattened(g)), np.array([1.0, 2.0, 4.0])
    scaling = Preprocessing(raw_type="uint8", mean=(8.0,), std=tuple(std), is_channels_last=is_last)
    onnx.helper.set_model_props(model, scaling.metadata())
    onnx.save(model, path := tmp_path / "m.onnx")
    raw = bytes_for(g)
    reals = (raw - 8) / (std if is_last else std.reshape(3, *[1] * (len(shape) - 1)))
    np.testing.assert_array_equal(on_a_device(path, raw), expected(path, name, reals))
    np.testing.assert_array_equal(edgeq.load(path).run(raw.astype("u1")), on_a_device(path, raw))


def test_a_channels_last_input_that_is_padded_before_it_is_transposed(tmp_path):
    g = Builder(4, 5, 3)
    x = g.op("Pad", g.quant("x", 8, signed=1), np.array([0, 1, 1, 0] * 2))
    name = g.conv(g.op("Transpose", x, perm=[0, 3, 1, 2]), 3, 2)
    path, x = g.save(tmp_path / "m.onnx", name), bytes_for(g)
    np.testing.assert_array_equal(on_a_device(path, x), expected(path, name, x))
    assert compiled(path).lowered.input.is_channels_last


@pytest.mark.parametrize("reader", ["Conv", "GlobalMaxPool"])
def test_a_channels_first_map_is_taken_channels_last(tmp_path, reader):
    g = Builder(3, 4, 5)
    x = g.quant("x", 8, signed=1)
    name = g.conv(x, 3, 2) if reader == "Conv" else g.op(reader, x)
    path, x = g.save(tmp_path / "m.onnx", name), bytes_for(g)
    np.testing.assert_array_equal(on_a_device(path, np.moveaxis(x, 1, -1)), expected(path, name, x))
