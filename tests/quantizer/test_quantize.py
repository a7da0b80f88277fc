"""`edgeq quantize` without training."""

import json
import os
import shlex
import subprocess
import sys
import weakref

import numpy as np
import onnx
import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.api.model import compiled
from edgeq.errors import EdgeqWarning
from edgeq.quantizer.spool import Spool
from testkit import quantized_graphs
from testkit.float_models import distances, on_host, on_qonnx, small_classifier
from testkit.graphs import Builder
from testkit.programs import cli

pytestmark = pytest.mark.filterwarnings("ignore::edgeq.errors.EdgeqWarning")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return small_classifier(tmp_path_factory.mktemp("small") / "float.onnx")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "small.onnx"


def precisions(result):
    return [layer.precision for layer in result.layers]


def kernels(path):
    return [layer.kernel for layer in edgeq.info(path).layers]


@pytest.mark.slow
def test_the_float_forms_of_random_graphs(tmp_path):
    outcomes = [quantized_graphs.check(seed, tmp_path) for seed in range(70)]
    assert outcomes.count("equal") >= 66


@pytest.mark.parametrize(
    ("precision", "expected", "bits"),
    [
        ("W1a2", ["int8", "w1a2", "w1a2", "w8a2"], [8, 1, 1, 8]),
        ("w2a2", ["int8", "w2a2", "w2a2", "w8a2"], [8, 2, 2, 8]),
        ("INT8", ["int8"] * 4, [8] * 4),
        ("fp16", ["fp16"] * 4, [16] * 4),
        ("Fp32", ["fp32"] * 4, [32] * 4),
    ],
)
def test_precision_modes(small, out, precision, expected, bits):
    path, samples, labels = small
    result = edgeq.quantize(path, (samples, labels), output=out, precision=precision)
    described = edgeq.info(out)
    assert precisions(result) == expected
    assert [layer.weight_bits for layer in described.layers if layer.macs] == bits
    assert [bool(x.reason) for x in result.layers] == [x != precision.lower() for x in expected]
    assert sum(x.weight_bytes for x in result.layers) == described.weight_bytes
    assert result.agreement >= (0.7 if bits[1] < 8 else 0.98)


def test_the_report_is_of_the_written_file_on_samples_that_it_never_saw(small, out, tmp_path):
    path, samples, labels = small
    known, held_out = (samples[:400], labels[:400]), (samples[400:], labels[400:])
    result = edgeq.quantize(path, known, output=out, validation=held_out)
    assert (result.calibration_samples, result.samples, result.is_held_out) == (400, 200, True)
    assert result.accuracy == edgeq.evaluate(out, held_out).accuracy
    assert result.float_accuracy == edgeq.evaluate(path, held_out).accuracy
    assert result.layers[0].error < 0.02 < result.layers[1].error
    other = edgeq.quantize(path, known[0], output=tmp_path / "b.onnx", validation=samples[:9] * 3)
    assert other.accuracy is None
    assert onnx.load(other.output).graph == onnx.load(out).graph


def test_fitting_beats_plain_rounding_and_no_data_is_warned_of(small, out, tmp_path):
    path, samples, labels = small
    edgeq.quantize(path, samples, output=out)
    with pytest.warns(EdgeqWarning, match="no data"):
        plain = edgeq.quantize(path, output=tmp_path / "plain.onnx")
    accuracies = [edgeq.evaluate(x, (samples, labels)).accuracy for x in (plain.output, out)]
    assert accuracies[0] + 0.2 < accuracies[1]


def test_single_layers_by_name_and_by_number(small, out):
    path, samples, _ = small
    overrides = {"second": "FP16", 4: "w1a2", "1": "fp32"}
    result = edgeq.quantize(path, samples, output=out, overrides=overrides)
    assert precisions(result) == ["fp32", "fp16", "w1a2", "w1a2"]
    assert any("float32" in note for note in result.notes)


def test_layers_without_a_kernel_fall_back_with_the_reason(tmp_path, out):
    g = Builder(4, 6, 6)
    x = g.op("Relu", g.op("Conv", "x", g.random.normal(size=(4, 4, 1, 1))))
    for groups in 4, 2:
        x = g.op("Conv", x, g.random.normal(size=(4, 4 // groups, 3, 3)), group=groups)
    path = g.save(tmp_path / "m.onnx", g.op("Conv", x, np.full((2, 4, 1, 1), 1e6)))
    samples = g.random.normal(size=(8, 4, 6, 6))
    _, depthwise, grouped, _ = edgeq.quantize(path, samples, output=out).layers
    assert (depthwise.precision, depthwise.kernel) == ("w1a2", "depthwise_packed")
    assert grouped.precision == "int8" and "no fast w1a2 kernel" in grouped.reason
    assert precisions(edgeq.quantize(path, samples, output=out, overrides={3: "w1a2"}))[2] == "w1a2"
    result = edgeq.quantize(path, samples, output=out, precision="fp16")
    assert precisions(result) == ["fp16", "fp16", "fp16", "fp32"]
    assert "range of float16" in result.layers[3].reason


def test_sums_that_could_overflow_fall_back_to_float(tmp_path, out):
    g = Builder(70, 32, 32)
    path = g.save(tmp_path / "m.onnx", g.op("Conv", "x", np.ones((1, 70, 32, 32))))
    (layer,) = edgeq.quantize(path, np.ones((1, 70, 32, 32)), output=out, precision="int8").layers
    assert layer.precision == "fp16" and "32 bits" in layer.reason


def test_a_dense_layer_too_wide_for_one_covariance(tmp_path, out, monkeypatch):
    monkeypatch.setattr("edgeq.quantizer.weights._WIDEST_BLOCK", 40)
    g = Builder(100)
    path = g.save(tmp_path / "m.onnx", g.op("MatMul", "x", g.random.normal(size=(100, 6))))
    samples = g.random.normal(size=(800, 4)) @ g.random.normal(size=(4, 100))
    result = edgeq.quantize(path, samples, output=out, overrides={1: "w1a8"})
    assert result.output_error < 0.25  # plain signs are off by 0.6


def test_joins_pads_and_pools_work_on_narrow_codes(tmp_path, out):
    g = Builder(2, 8, 8)

    def conv(x, inputs, curve="Relu"):
        return g.op(curve, g.op("Conv", x, g.random.normal(size=(8, inputs, 1, 1))))

    x = conv("x", 2)
    x = g.op("Concat", conv(x, 8), conv(x, 8, "LeakyRelu"), axis=1)
    x = g.op("MaxPool", g.op("Pad", x, np.array([0, 0, 1, 1] * 2)), kernel_shape=[2, 2])
    x = g.op("Flatten", g.op("GlobalAveragePool", conv(x, 16)))
    path = g.save(tmp_path / "m.onnx", g.op("MatMul", x, g.random.normal(size=(8, 3))))
    edgeq.quantize(path, g.random.normal(size=(32, 2, 8, 8)), output=out)
    layers = edgeq.info(out).layers
    assert not {"affine", "threshold"} & {layer.kernel for layer in layers}
    assert all(layer.output_bits <= 8 for layer in layers[:-2])


@pytest.mark.parametrize("padding", [{"pads": [1, 1]}, {"auto_pad": "SAME_UPPER"}])
def test_a_model_of_open_size_is_calibrated_at_one_and_runs_at_another(tmp_path, out, padding):
    g = Builder(2, "length")
    x = g.op("Conv", "x", g.random.normal(size=(4, 2, 3)), strides=[2], **padding)
    path, samples = g.save(tmp_path / "m.onnx", x), g.random.uniform(-1, 1, (99, 2, 11))
    with pytest.raises(EdgeqError, match="--shape"):
        edgeq.quantize(path, samples, output=out)
    edgeq.quantize(path, samples[..., :8], output=out, shape=(2, 8))
    before, after = (edgeq.load(x, shapes=[(2, 11)]).run(samples) for x in (path, out))
    assert np.abs(after - before).max() < 0.1


@pytest.mark.slow
def test_max_drop_widens_only_the_layer_that_needs_it(tmp_path, out):
    """One bit cannot hold the identity, which no later layer can make up for. It holds the larger
    layer of signs exactly."""
    g = Builder(8)
    signs = g.random.choice([-1.0, 1.0], (8, 64))
    x = g.op("Relu", g.op("MatMul", g.op("MatMul", "x", np.eye(8)), np.eye(8)))
    x = g.op("MatMul", g.op("MatMul", x, signs), np.linalg.pinv(signs))
    path, samples = g.save(tmp_path / "m.onnx", x), g.random.normal(size=(2000, 8))
    data = samples, samples.argmax(axis=1)
    result = edgeq.quantize(path, data, output=out, precision="w1a8", max_drop=5)
    assert precisions(result) == ["int8", "int8", "w1a8", "int8"]
    assert "--max-drop" in result.layers[1].reason
    assert result.accuracy >= result.float_accuracy - 0.05 and not result.warnings
    exact = edgeq.quantize(path, samples, output=out, precision="w1a8", max_drop=0)
    assert exact.agreement == 1 and any(x.startswith("fp") for x in precisions(exact))
    with pytest.raises(EdgeqError, match="No mix of precisions stays within 1 points"):
        edgeq.quantize(path, data, output=out, overrides={2: "w1a2"}, max_drop=1)


@pytest.mark.parametrize(
    ("mean", "std", "kind"),
    [(0, 255, "u1"), (127.5, 127.5, "u1"), (33.3, 78.6, "u1"), (0, 9, "i1")],
)
def test_a_raw_byte_is_its_own_code(small, out, mean, std, kind):
    path, samples, labels = small
    raw = np.clip(samples * 20 + 100 * (kind == "u1"), np.iinfo(kind).min, 127).astype(kind)
    data = edgeq.Data(raw, labels, mean=mean, std=std, classes=list("abcd"))
    edgeq.quantize(path, data, output=out)
    assert kernels(out)[1] in ("conv_mono", "conv_chained", "conv_direct")
    model = edgeq.load(out)
    assert model.classes == tuple("abcd")
    theirs = on_qonnx(out, (raw[:4].astype("f4") - np.float32(mean)) / np.float32(std))
    assert distances(theirs, on_host(out, raw[:4])).max() < 1e-5


@pytest.mark.parametrize("scaling", [{}, {"std": 16}])
def test_preserve_type_gives_the_runtime_floats_at_both_ends(small, out, tmp_path, scaling):
    path, samples, _ = small
    data = edgeq.Data((samples * 16).astype(np.int8), **scaling) if scaling else samples
    plain = edgeq.quantize(path, data, output=tmp_path / "plain.onnx").output
    edgeq.quantize(path, data, output=out, preserve_type=True)
    networks = [compiled(x).lowered.network for x in (plain, out)]
    assert [(x.input.is_float, x.outputs[0].is_float) for x in networks] == [(0, 0), (1, 1)]
    assert kernels(out).count("conv_table") == kernels(plain).count("conv_table") > 0
    assert np.mean(distances(on_host(plain, samples), on_host(out, samples)) < 1e-5) > 0.99


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "int4"}, "no precision 'int4'"),
        ({"precision": "w9a2"}, "bit width out of range"),
        ({"precision": "w1a0"}, "bit width out of range"),
        ({"overrides": {"secnd": "int8"}}, "no convolution or dense layer 'secnd'.*'second'"),
        ({"overrides": {5: "int8"}}, "from 1 to 4"),
        ({"scheme": "u7"}, "asymmetric-u8"),
        ({"ranges": "entropy"}, "minmax"),
        ({"percentile": 0.99}, "percentile is 0.99"),
        ({"samples": 0}, "number of samples is 0"),
        ({"max_drop": float("nan")}, "max-drop is nan"),
        ({"max_drop": 1, "validation": np.ones((9, 3, 24))}, "rest on 9 held-out"),
        ({"epochs": -1}, "epochs is -1"),
        ({"device": "cuda"}, "Add --epochs"),
        ({"data": None, "max_drop": 1}, "Add --data"),
        ({"data": np.full((4, 3, 24), np.nan)}, "NaN"),
        ({"data": np.full((4, 3, 24), 3e38)}, "'first' overflows"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(small, out, options, message):
    with pytest.raises(EdgeqError, match=message):
        edgeq.quantize(small[0], output=out, **{"data": small[1], **options})
    assert not list(out.parent.iterdir())


def test_models_and_outputs_that_are_refused(small, out, tmp_path):
    path, samples, _ = small
    with pytest.raises(EdgeqError, match="overwrite an input"):
        edgeq.quantize(path, samples, output=path)
    with pytest.raises(EdgeqError, match=r"ending in \.onnx"):
        edgeq.quantize(path, samples, output=tmp_path / "small.tflite")
    with pytest.raises(EdgeqError, match="already quantized"):
        edgeq.quantize(edgeq.load(), output=out)
    g = Builder(3, 24)
    with pytest.raises(EdgeqError, match="no convolution or dense layer"):
        edgeq.quantize(g.save(tmp_path / "a.onnx", g.op("Relu", "x")), output=out)


@pytest.mark.slow
def test_the_command_needs_no_pytorch_and_says_a_large_loss_loudly(small, out, tmp_path):
    path, samples, labels = small
    np.savez(tmp_path / "d.npz", inputs=samples, labels=labels)
    arguments = ["quantize", path, "--data", tmp_path / "d.npz", "-o", out]
    without_torch = "import sys; sys.modules['torch'] = None; import edgeq.__main__"
    done = subprocess.run(
        [sys.executable, "-c", without_torch, *arguments, "--layer", "last=w1a2"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in ("2 second", "conv_table", "Accuracy", "held-out"))
    assert done.stderr.count("LARGE LOSS") == 1 and "--epochs" in done.stderr
    done = cli(*arguments, "--precision", "Int8", "--json")
    report = json.loads(done.stdout)
    assert report["accuracy"] >= report["float_accuracy"] - 0.02
    assert report["warnings"] == [] and report["layers"][1]["precision"] == "int8"


def test_a_file_that_edgeq_did_not_write_is_kept(small, out):
    path, samples, _ = small
    out.write_bytes(path.read_bytes())
    with pytest.raises(EdgeqError, match="edgeq did not write it"):
        edgeq.quantize(path, samples, output=out)
    with pytest.raises(EdgeqError, match="edgeq did not write it"):
        edgeq.Calibrator(path).export(out)
    assert out.read_bytes() == path.read_bytes()


def test_it_says_what_it_read_and_that_it_is_clipped(small, out, caplog):
    path, samples, _ = small
    with caplog.at_level("INFO", "edgeq"), pytest.warns(EdgeqWarning, match="validation.* clipped"):
        edgeq.quantize(path, samples, output=out, validation=255 * samples[:9], precision="int8")
    assert "600 samples of 3 x 24" in caplog.text and "9 samples of 3 x 24" in caplog.text


def test_a_large_loss_recommends_a_command_with_the_users_own_words(small, tmp_path):
    path, samples, labels = small
    file, output = tmp_path / "my data; 1.npz", tmp_path / "it's small.onnx"
    np.savez(file, inputs=(samples * 16).astype(np.int8), labels=labels)
    data = edgeq.Data(file, std=16, mean=[0, 0, 0.5], classes=["a", "b, c", "d", "e"])
    (warning,) = edgeq.quantize(path, data, output=output, overrides={4: "w1a2"}).warnings
    assert shlex.split(warning[warning.index("edgeq train") :]) == [
        *("edgeq", "train", "--teacher", str(path), "--data", str(file)),
        *("--classes", 'a,"b, c",d,e', "--mean", "0,0,0.5", "--std", "16"),
        *("--board", "stm32", "-o", str(output)),
    ]


def test_long_names_are_shortened_and_still_name_their_layers(tmp_path, out):
    g, long = Builder(8), "StatefulPartitionedCall/sequential/dense/MatMul;dense/BiasAdd"
    x = "x"
    for name in "first", long, long, "first":
        x = g.op("MatMul", x, g.random.normal(size=(8, 8)), name=name)
    path, overrides = g.save(tmp_path / "m.onnx", x), {f"{long}_2": "fp16", "dense_2": "w4a4"}
    result = edgeq.quantize(path, g.random.normal(size=(16, 8)), output=out, overrides=overrides)
    expected = [(1, "first"), (2, "dense_2"), (3, "dense_3"), (4, "first_2")]
    assert precisions(result)[1:3] == ["w4a4", "fp16"]
    for layers in result.layers, edgeq.info(path).layers, edgeq.info(out).layers:
        assert list(dict.fromkeys((x.number, x.name) for x in layers if x.number)) == expected


def test_the_temporary_folder_is_bounded(tmp_path, out, monkeypatch):
    """The large maps are fitted on fewer samples, and the dense layer still on them all."""
    g = Builder(2, 12, 12)
    x = g.op("Relu", g.op("Conv", "x", g.random.normal(size=(16, 2, 3, 3))))
    x = g.op("Add", x, g.op("Conv", x, g.random.normal(size=(16, 16, 1, 1))))
    x = g.op("Flatten", g.op("GlobalAveragePool", x))
    path = g.save(tmp_path / "m.onnx", g.op("MatMul", x, g.random.normal(size=(16, 3))))
    samples, spools, sizes = g.random.normal(size=(200, 2, 12, 12)), weakref.WeakSet(), []
    options = {"output": out, "precision": "w4a4", "validation": samples[:20]}
    unbounded = edgeq.quantize(path, samples, **options)

    def append(spool, batch, original=Spool.append):
        original(spool, batch)
        spools.add(spool)
        sizes.append((sum(os.fstat(x._file.fileno()).st_size for x in spools), spool.samples))

    monkeypatch.setattr(Spool, "append", append)
    monkeypatch.setattr("edgeq.quantizer.calibration.WORKING_BYTES", 2**20)
    monkeypatch.setattr("edgeq.compiler.quantizing.job.SAMPLE_BYTES", 150 * samples[0].size * 4)
    bounded = edgeq.quantize(path, samples, **options)
    assert max(size for size, _ in sizes) <= 2**20 + samples.size * 4
    assert bounded.calibration_samples == sizes[-1][1] == 150 and "Only 150" in bounded.notes[0]
    assert bounded.output_error < 1.5 * unbounded.output_error
