"""What PyTorch, tf2onnx and QONNX write, against onnxruntime or qonnx's executor."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto

import edgeq
from testkit.float_models import float_kernels
from testkit.graphs import Builder, oracle
from testkit.quantized_graphs import against_qonnx

SHAPE = 4, 7, 9


def ints(*values):
    return np.array(values, np.int64)


def save(g, path, output, opset=20):
    model = g.model(output)
    model.opset_import[0].version = opset
    onnx.save(model, path)
    return path


def on_onnxruntime(path, samples):
    session = onnxruntime.InferenceSession(path)
    batches = samples.reshape(-1, session.get_inputs()[0].shape[0], *samples.shape[1:])
    return np.concatenate([session.run(None, {"x": x})[0] for x in batches])


def kernels_of(path):
    return [layer.kernel for layer in edgeq.info(path).layers[1:-1]]


def adaptive_pool(g, x, outputs=(3, 4), offset=0):
    """As PyTorch's dynamo exporter writes it. An `offset` moves the windows off the pool's."""
    starts, counts = [], []
    for size, count in zip(SHAPE[1:], outputs, strict=True):
        starts.append(np.arange(count) * size // count)
        counts.append(-(-np.arange(1, count + 1) * size // count) - starts[-1])
    taps = [np.arange(count.max()) for count in counts]
    rows, columns = (
        np.minimum(start[:, None] + tap + offset, size - 1)
        for start, tap, size in zip(starts, taps, SHAPE[1:], strict=True)
    )
    places = np.stack(np.broadcast_arrays(rows[:, :, None, None], columns), axis=-1)
    x = g.op("GatherND", g.op("Transpose", x, perm=[2, 3, 0, 1]), places)
    x = g.op("Transpose", x, perm=[4, 5, 0, 1, 2, 3])
    for mask in (taps[0] >= counts[0][:, None])[..., None, None], taps[1] >= counts[1][:, None]:
        x = g.op("Where", g.op("Cast", mask, to=TensorProto.BOOL), 0.0, x)
    total, *others = (
        g.op("Gather", g.op("Gather", x, np.int64(i), axis=3), np.int64(j), axis=4)
        for i in taps[0]
        for j in taps[1]
    )
    for part in others:
        total = g.op("Add", total, part)
    return g.op("Div", total, np.outer(*counts).astype(float))


def tanh_gelu(g, x):
    inner = g.op("Add", x, g.op("Mul", g.op("Pow", x, 3.0), 0.044715))
    gate = g.op("Add", g.op("Tanh", g.op("Mul", inner, (2 / np.pi) ** 0.5)), 1.0)
    return g.op("Mul", g.op("Mul", x, 0.5), gate)


def by_halves(g, x):
    x = g.op("Transpose", g.op("Reshape", x, ints(-1, 2, 63)), perm=[1, 0, 2])
    x = g.op("Reshape", x, ints(2, -1, 2, 7, 9))
    return g.op("Concat", *(g.op("Gather", x, np.int64(i)) for i in (1, 0)), axis=1)


def over_a_sequence(g, x):
    rows = g.op("MatMul", g.op("Reshape", x, ints(-1, 9)), g.random.normal(size=(9, 5)))
    return g.op("Reshape", g.op("Elu", rows), ints(-1, 4, 7, 5))


def step_by_step(g, x):
    """Keras 2's upsampling of a series."""
    pieces = g.op("Split", x, np.ones(9, np.int64), axis=3, count=9)
    return g.op("Concat", *(piece for piece in pieces for _ in range(2)), axis=3)


def mirrored(g, x):
    """tf2onnx's symmetric padding, with two before the last axis and one after it."""
    x = g.op("Pad", x, ints(0, 0, 0, 1, 0, 0, 0, 1))
    x = g.op("Pad", x, ints(0, 0, 0, 2, 0, 0, 0, 1), mode="reflect")
    width = g.op("Split", g.op("Shape", x), ints(3, 1), count=2)[1]
    every = g.op("ConstantOfShape", width, value=onnx.numpy_helper.from_array(np.array([True])))
    kept = g.op("ScatterElements", every, ints(2, -2), g.op("Cast", [0, 0], to=TensorProto.BOOL))
    return g.op("Compress", x, kept, axis=3)


def transposed(**attributes):
    def graph(g, x):
        weights = g.random.normal(size=(4, 3, 3, 4)) / 4
        return g.op("ConvTranspose", x, weights, strides=[2, 3], **attributes)

    return graph


def unary(operator, *constants, **attributes):
    return lambda g, x: g.op(operator, x, *constants, **attributes)


CURVES = {
    **{name: unary(name) for name in ("HardSwish", "Gelu", "Mish", "Softplus", "Erf", "Selu")},
    "tanh Gelu": unary("Gelu", approximate="tanh"),
    "Elu": unary("Elu", alpha=0.3),
    "Celu": unary("Celu", alpha=2.0),
    "Exp": lambda g, x: g.op("Exp", g.op("Min", x, 1.0)),
    "square": unary("Pow", 2.0),
    "spelled SiLU": lambda g, x: g.op("Mul", g.op("Sigmoid", x), x),
    "spelled GELU": tanh_gelu,
    "spelled hard-swish": lambda g, x: g.op("Mul", x, g.op("Clip", g.op("Add", x, 3.0), 0.0, 6.0)),
    "spelled Softplus": lambda g, x: g.op("Log", g.op("Add", g.op("Exp", x), 1.0)),
}
GRAPHS = {
    **CURVES,
    "almost SiLU": lambda g, x: g.op("Mul", g.op("Sigmoid", g.op("Mul", x, 1.01)), x),
    "squeeze-excite": lambda g, x: g.op("Mul", x, g.op("Sigmoid", g.op("GlobalAveragePool", x))),
    "maximum of three": lambda g, x: g.op("Max", x, 0.2, g.op("Neg", g.op("Tanh", x))),
    "slopes for each element": lambda g, x: g.op("PRelu", x, g.random.normal(size=SHAPE)),
    "bilinear by a factor": unary("Resize", "", [1, 1, 1.5, 2], mode="linear"),
    "bilinear to a size": unary("Resize", "", "", ints(1, 4, 3, 20), mode="linear"),
    "transposed": transposed(pads=[1, 0, 0, 2], output_padding=[1, 0]),
    "transposed, same upper": transposed(auto_pad="SAME_UPPER"),
    "transposed, same lower": transposed(auto_pad="SAME_LOWER"),
    "transposed to a size": transposed(output_shape=[14, 25]),
    "adaptive pool": adaptive_pool,
    "almost an adaptive pool": lambda g, x: adaptive_pool(g, x, offset=1),
    "shuffle by halves": by_halves,
    "dense over a sequence": over_a_sequence,
    "upsampled step by step": step_by_step,
    "mirrored": mirrored,
    "broadcast": lambda g, x: g.op("Expand", g.op("GlobalMaxPool", x), ints(2, 3)),
    "constants around": lambda g, x: g.op(
        "Concat", np.ones((1, 1, 7, 9)), x, g.random.normal(size=(1, 2, 7, 9)), x, axis=1
    ),
}


def behind_a_layer(path, graph, batch=1):
    g = Builder(*SHAPE, batch=batch)
    return save(g, path, graph(g, g.op("Conv", "x", g.random.normal(size=(4, 4, 1, 1)))))


def normal(count):
    return np.random.default_rng(0).normal(size=(count, *SHAPE)).astype(np.float32)


@pytest.mark.parametrize("name", GRAPHS)
def test_in_float(tmp_path, name):
    path, samples = behind_a_layer(tmp_path / "m.onnx", GRAPHS[name]), 2 * normal(2)
    assert edgeq.verify(path, samples).verified
    expected = on_onnxruntime(path, samples)
    np.testing.assert_allclose(edgeq.load(path).run(samples), expected, rtol=2e-5, atol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", GRAPHS)
def test_quantized_they_run_in_integers(tmp_path, name):
    def graph(g, x):
        return g.op("MatMul", g.op("ReduceMean", GRAPHS[name](g, x), ints(3), keepdims=0), last)

    outputs = edgeq.load(behind_a_layer(tmp_path / "m.onnx", GRAPHS[name])).output_shapes
    last = np.random.default_rng(0).normal(size=(next(iter(outputs.values()))[1], 3))
    path, samples = behind_a_layer(tmp_path / "m.onnx", graph), normal(32)
    result = edgeq.quantize(path, samples, output=tmp_path / "q.onnx", precision="int8")
    assert result.output_error < 0.1 and not float_kernels(result.output)
    against_qonnx(result.output, samples[:3], name)


@pytest.mark.slow
def test_pytorch_computes_what_the_quantizer_does(tmp_path):
    import torch

    from edgeq.frontend import read_model
    from edgeq.quantizer.reading import read_net
    from edgeq.training.module import float_runner

    for name, graph in {**GRAPHS, "softmax": joined_softmax}.items():
        path, samples = behind_a_layer(tmp_path / "m.onnx", graph), normal(2)
        (actual,) = float_runner(read_net(read_model(path), name), torch.device("cpu"))(samples)
        expected = on_onnxruntime(path, samples)
        np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=2e-5, err_msg=name)


@pytest.mark.parametrize("name", [*CURVES, "adaptive pool"])
def test_what_is_spelled_out_is_one_step(tmp_path, name):
    g = Builder(*SHAPE)
    x = GRAPHS[name](g, g.quant("x", 8, 1 / 32, signed=1))
    path = save(g, tmp_path / "m.onnx", g.quant(x, 8, 1 / 16, signed=1))
    assert kernels_of(path) == ["lookup_shared" if name in CURVES else "resample"]


def test_a_series_is_upsampled_in_one_step(tmp_path):
    g = Builder(*SHAPE)
    assert len(kernels_of(save(g, tmp_path / "m.onnx", step_by_step(g, g.quant("x", 8))))) == 1


@pytest.mark.parametrize("graph", [by_halves, over_a_sequence])
def test_a_fixed_batch_may_move_too(tmp_path, graph):
    path, samples = behind_a_layer(tmp_path / "m.onnx", graph, batch=3), normal(3)
    expected = on_onnxruntime(path, samples)
    np.testing.assert_allclose(edgeq.load(path).run(samples), expected, atol=1e-5)


def test_samples_of_a_batch_may_not_mix(tmp_path):
    path = behind_a_layer(tmp_path / "m.onnx", unary("Reshape", ints(2, -1)), batch=3)
    with pytest.raises(edgeq.EdgeqError, match="mixes the samples"):
        edgeq.load(path)


def test_a_huge_fixed_batch_is_one_sample_at_a_time(tmp_path):
    huge, single = (
        edgeq.info(behind_a_layer(tmp_path / "m.onnx", by_halves, batch)) for batch in (2**30, 1)
    )
    assert huge.model_hash == single.model_hash


def joined_softmax(g, x):
    return g.op("Concat", g.op("Sigmoid", x), g.op("Softmax", x, axis=2), axis=1)


def test_a_softmax_that_is_joined_runs_on_the_device(tmp_path):
    path, samples = behind_a_layer(tmp_path / "m.onnx", joined_softmax), normal(16)
    expected = on_onnxruntime(path, samples)
    np.testing.assert_allclose(edgeq.load(path).run(samples), expected, atol=1e-6)
    result = edgeq.quantize(path, samples, output=tmp_path / "q.onnx", precision="int8")
    assert result.output_error < 0.05 and "softmax_float" in kernels_of(result.output)


def test_a_transposed_convolution_stores_no_sums_and_keeps_its_zeros(tmp_path):
    def graph(g, x):
        x = g.op("Relu", GRAPHS["transposed"](g, g.op("Relu", x)))
        return g.op("Conv", x, g.random.normal(size=(2, 3, 1, 1)))

    path = behind_a_layer(tmp_path / "m.onnx", graph)
    result = edgeq.quantize(path, normal(16), output=tmp_path / "q.onnx", precision="w1a2")
    assert result.layers[1].precision == "w2a2"
    assert not {"threshold", "affine"} & set(kernels_of(result.output)[:-1])


@pytest.mark.parametrize(("precision", "tables"), [("w1a2", []), ("int8", ["lookup_shared"])])
def test_quantize_makes_a_curve_cheap(tmp_path, precision, tables):
    def graph(g, x):
        return g.op("Conv", g.op("HardSwish", x), g.random.normal(size=(2, 6, 1, 1)))

    def wide(g, x):
        return graph(g, g.op("Conv", g.op("Relu", x), 2 * g.random.normal(size=(6, 4, 1, 1))))

    path = behind_a_layer(tmp_path / "m.onnx", wide)
    result = edgeq.quantize(path, normal(16), output=tmp_path / "q.onnx", precision=precision)
    assert [x for x in kernels_of(result.output) if not x.startswith("conv")] == tables


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_an_input_of_bytes(tmp_path, dtype):
    g = Builder(*SHAPE)
    x = g.op("Div", g.op("Cast", "x", to=TensorProto.FLOAT), 255.0)
    model = g.model(g.op("Conv", x, g.random.choice([-0.5, 0.5], (2, 4, 3, 3)), pads=[1] * 4))
    model.graph.input[0].type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(
        np.dtype(dtype)
    )
    onnx.save(model, path := tmp_path / "m.onnx")
    samples = g.random.integers(0, 256, (16, *SHAPE)).astype(dtype)
    expected = on_onnxruntime(path, samples)
    result = edgeq.quantize(path, samples, output=tmp_path / "q.onnx", precision="int8")
    for each in path, result.output:
        assert len(kernels_of(each)) == 1 and not float_kernels(each)
        for given in samples, samples.astype(np.float32):
            np.testing.assert_allclose(edgeq.load(each).run(given), expected, atol=1e-4)


def test_qonnx_with_its_channels_last(tmp_path):
    def node(operator, *inputs, **attributes):
        return g.op(operator, *inputs, domain="qonnx.custom_op.channels_last", **attributes)

    g = Builder(7, 9, 4)
    geometry = {"strides": [1, 2], "pads": [1, 0, 1, 1], "dilations": [1, 1], "group": 1}
    x = node("Conv", g.quant("x"), g.weights(5, 3, 2, 4), kernel_shape=[3, 2], **geometry)
    x = node("BatchNormalization", x, *g.random.uniform(0.5, 2, (4, 5)))
    x = node("MaxPool", g.quant(x), kernel_shape=[2, 2], strides=[2, 2], pads=[0] * 4)
    model = g.model(x)
    model.opset_import.append(onnx.helper.make_opsetid("qonnx.custom_op.channels_last", 13))
    for each, shape in zip(model.graph.node, [(7, 9, 4), *[(7, 5, 5)] * 4], strict=False):
        shape = (5, 3, 2, 4) if each.op_type == "BipolarQuant" else (1, *shape)
        info = onnx.helper.make_tensor_value_info(each.output[0], TensorProto.FLOAT, shape)
        model.graph.value_info.append(info)  # qonnx infers no shapes through these
    onnx.save(model, path := tmp_path / "m.onnx")
    samples = edgeq.load(path).random_inputs(2)
    expected = np.concatenate([context[x] for context in oracle(path, samples)])
    np.testing.assert_array_equal(edgeq.load(path).run(samples), expected)
    assert not {"gather", "move", "conv_float"} & set(kernels_of(path))


@pytest.mark.parametrize(
    ("operator", "domain", "advice"),
    [
        ("GRU", "", "Recurrent"),
        ("TreeEnsembleClassifier", "ai.onnx.ml", "scikit-learn"),
        ("DynamicQuantizeLinear", "", "Quantize statically"),
        ("DynamicQuantizeMatMul", "com.microsoft", "Quantize statically"),
    ],
)
def test_what_stays_refused_is_named_with_advice(tmp_path, operator, domain, advice):
    g = Builder(4)
    with pytest.raises(edgeq.EdgeqError, match=rf"{operator}\): .*{advice}"):
        edgeq.load(g.save(tmp_path / "m.onnx", g.op(operator, "x", domain=domain)))
