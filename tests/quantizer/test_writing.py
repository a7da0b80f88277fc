"""ONNX is written from the ops alone, and computes what they and their source do."""

import numpy as np
import onnx
import onnxruntime
import pytest

from edgeq.compiler.model import CompiledModel
from edgeq.frontend import parse_graph
from edgeq.ops import Chain, Elementwise, Linear, Pooling, Rearrange, Reduce, Softmax, Sweep, moves
from edgeq.quantizer.net import Net
from edgeq.quantizer.reading import read_net
from edgeq.quantizer.writing import to_qonnx
from testkit.graphs import Builder


def on_onnxruntime(data, sample):
    model = onnx.load_model_from_string(data)
    for value in model.graph.output:
        value.ClearField("type")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {model.graph.input[0].name: sample})


def test_a_net_with_no_source():
    random = np.random.default_rng(0)
    weights, bias, rows = (random.normal(size=x).astype("f4") for x in ((1, 4, 6), 4, (1, 3, 4)))
    sweep = Sweep.over((2, 9), [3], [2], auto_pad="SAME_UPPER")
    pool = Sweep.over((4, 5), [2], [2], ceil_mode=True)
    ops = (
        Rearrange.of("turn", ("x",), "a", moves.Transpose((0, 2, 1)), [(9, 2)]),
        Linear("conv", ("a",), "b", sweep.output_shape(4), weights, bias, sweep),
        Elementwise("relu", ("b",), "c", (4, 5), Chain().then("mul", 0.5).then("max", 0)),
        Pooling("pool", ("c",), "d", pool.output_shape(4), pool, "max"),
        Reduce("mean", ("d",), "e", (4,), "mean", (2,)),
        Linear("dense", ("e",), "f", (3,), rows, bias[:3], None),
    )
    softmax = Softmax("softmax", ("f",), "y", (3,), (1,))
    net, x = Net("x", (9, 2), ops, ("f",), (softmax,), ("y",)), random.normal(size=(1, 9, 2))
    data, x = to_qonnx(net, {}), x.astype("f4")
    onnx.checker.check_model(onnx.load_model_from_string(data), full_check=True)
    expected = softmax.run(next(net.run(x))["f"])
    np.testing.assert_allclose(on_onnxruntime(data, x)[0], expected, atol=1e-6)
    np.testing.assert_allclose(CompiledModel.from_bytes(data, "m").run(x)["y"], expected, atol=1e-6)


def ints(*values):
    return np.array(values)


ENDINGS = {
    "a softmax over several axes": (11, lambda g, x: g.op("Softmax", x, axis=2)),
    "an old resize, up and down": (10, lambda g, x: g.op("Resize", x, [1, 1, 1.7, 0.6])),
    "a wrapping pad, and a mean": (
        19,
        lambda g, x: g.op(
            "ReduceMean", g.op("Pad", x, ints(0, 0, 1, 2, 0, 0, 0, 1), mode="wrap"), ints(2)
        ),
    ),
    "a squeeze of the batch": (
        13,
        lambda g, x: g.op("Squeeze", g.op("Unsqueeze", x, ints(0, 3)), ints(0)),
    ),
    "a transpose through the batch": (
        13,
        lambda g, x: g.op("Transpose", g.op("Unsqueeze", x, ints(2)), perm=[2, 3, 1, 0, 4]),
    ),
    "the second part of a split": (
        13,
        lambda g, x: g.op("Split", x, ints(1, 3), axis=1, count=2)[1],
    ),
    "a padded average": (
        13,
        lambda g, x: g.op(
            "AveragePool", x, kernel_shape=[3, 2], pads=[1, 0, 2, 1], count_include_pad=1
        ),
    ),
    "the smallest values": (13, lambda g, x: g.op("TopK", x, ints(2), largest=0, count=2)[0]),
    "arithmetic on a class": (
        13,
        lambda g, x: g.op("Mul", g.op("Cast", g.op("ArgMax", x, axis=1, keepdims=0), to=1), 0.5),
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_forms_that_the_written_opset_lacks(ending):
    g, (opset, end) = Builder(2, 5, 6), ENDINGS[ending]
    model = g.model(end(g, g.op("Conv", "x", g.random.normal(size=(4, 2, 1, 1)))))
    model.opset_import[0].version = opset
    source, x = model.SerializeToString(), g.random.normal(size=(1, 2, 5, 6)).astype("f4")
    written = to_qonnx(read_net(parse_graph(source, "m"), "m"), {})
    onnx.checker.check_model(onnx.load_model_from_string(written), full_check=True)
    (expected,) = on_onnxruntime(source, x)
    (on_host,) = CompiledModel.from_bytes(written, "m").run(x).values()
    for actual in on_onnxruntime(written, x)[0], on_host:
        np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)
