"""Lowered graphs compute what qonnx's executor does."""

import numpy as np
import onnx
import pytest

import edgeq
from edgeq.api.model import compiled
from testkit import random_graphs
from testkit.graphs import Builder, oracle, outputs_by_name


def agrees(path, in_float=False):
    model = edgeq.load(path)
    inputs = model.random_inputs(4)
    contexts, host = oracle(path, inputs), outputs_by_name(model, inputs, "host")
    for name, actual in outputs_by_name(model, inputs, "reference").items():
        expected = np.concatenate([context[name] for context in contexts])
        assert actual.shape == expected.shape
        np.testing.assert_allclose(
            actual, expected, rtol=0, atol=2e-6 * max(1, abs(expected).max())
        )
        np.testing.assert_array_equal(host[name], actual)
    assert any("float32" in note for note in edgeq.info(model).notes) == in_float
    return model


def kernels_of(model):
    return [layer.kernel for layer in edgeq.info(model).layers[1:-1]]


@pytest.mark.parametrize("first", range(0, 300, 50))
@pytest.mark.slow
def test_random_graphs(first, tmp_path):
    outcomes = [random_graphs.check(seed, tmp_path) for seed in range(first, first + 50)]
    assert outcomes.count("equal") >= 45


@pytest.mark.parametrize(
    ("scale", "mode"), [(6, "ROUND"), (10, "HALF_UP"), (3, "FLOOR"), (7, "CEIL")]
)
def test_ties_under_a_scale_that_is_no_power_of_two(tmp_path, scale, mode):
    g = Builder(16, 8, 8)
    agrees(
        g.save(
            tmp_path / "m.onnx", g.quant(g.conv(g.quant("x"), 16, 8), 8, scale, signed=1, mode=mode)
        )
    )


@pytest.mark.parametrize("narrow", [0, 1])
def test_ternary_and_2_bit_weights_use_the_tables_at_two_bits_each(tmp_path, narrow):
    g = Builder(32, 6, 18)

    def weights(*shape):
        return g.quant(g.random.normal(size=shape), signed=1, narrow=narrow)

    x = g.quant(g.batch_norm(g.op("Conv", g.quant("x"), weights(16, 32, 3, 3)), 16, spread=16))
    model = agrees(
        g.save(tmp_path / "m.onnx", g.op("MatMul", g.op("Flatten", x), weights(1024, 10)))
    )
    assert kernels_of(model) == ["conv_table", "dense_sliced"]
    assert edgeq.info(model).weight_bytes == (16 * 32 * 9 + 1024 * 10) // 4 + 32 * 9 // 8


def test_a_concat_of_two_scales_stays_on_the_tables(tmp_path):
    g = Builder(16, 6, 18)
    x = g.quant("x")
    joined = g.op("Concat", x, g.quant(g.conv(x, 16, 16, (1, 1)), scale=3.0), axis=1)
    model = agrees(g.save(tmp_path / "m.onnx", g.conv(joined, 32, 16, pads=[1] * 4)))
    assert kernels_of(model) == ["conv_table"] * 3 + ["affine"]


def test_16_bit_activations_store_their_layers_weights_once(tmp_path):
    g = Builder(40)
    model = agrees(
        g.save(tmp_path / "m.onnx", g.dense(g.quant("x", 16, 2**-8, signed=1), 40, 6, bits=8))
    )
    assert edgeq.info(model).weight_bytes == 240


def test_weights_that_are_scaled_later_or_are_plain_signs(tmp_path):
    g = Builder(32)
    x = g.op("MatMul", g.quant("x"), g.op("Mul", g.weights(32, 32), np.arange(1.0, 33) / 64))
    x = g.op("MatMul", g.quant(x), g.random.choice([-0.25, 0.25], (32, 8)))
    assert kernels_of(agrees(g.save(tmp_path / "m.onnx", x))) == ["dense_sliced"] * 2


def test_qcdq_gives_two_bit_codes(tmp_path):
    g = Builder(32)
    zero = np.uint8(1)
    x = g.op("Clip", g.op("QuantizeLinear", "x", 0.5, zero), np.uint8(0), np.uint8(3))
    weights = g.random.integers(-1, 2, (32, 8)).astype(np.int8)
    weights = g.op("DequantizeLinear", weights, np.arange(1.0, 9), np.zeros(8, np.int8), axis=1)
    x = g.op("MatMul", g.op("DequantizeLinear", x, 0.5, zero), weights)
    assert kernels_of(agrees(g.save(tmp_path / "m.onnx", x))) == ["dense_sliced"]


def test_trunc_version_2(tmp_path):
    g = Builder(4, 4, 4, qonnx_version=2)
    x = g.op("Mul", g.op("AveragePool", g.quant("x", 4), kernel_shape=[2, 2]), 4.0)
    agrees(
        g.save(
            tmp_path / "m.onnx",
            g.op("Trunc", x, 1.0, 0.0, 6.0, 4.0, 3.0, rounding_mode="ROUND", signed=0),
        )
    )


def test_what_runs_at_the_output(tmp_path):
    g = Builder(12)
    scores = g.op("Add", g.dense(g.quant("x", 8, 1 / 64), 12, 5, bits=8), np.arange(5) / 1024)
    top = g.op("TopK", scores, np.array([2]), count=2)
    ends = [g.op("ArgMax", scores, axis=1), g.op("LogSoftmax", scores), g.op("Sigmoid", scores)]
    model = g.model(*ends, g.op("Softmax", scores), *top)
    for output in model.graph.output[0], model.graph.output[-1]:
        output.type.tensor_type.elem_type = onnx.TensorProto.INT64
    onnx.save(model, tmp_path / "m.onnx")
    loaded = agrees(tmp_path / "m.onnx")
    result = edgeq.run(loaded, loaded.random_inputs(9))
    np.testing.assert_array_equal(result.predictions, result.outputs[ends[1]].argmax(axis=1))


def test_float_weights_are_stored_as_halves_only_where_that_is_exact(tmp_path):
    g = Builder(6)
    first, second = g.random.normal(size=(2, 6, 6))
    x = g.op("MatMul", g.op("Tanh", g.op("MatMul", "x", first.astype(np.float16))), second)
    layers = edgeq.info(agrees(g.save(tmp_path / "m.onnx", x), in_float=True)).layers
    assert [layer.weight_bits for layer in layers if layer.macs] == [16, 32]


def test_batch_norm_after_a_flatten_and_a_dense_layer_on_each_pixel(tmp_path):
    g = Builder(5, 3, 4)
    x = g.quant(g.dense(g.quant("x"), 4, 2))
    agrees(g.save(tmp_path / "m.onnx", g.quant(g.batch_norm(g.op("Flatten", x), 30, spread=1))))


def test_a_sum_of_branches_and_shuffled_scales_stay_in_integers(tmp_path):
    g = Builder(40, 4, 5)
    x, twin = g.quant("x"), g.quant("x")
    both = g.op("Add", twin, g.quant(g.conv(x, 40, 40, (1, 1)), scale=2.0, signed=1))
    joined = g.op("Concat", x, g.quant(g.conv(both, 40, 40, pads=[1] * 4), scale=3.0), axis=1)
    pairs = g.op(
        "Transpose", g.op("Reshape", joined, np.array([1, 2, 40, 4, 5])), perm=[0, 2, 1, 3, 4]
    )
    agrees(
        g.save(tmp_path / "m.onnx", g.conv(g.op("Reshape", pairs, np.array([1, 80, 4, 5])), 80, 3))
    )


def test_the_last_time_step_and_a_single_logit(tmp_path):
    g = Builder(3, 9)
    x = g.op("Max", 0.5, g.conv(g.quant("x"), 3, 4, (3,), dilations=[2], pads=[4, 0]))
    x = g.dense(g.op("Gather", g.quant(x), np.int64(-1), axis=2), 4, 1)
    agrees(g.save(tmp_path / "m.onnx", g.op("Sigmoid", g.op("Squeeze", x, np.array([1])))))


@pytest.mark.parametrize("scale", [0.7, 1.2, 1.4, 1.6, 3.0])
def test_resizing_by_any_scale(tmp_path, scale):
    session = pytest.importorskip("onnxruntime").InferenceSession
    g, modes = (
        Builder(2, 10),
        {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
    )
    model = edgeq.load(g.save(tmp_path / "m.onnx", g.op("Resize", "x", "", [1, 1, scale], **modes)))
    x = model.random_inputs(1)
    np.testing.assert_array_equal(model.run(x), session(model.path).run(None, {"x": x})[0])


@pytest.mark.parametrize("seed", [318, 503, 870, 1024, 2329, 3249, 3948, 4829])
@pytest.mark.slow
def test_graphs_that_mix_very_different_ranges(tmp_path, seed):
    assert random_graphs.check(seed, tmp_path, is_basic=True) in ("equal", "boundary")


def test_a_residual_block(tmp_path):
    g = Builder(8, 5, 18)
    skip = g.quant("x")
    sums = g.batch_norm(g.conv(skip, 8, 8, pads=[1] * 4), 8)
    codes = g.quant(g.op("Relu", g.op("Add", sums, skip)))
    mixed = g.op("Sub", g.op("Add", g.op("Add", g.op("Relu", sums), codes), skip), sums)
    agrees(g.save(tmp_path / "m.onnx", mixed))


def test_a_sum_with_two_readers_keeps_its_sign(tmp_path):
    g = Builder(6)
    sums = g.dense(g.quant("x"), 6, 9)
    agrees(g.save(tmp_path / "m.onnx", g.op("Add", g.quant(g.op("Mul", sums, -0.5)), sums)))


@pytest.mark.parametrize("quantize_first", [True, False])
def test_a_channels_last_model(tmp_path, quantize_first):
    g = Builder(5, 6, 3)
    x = g.op("Sub", "x", np.array([0.5, 1.0, 1.5]))
    if quantize_first:
        x = g.op("Transpose", g.quant(x, 8, 1 / 16, signed=1), perm=[0, 3, 1, 2])
    else:
        x = g.quant(g.op("Transpose", x, perm=[0, 3, 1, 2]), 8, 1 / 16, signed=1)
    x = g.op("Transpose", g.conv(x, 3, 4, pads=[1] * 4), perm=[0, 2, 3, 1])
    x = g.quant(g.op("Mul", x, np.array([0.25, -0.25, 0.5, 1.0])))
    model = agrees(g.save(tmp_path / "m.onnx", g.dense(g.op("Flatten", x), 120, 3)))
    assert compiled(model).lowered.network.input.shape == (5, 6, 3)


def test_relu_after_a_signed_quantizer(tmp_path):
    g = Builder(4, 4, 5)
    x = g.op("Relu", g.quant("x", signed=1))
    agrees(g.save(tmp_path / "m.onnx", g.op("Relu", g.conv(x, 4, 3, pads=[1] * 4))))


def test_gemm_with_a_quantized_bias_and_a_scale_for_each_channel(tmp_path):
    g = Builder(10)
    weights = g.weights(4, 10, bits=8, scale=np.array([[0.1], [0.2], [0.3], [0.7]]))
    bias = g.quant(g.random.normal(size=4), 32, 0.001, signed=1)
    x = g.op("Gemm", g.quant("x", 8, 0.1), weights, bias, transB=1, alpha=0.5, beta=3.0)
    agrees(g.save(tmp_path / "m.onnx", x))


def test_weights_of_minus_128_under_a_negative_gamma_are_widened_and_noted(tmp_path):
    g = Builder(3)
    weights = g.quant(np.array([[-128.0], [127], [5]]), 8, signed=1)
    x = g.quant(g.op("Mul", g.op("MatMul", g.quant("x"), weights, name="fc"), -1 / 64))
    model = agrees(g.save(tmp_path / "m.onnx", x))
    assert "'fc' stores 16 bits" in edgeq.info(model).notes[0]


@pytest.mark.parametrize("batch", [1, 4, "N"])
def test_exporters_habits(tmp_path, batch):
    """Any batch, a flatten computed from Shape, other domains, and nodes out of order or unused."""

    def graph(plain):
        g = Builder(2, 3, 4, batch=1 if plain else batch)
        x = g.quant("x", domain=None if plain else "onnx.brevitas")
        if plain:
            return g.model(g.dense(g.op("Flatten", x), 24, 3))
        first = g.op("Slice", g.op("Shape", x), np.array([0]), np.array([1]))
        x = g.op("Reshape", g.op("Identity", x), g.op("Concat", first, np.array([-1]), axis=0))
        x = g.op("Squeeze", g.op("Unsqueeze", x, axes=[2]), np.array([2]))
        x = g.dense(g.op("Reshape", x, np.array([0, 24])), 24, 3)
        g.op("Softmax", x)
        g.nodes.reverse()
        return g.model(x)

    onnx.save(graph(plain=True), tmp_path / "plain.onnx")
    onnx.save(
        graph(plain=False), tmp_path / "odd.onnx", save_as_external_data=True, size_threshold=99
    )
    plain, odd = agrees(tmp_path / "plain.onnx"), edgeq.load(tmp_path / "odd.onnx")
    inputs = plain.random_inputs(3)
    np.testing.assert_array_equal(odd.run(inputs), plain.run(inputs))
    assert edgeq.info(odd).model_hash == edgeq.info(plain).model_hash


def test_an_infinite_scale_is_refused_with_its_cause(tmp_path):
    g = Builder(4)
    x = g.op("MatMul", g.quant("x"), g.op("BipolarQuant", np.ones((4, 2)), np.inf))
    with pytest.raises(edgeq.EdgeqError, match=r"BipolarQuant.*scale is inf.*SignedBinaryWeight"):
        edgeq.load(g.save(tmp_path / "m.onnx", x))
