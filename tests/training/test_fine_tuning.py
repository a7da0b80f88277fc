"""Quantization-aware fine-tuning."""

import json
import sys

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from testkit.float_models import (
    FloatGrower,
    activation_quantizers,
    distances,
    on_host,
    small_classifier,
)
from testkit.graphs import Builder
from testkit.programs import call

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::edgeq.errors.EdgeqWarning")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return small_classifier(tmp_path_factory.mktemp("small") / "float.onnx", count=1500)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "small.onnx"


def outputs_of(module, samples):
    outputs = module(torch.tensor(samples))
    return outputs if isinstance(outputs, tuple) else (outputs,)


def distances_from_export(calibrator, module, samples, path):
    actual = on_host(calibrator.export(path, module).output, samples)
    expected = (x.detach().numpy() for x in outputs_of(module.eval(), samples))
    return distances(dict(zip(actual, expected, strict=True)), actual)


@pytest.mark.slow
def test_modules_of_random_graphs_export_what_they_compute(tmp_path, out):
    close = []
    for seed in range(24):
        path = FloatGrower(seed).save(tmp_path / "float.onnx")
        samples = edgeq.load(path).random_inputs(16, seed)
        precision = ["w1a2", "w1a2", "w3a3", "fp32"][seed % 4]
        calibrator = edgeq.Calibrator(path, precision=precision)
        calibrator.refine(samples)
        module = calibrator.prepare(trained_ranges=["learned", "averaged"][seed % 3 == 0])
        optimizer = torch.optim.Adam(module.parameters(), 0.02)
        for _ in range(3):
            optimizer.zero_grad()
            sum(x.square().mean() for x in outputs_of(module, samples)).backward()
            optimizer.step()
        assert all(x.grad is not None for x in module.parameters()), f"seed {seed}"
        close.append(np.mean(distances_from_export(calibrator, module, samples, out) < 1e-4))
    assert min(close) >= 0.75 and np.mean(close) > 0.98


def test_a_prepared_module_starts_as_the_calibrated_model_and_may_turn_gains_over(small, out):
    path, samples, _ = small
    calibrator = edgeq.Calibrator(path)
    with pytest.raises(EdgeqError, match=r"refine\(\) first"):
        calibrator.prepare()
    calibrator.refine(samples)
    module = calibrator.prepare().eval()

    def is_same_as_file():
        ours = module(torch.tensor(samples)).softmax(1).detach().numpy()
        return np.mean(np.abs(ours - edgeq.load(out).run(samples)).max(axis=1) < 1e-4) >= 0.99

    calibrator.export(out)
    assert is_same_as_file()
    for name, parameter in module.named_parameters():
        parameter.data[... if parameter.ndim == 0 else slice(3)] *= -1 if "gain" in name else 1
    assert not is_same_as_file()
    calibrator.export(out, torch.nn.Sequential(module))
    assert is_same_as_file()
    with pytest.raises(EdgeqError, match="not a module from this calibrator"):
        edgeq.Calibrator(path).export(out, module)


def test_ranges_come_from_the_producer_or_from_a_moving_average(tmp_path, out):
    g, x = Builder(4), "x"
    for curve in ("Clip", 0.0, 6.0), ("Sigmoid",), ("Tanh",), ("Relu",):
        x = g.op(curve[0], g.op("MatMul", x, np.eye(4)), *curve[1:])
    path = g.save(tmp_path / "m.onnx", g.op("MatMul", x, np.eye(4)))
    samples = g.random.normal(size=(64, 4)).astype(np.float32)
    calibrator = edgeq.Calibrator(path, precision="int8")
    calibrator.refine(samples)
    module, seen = calibrator.prepare(trained_ranges="averaged"), []
    module.ops[-2].register_forward_pre_hook(lambda _, x: seen.append(x[0].max().item()))
    module(torch.tensor(samples))
    module(torch.tensor(samples[:3]))
    module.eval()(torch.tensor(samples * 9))
    found = [grid[:2] for grid in activation_quantizers(calibrator.export(out, module).output)]
    top = 0.999 * seen[0] + 0.001 * seen[1]
    expected = [(6 / 255, 0), (1 / 255, 0), (2 / 255, 128), (top / 255, 0)]
    assert found[1:] == [pytest.approx(grid) for grid in expected]


@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.slow
def test_fine_tuning_wins_back_accuracy(small, out, has_labels):
    path, samples, labels = small
    data = (samples[:1000], labels[:1000]) if has_labels else samples[:1000]
    options = {"output": out, "validation": (samples[1000:], labels[1000:])}
    before = edgeq.quantize(path, data, **options)
    after = edgeq.quantize(path, data, epochs=8, **options)
    assert after.accuracy > max(before.accuracy + 0.02, after.float_accuracy - 0.03)
    assert [x.name for x in out.parent.iterdir()] == [out.name]


@pytest.mark.slow
def test_a_model_that_is_no_classifier_learns_to_match(tmp_path, out):
    g, x = Builder(8), "x"
    for shape in (8, 32), (32, 32):
        x = g.op("Relu", g.op("MatMul", x, g.random.normal(size=shape) * 30))
    path = g.save(tmp_path / "m.onnx", g.op("MatMul", x, g.random.normal(size=(32, 3))))
    samples = g.random.normal(size=(2000, 8))
    errors = [edgeq.quantize(path, samples, output=out, epochs=n).output_error for n in (0, 10)]
    assert errors[1] < 0.95 * errors[0]


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_file(small, out, tmp_path, monkeypatch):
    path, samples, labels = small
    data, checkpoint = (samples[:500], labels[:500]), tmp_path / "small.onnx.checkpoint"
    whole = edgeq.quantize(path, data, output=tmp_path / "whole.onnx", epochs=2)

    def interrupt(stage, done, total):
        if (stage, done) == ("Epoch 2 of 2", 2):
            raise KeyboardInterrupt

    monkeypatch.setattr("edgeq.training.loop._SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(KeyboardInterrupt):
        edgeq.quantize(path, data, output=out, epochs=2, progress=interrupt)
    saved = checkpoint.read_bytes()
    with pytest.raises(EdgeqError, match="other settings"):
        edgeq.quantize(path, data, output=out, epochs=3)
    for damaged in saved[:-99], b"":
        checkpoint.write_bytes(damaged)
        with pytest.raises(EdgeqError, match="damaged"):
            edgeq.quantize(path, data, output=out, epochs=2)
    checkpoint.write_bytes(saved)
    resumed = edgeq.quantize(path, data, output=out, epochs=2)
    assert "after iteration 8" in resumed.notes[0]
    assert out.read_bytes() == whole.output.read_bytes()
    assert not checkpoint.exists()


@pytest.mark.slow
def test_max_drop_holds_when_training_goes_wrong(small, out):
    path, *data = small
    result = edgeq.quantize(path, tuple(data), output=out, max_drop=2, epochs=1, learning_rate=1)
    assert result.accuracy >= result.float_accuracy - 0.02
    assert result.epochs == 0 and "from before it" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda:99"}, "cannot use the device 'cuda:99'"),
        ({"device": "abacus"}, "cannot use the device 'abacus'"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"trained_ranges": "fixed"}, "learned, averaged"),
        ({"data": np.ones((1, 3, 24))}, "needs 2 samples"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(small, out, options, message):
    with pytest.raises(EdgeqError, match=message):
        edgeq.quantize(small[0], output=out, epochs=1, **{"data": small[1][:300], **options})
    assert not list(out.parent.iterdir())


@pytest.mark.slow
def test_two_processes_under_torchrun(small, out, tmp_path):
    path, samples, labels = small
    np.savez(tmp_path / "d.npz", inputs=samples, labels=labels)
    alone = edgeq.quantize(path, (samples, labels), output=tmp_path / "alone.onnx", epochs=4)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    done = call(
        *(*torchrun, "--local-addr", "127.0.0.1", "--nproc-per-node", "2", "-m", "edgeq"),
        *("quantize", path, "--data", tmp_path / "d.npz", "-o", out, "--json"),
        *("--epochs", "4", "--batch-size", "32"),
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["accuracy"] == pytest.approx(alone.accuracy, abs=0.04)
    assert done.stderr.count("Epoch 4 of 4: 5%") == 1  # 20 steps of 2 x 32, told by one process
    assert out.read_bytes() != alone.output.read_bytes()
