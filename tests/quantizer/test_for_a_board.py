"""`quantize --board`, and int8 models as the source."""

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.ops.precision import INT8, Precision
from edgeq.quantizer.ladder import descent
from testkit.float_models import activation_quantizers, small_classifier
from testkit.graphs import Builder

pytestmark = pytest.mark.filterwarnings("ignore::edgeq.EdgeqWarning")
W4, W2, W1 = (Precision(bits, 4) for bits in (4, 2, 1))


def test_the_descent_saves_the_most_for_the_harm_and_skips_rungs_that_do_not_pay():
    costs = {"a": {INT8: 100, W4: 60, W2: 59, W1: 20}, "b": {INT8: 10, W4: 12, W2: 5, W1: 4}}
    harms = {"a": {INT8: 0, W4: 1, W2: 1.01, W1: 81}, "b": {INT8: 0, W4: 0, W2: 5, W1: 5.5}}
    mixes = [tuple(mix.values()) for mix in descent(costs, harms)]
    assert mixes == [(INT8, INT8), (W2, INT8), (W2, W1), (W1, W1)]


def wide_classifier(path, count=3000, width=64):
    """Four waveforms in noise, and a network whose inner layers are wide enough for the tables."""
    g = Builder(3, 24, seed=1)
    random, x, channels = g.random, "x", 3
    labels = random.integers(4, size=count)
    shapes = np.sin(np.arange(24) * random.uniform(0.3, 2.5, (4, 3, 1)))
    samples = (shapes[labels] + random.normal(0, 0.8, (count, 3, 24))).astype(np.float32)
    for name in "first", "second", "third":
        weights = random.normal(size=(width, channels, 3)) * (2 / 3 / channels) ** 0.5
        x, channels = g.op("Relu", g.op("Conv", x, weights, pads=[1, 1], name=name)), width
    x = g.op("Flatten", g.op("MaxPool", x, kernel_shape=[4], strides=[4]))
    features = np.column_stack([edgeq.load(g.save(path, x)).run(samples[:1000]), np.ones(1000)])
    ridge = features.T @ features + 100 * np.eye(features.shape[1])
    fitted = np.linalg.solve(ridge, features.T @ (8 * np.eye(4)[labels[:1000]]))
    scores = g.op("Gemm", x, fitted[:-1], fitted[-1], name="last")
    return g.save(path, g.op("Softmax", scores)), samples, labels


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path, samples, labels = wide_classifier(tmp_path_factory.mktemp("wide") / "float.onnx")
    return path, (samples[:1500], labels[:1500]), (samples[1500:], labels[1500:])


@pytest.mark.slow
def test_the_mix_is_faster_than_int8_and_keeps_its_word(wide, tmp_path):
    path, known, fresh = wide
    common = {"output": tmp_path / "q.onnx", "board": "stm32", "samples": 256}
    plain = edgeq.quantize(path, known, precision="int8", **common)
    result = edgeq.quantize(path, known, max_drop=3, overrides={"last": "int8"}, **common)
    assert result.cycles < 0.7 * plain.cycles and result.layers[-1].precision == "int8"
    before, after = (edgeq.evaluate(x, fresh).accuracy for x in (path, result.output))
    assert before - after <= 0.03 and "95% confidence" in result.notes[0]
    edgeq.build(result.output, board="stm32", output=tmp_path)
    assert result.timing == "modelled"
    assert result.cycles == pytest.approx(edgeq.bench(tmp_path, port="emu").cycles, rel=0.01)


@pytest.mark.slow
def test_the_precision_is_the_narrowest_that_a_layer_gets(wide, tmp_path):
    path, known, _ = wide
    options = {"max_drop": 50, "board": "icebreaker", "samples": 64, "output": tmp_path / "q.onnx"}
    narrow, floor = (edgeq.quantize(path, known, precision=x, **options) for x in ("w1a2", "w4a2"))
    assert [x.precision for x in narrow.layers[1:3]] == ["w1a2"] * 2 and narrow.timing == "planned"
    assert [x.precision for x in floor.layers] == ["int8", *["w8a2"] * 3]


def test_the_convolutions_of_an_add_on_an_fpga_keep_their_rows(tmp_path):
    g = Builder(4, 6, 6)

    def conv(x, side):
        return g.op("Conv", x, g.random.normal(size=(4, 4, side, side)), pads=[side // 2] * 4)

    x = g.op("Relu", conv("x", 1))
    path = g.save(tmp_path / "f.onnx", conv(g.op("Relu", g.op("Add", conv(x, 3), conv(x, 1))), 1))
    samples = g.random.normal(size=(8, 4, 6, 6)).astype(np.float32)
    result = edgeq.quantize(path, samples, output=tmp_path / "q.onnx", board="ulx3s-85f")
    assert [x.kernel for x in result.layers] == ["engine_w8", "engine_add", "fused", "engine_w8"]
    assert sum(x.cycles for x in result.layers) == result.cycles


def test_a_model_that_cannot_fit_is_refused_or_warned_of(tmp_path):
    g = Builder(4, 200, 200)
    maps = g.op("Relu", g.op("Conv", "x", g.random.normal(size=(8, 4, 1, 1))))
    scores = g.op("Flatten", g.op("GlobalAveragePool", maps))
    path = g.save(tmp_path / "big.onnx", g.op("Softmax", scores))
    samples, out = g.random.normal(size=(100, 4, 200, 200)).astype(np.float32), tmp_path / "q.onnx"
    with pytest.raises(EdgeqError, match=r"Even at w1a2, the model does not fit stm32.*more RAM"):
        edgeq.quantize(path, samples, output=out, board="stm32", max_drop=20, samples=4)
    result = edgeq.quantize(path, samples[:4], output=out, board="stm32")
    assert not result.fits and "does not fit stm32" in result.warnings[-1]


def test_an_int8_model_is_a_source_and_keeps_its_input(tmp_path):
    path, samples, labels = small_classifier(tmp_path / "float.onnx")
    int8 = edgeq.quantize(path, samples * 2, output=tmp_path / "8.onnx", precision="int8").output
    data = samples, labels
    again = edgeq.quantize(
        int8, data, validation=data, output=tmp_path / "q.onnx", precision="w4a8"
    )
    assert again.source == "int8" and again.agreement > 0.9
    assert again.float_accuracy == edgeq.evaluate(int8, data).accuracy
    assert again.weight_bytes < again.float_weight_bytes
    assert activation_quantizers(again.output)[0] == pytest.approx(activation_quantizers(int8)[0])


@pytest.mark.parametrize("zero", [-128, 3])
def test_a_relu_that_a_converter_left_to_the_quantizer_is_kept(tmp_path, zero):
    g = Builder(6)

    def rounded(x, zero):
        grid = np.float32(0.05), np.int8(zero)
        return g.op("DequantizeLinear", g.op("QuantizeLinear", x, *grid), *grid)

    hidden = rounded(g.op("MatMul", rounded("x", 0), g.random.normal(size=(6, 9)) / 3), zero)
    path = g.save(tmp_path / "int8.onnx", g.op("MatMul", hidden, g.random.normal(size=(9, 2))))
    samples = g.random.normal(size=(64, 6)).astype(np.float32)
    result = edgeq.quantize(path, samples, output=tmp_path / "q.onnx", precision="fp32")
    assert result.output_error < 0.06
