"""`edgeq train`, on small problems that a few epochs solve."""

import json
import re
import sys

import numpy as np
import onnx
import pytest
from PIL import Image

import edgeq
from edgeq import EdgeqError
from edgeq.compiler.designing import sizing
from testkit.float_models import on_qonnx, small_classifier
from testkit.graphs import Builder
from testkit.programs import call, cli
from testkit.users_files import FILES

pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blobs(count, seed=0, shares=(1 / 3,) * 3, spread=0.4):
    """Rows of eight features of very different sizes, around a centre for each class."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), count, p=shares)
    rows = np.eye(8)[labels] + random.normal(0, spread, (count, 8)) / 2
    return (rows * np.geomspace(0.01, 1000, 8) + 5).astype(np.float32), labels


def stripes(count, shape, seed=0):
    """Colour pictures of stripes that run across, down or aslant, at any phase."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 3
    down, across = np.mgrid[: shape[0], : shape[1]] * 20 / shape[0]
    angles = np.array([down, across, down + across])[labels] + random.uniform(0, 7, (count, 1, 1))
    pixels = 128 + 70 * np.sin(angles)[..., None] + random.normal(0, 20, (count, *shape, 3))
    return pixels.clip(0, 255).astype(np.uint8), labels


def bench(path, board="stm32"):
    edgeq.build(path, board=board, output="built")
    return edgeq.bench("built", port="emu")


@pytest.mark.slow
def test_pictures_use_their_budget_and_keep_it():
    result = edgeq.train(stripes(300, (20, 24)), output="net.onnx", max_ms=6, epochs=4, report="r")
    timed, test = bench("net.onnx"), stripes(90, (20, 24), seed=1)
    assert timed.verified and timed.cycles == result.cycles
    assert (
        0.8 * 6 < 1000 * timed.seconds == pytest.approx(result.milliseconds)
        and timed.seconds <= 0.006
    )
    assert edgeq.evaluate("net.onnx", test).accuracy > 0.9 and result.accuracy > 0.9
    kernels = [layer.kernel for layer in timed.layers]
    assert kernels[1] in ("conv_mono", "conv_chained", "conv_direct") and "conv_table" in kernels
    assert result.curve[-1].value == pytest.approx(result.accuracy, abs=0.04)
    assert "learning curve" in result.report.read_text().lower()
    floats = edgeq.load("net.onnx").random_inputs(4)
    onnx.checker.check_model("net.onnx")
    expected = on_qonnx("net.onnx", floats)["scores"]
    np.testing.assert_allclose(edgeq.load("net.onnx").run(floats), expected, atol=1e-3)


@pytest.mark.slow
def test_picture_files_shrink_until_they_fit_the_ram(tmp_path):
    for number, (pixels, label) in enumerate(zip(*stripes(45, (200, 300)), strict=True)):
        (tmp_path / "pictures" / "abc"[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "pictures" / "abc"[label] / f"{number}.bmp")
    result = edgeq.train("pictures", output="net.onnx", max_ms=12, epochs=25)
    height, width, _ = edgeq.load("net.onnx").input_shape
    assert width <= 96 and width / height == pytest.approx(1.5, abs=0.15)
    assert edgeq.info("net.onnx", board="stm32").fits and result.classes == ("a", "b", "c")
    assert edgeq.evaluate("net.onnx", "pictures").accuracy > 0.9


@pytest.mark.slow
def test_a_sensor_log_from_the_command_line(tmp_path):
    for name in "train.csv", "test.csv":
        FILES[name](tmp_path / name)
    done = cli(
        "train", "--data", "train.csv", "--max-ms", 3, "--epochs", 6, "-o", "n.onnx", "--json"
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"whole groups of 12\.\nNetwork \(--family 1d.*\nAugmentation", done.stderr)
    result = json.loads(done.stdout)
    assert result["milliseconds"] <= 3 and len(result["recall"]) == 3
    assert edgeq.evaluate("n.onnx", "test.csv").accuracy > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("data", [stripes(60, (16, 16)), blobs(60)], ids=["2d", "flat"])
def test_an_fpga_gets_what_its_engine_runs(data):
    result = edgeq.train(data, output="net.onnx", board="icebreaker", max_ms=0.3, epochs=1)
    info = edgeq.info("net.onnx", board="icebreaker")
    assert info.fits and info.cycles == result.cycles and info.seconds <= 0.0003


@pytest.mark.slow
def test_a_refused_budget_names_the_least_that_does(tmp_path):
    data, stages = stripes(30, (16, 16)), set()
    options = {"output": "net.onnx", "epochs": 1, "progress": lambda x, *_: stages.add(x)}
    with pytest.raises(EdgeqError, match=r"at least --max-ms") as refusal:
        edgeq.train(data, max_ms=0.01, **options)
    assert "Training" not in stages and not list(tmp_path.iterdir())
    least = float(re.search(r"--max-ms ([\d.]+)", str(refusal.value))[1].rstrip("."))
    assert edgeq.train(data, max_ms=least, **options).milliseconds <= least
    with pytest.raises(EdgeqError, match="at least"):
        edgeq.train(data, max_ms=0.95 * least, **options)


@pytest.mark.slow
def test_a_network_that_ends_over_its_budget_loses_channels(monkeypatch):
    monkeypatch.setattr(sizing, "_MARGIN", 0.7)
    result = edgeq.train(blobs(400), output="net.onnx", max_cycles=60_000, epochs=5)
    assert "least used channels" in result.notes[0]
    assert bench("net.onnx").cycles <= 60_000
    assert edgeq.evaluate("net.onnx", blobs(300, seed=1)).accuracy > 0.9


@pytest.mark.slow
def test_a_rare_class_counts_as_much_as_a_common_one():
    data, test = blobs(1500, shares=(0.97, 0.03), spread=1.2), blobs(600, 1, (0.5, 0.5), 1.2)
    recalls = []
    for balance in True, False:
        edgeq.train(data, output="net.onnx", max_cycles=15_000, epochs=4, balance=balance)
        recalls.append(edgeq.evaluate("net.onnx", test).recall[1])
    assert recalls[0] > max(0.7, recalls[1] + 0.15)


@pytest.mark.slow
@pytest.mark.parametrize("precision", [None, "int8"])
def test_a_student_takes_its_teachers_place_without_labels(tmp_path, precision):
    path, samples, labels = small_classifier(tmp_path / "float.onnx", count=1200)
    if precision:
        path = edgeq.quantize(path, samples, output="int8.onnx", precision=precision).output
    result = edgeq.train(samples[:900], output="net.onnx", teacher=path, max_ms=2, epochs=8)
    teacher, student = edgeq.load(path), edgeq.load("net.onnx")
    assert (student.input_shape, student.output_shapes) == ((3, 24), teacher.output_shapes)
    scores = student.run(samples[900:])
    np.testing.assert_allclose(scores.sum(axis=1), 1, rtol=1e-5)
    assert np.mean(scores.argmax(axis=1) == labels[900:]) > 0.8
    assert (result.metric, result.accuracy) == ("agreement", None) and result.value > 0.8
    assert result.teacher.cycles == bench(path).cycles
    if precision:  # both take the same bytes in C
        for name, model in ("a", path), ("b", "net.onnx"):
            edgeq.build(model, board="stm32", output=name)
        assert (np.load("a/probes.npz")["inputs"] == np.load("b/probes.npz")["inputs"]).all()


@pytest.mark.slow
def test_a_student_of_several_outputs_that_are_no_classes(tmp_path):
    g = Builder(6)
    hidden = g.op("Relu", g.op("MatMul", "x", g.random.normal(size=(6, 12))))
    sums = g.op("Add", g.op("MatMul", hidden, 50 * g.random.normal(size=(12, 4))), 1000.0)
    grid = g.op("Reshape", sums, np.array([-1, 2, 2]))
    chance = g.op("Sigmoid", g.op("MatMul", hidden, g.random.normal(size=(12, 1))))
    path, samples = g.save(tmp_path / "float.onnx", grid, chance), g.random.normal(size=(1500, 6))
    result = edgeq.train(samples, output="net.onnx", teacher=path, max_cycles=40_000, epochs=12)
    expected, actual = (edgeq.load(x).run(samples[:200]) for x in (path, "net.onnx"))
    assert result.metric == "output_error" and actual.keys() == expected.keys()
    for name, values in expected.items():
        assert np.std(actual[name] - values) < 0.5 * np.sqrt(values.var(axis=0).mean())
    assert 0 <= actual[chance].min() <= actual[chance].max() <= 1


@pytest.mark.slow
def test_an_int8_tflite_teacher(corpus):
    teacher, data = corpus / "float/mlperf_dscnn_int8.tflite", np.load(corpus / "data/keywords.npz")
    samples = data["inputs"].reshape(-1, 49, 10, 1)
    result = edgeq.train(samples, output="net.onnx", teacher=teacher, max_ms=5, epochs=10)
    assert edgeq.load("net.onnx").output_shapes == edgeq.load(teacher).output_shapes
    assert result.value > 0.5 and result.teacher.cycles > 10 * result.cycles


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_file_with_its_own_design(tmp_path, monkeypatch):
    def batches():
        rows, labels = blobs(100)
        return zip(np.split(rows, 4), np.split(labels, 4), strict=True)

    def interrupt(stage, done, total):
        if stage == "Training" and done > total / 2:
            raise KeyboardInterrupt

    options = {"max_cycles": 30_000, "epochs": 3}
    edgeq.train(batches(), output="whole.onnx", **options)
    monkeypatch.setattr("edgeq.training.loop._SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(KeyboardInterrupt):
        edgeq.train(batches(), output="net.onnx", progress=interrupt, **options)
    with pytest.raises(EdgeqError, match="other settings"):
        edgeq.train(batches(), output="net.onnx", augment="none", **options)
    monkeypatch.setattr(sizing, "_MARGIN", 1.5)  # as if the kernels had changed meanwhile
    assert "resumed" in edgeq.train(batches(), output="net.onnx", **options).notes[0]
    assert (tmp_path / "net.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    assert not (tmp_path / "net.onnx.checkpoint").exists()


@pytest.mark.slow
def test_minutes_end_a_whole_schedule_in_time(monkeypatch):
    now, shares = [0.0], []

    def tick(stage, done, total):
        if stage == "Training":
            now[0] += 0.5
            shares.append(done / total)

    monkeypatch.setattr("time.monotonic", lambda: now[0])
    result = edgeq.train(blobs(400), output="net.onnx", max_cycles=20_000, minutes=1, progress=tick)
    assert 50 < now[0] <= 60 and shares[-1] == 1 and max(np.diff(shares)) < 0.02
    assert result.accuracy > 0.9


@pytest.mark.slow
def test_two_processes_share_a_timed_run_and_one_reports(tmp_path):
    rows, labels = blobs(200)
    np.savez("d.npz", inputs=rows, labels=labels)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    done = call(
        *(*torchrun, "--local-addr", "127.0.0.1", "--nproc-per-node", "2", "-m", "edgeq"),
        *("train", "--data", "d.npz", "--max-cycles", 20_000, "--minutes", 2, "--batch-size", 80),
        *("-o", "net.onnx", "--json"),
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["accuracy"] > 0.85 and done.stderr.count("Augmentation") == 1


def test_a_test_part_is_never_read():
    parts = {"train": blobs(40), "val": blobs(25, 1), "test": (np.full((9, 8), np.nan), [0] * 9)}
    np.savez(
        "d.npz",
        **{f"{k}_{name}": v for name, x in parts.items() for k, v in zip("xy", x, strict=True)},
    )
    result = edgeq.train("d.npz", output="net.onnx", board="icebreaker", max_ms=0.02, epochs=1)
    assert (result.training_samples, result.samples) == (40, 25)


ROWS, LABELS = blobs(60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": (ROWS[:9], LABELS[:9])}, "has 9 samples.*at least 20"),
        ({"data": (ROWS, ["cat"] * 30 + ["dog"] * 29 + ["dgo"])}, "one sample of the class 'dgo'"),
        ({"data": (ROWS, ["cat"] * 60)}, "only the class 'cat'"),
        ({"data": ROWS}, "no labels.*--teacher"),
        ({"max_ms": 1, "max_cycles": 1}, "Give one of them"),
        ({"max_ms": float("nan")}, "above zero"),
        ({"minutes": 1, "epochs": 1}, "Give one"),
        ({"task": "dance"}, "Use one of classify"),
        ({"shape": (4, 4)}, "size to give pictures"),
        ({"output": "mine.onnx"}, "mine.onnx"),
        ({"data": stripes(30, (200, 200))}, "Not even the smallest.*--shape"),
    ],
)
def test_mistakes_are_named_and_nothing_is_lost(tmp_path, options, message):
    (tmp_path / "mine.onnx").write_text("a float model")
    with pytest.raises(EdgeqError, match=message):
        edgeq.train(**{"data": (ROWS, LABELS), "output": "net.onnx", **options})
    assert [x.read_text() for x in tmp_path.iterdir()] == ["a float model"]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(EdgeqError, match="`train` extra"):
        edgeq.train((ROWS, LABELS), output="net.onnx")
