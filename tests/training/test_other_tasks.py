"""The tasks besides classification, from data to exported C."""

import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgeq
from edgeq import EdgeqError
from testkit.engine_networks import needs_verilator
from testkit.exports import ExportedNet
from testkit.marked_pictures import (
    HEIGHT,
    NAMES,
    WIDTH,
    scenes,
    write_coco,
    write_masks,
    write_voc,
    write_yolo,
)
from testkit.programs import cli

pytest.importorskip("torch")
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_detector(tmp_path):
    data, test = write_yolo(tmp_path / "train", scenes(130)), scenes(20, seed=1)
    result = edgeq.train(data, output="net.onnx", max_cycles=900_000, epochs=16, report="page")
    assert (result.task, result.classes) == ("detect", NAMES) and result.cycles <= 900_000
    values = {
        edgeq.evaluate("net.onnx", write(tmp_path / write.__name__, test)).value
        for write in (write_voc, write_yolo, write_coco)
    }
    assert len(values) == 1 and values.pop() > 0.7
    assert "red &amp; round: hit" in Path("page/report.html").read_text()

    Image.fromarray(test[3][0]).resize((3 * WIDTH, 2 * HEIGHT)).save("large.png")
    found = json.loads(
        cli("run", "net.onnx", "--input", "large.png", "--draw", "drawn", "--json").stdout
    )
    first = min(found["boxes"][0][:2], key=lambda box: box["left"])
    kind, *corners = test[3][2][0]
    assert first["label"] == NAMES[kind] and Image.open("drawn/large.png.png").size == (192, 96)
    places = [first[x] for x in ("left", "top", "right", "bottom")]
    np.testing.assert_allclose(np.divide(places, [3, 2] * 2), corners, atol=5)
    edgeq.run("net.onnx", "large.png", draw="drawn")
    Image.new("L", (2, 2)).save("drawn/large.png.png")
    with pytest.raises(EdgeqError, match="did not write it"):
        edgeq.run("net.onnx", "large.png", draw="drawn")

    net, folder = ExportedNet("net.onnx", tmp_path), tmp_path / "write_voc"
    for sample, boxes in zip(
        net.samples(folder), edgeq.run("net.onnx", folder, threshold=0.05).boxes, strict=True
    ):
        expected = np.reshape([astuple(box)[1:] for box in boxes], (-1, 6))
        np.testing.assert_allclose(net.boxes(sample, 0.05, WIDTH, HEIGHT), expected, atol=1e-4)


def test_keypoints(tmp_path):
    data = write_coco(tmp_path / "train", scenes(130))
    result = edgeq.train(data, output="net.onnx", max_cycles=900_000, epochs=16, points=True)
    assert result.classes == ("corner",)
    assert edgeq.evaluate("net.onnx", write_coco(tmp_path / "test", scenes(20, seed=1))).value > 0.7


def test_a_segmenter_and_its_student(tmp_path):
    data, test = write_masks(tmp_path / "train", scenes(100)), scenes(8, seed=1)
    given = edgeq.Data(data, classes=["none", *NAMES])
    result = edgeq.train(given, output="net.onnx", max_cycles=900_000, epochs=10, report="page")
    folder = write_masks(tmp_path / "test", test)
    assert result.metric == "mean_iou" and edgeq.evaluate("net.onnx", folder).value > 0.8
    ran, net = edgeq.run("net.onnx", folder, draw="drawn"), ExportedNet("net.onnx", tmp_path)
    assert np.mean(ran.masks[2] == test[2][1]) > 0.9 and ran.classes[1:] == NAMES
    for sample, mask in zip(net.samples(folder), ran.masks, strict=True):
        np.testing.assert_array_equal(net.mask(sample, WIDTH, HEIGHT), mask)
    student = edgeq.train(
        data / "images", output="small.onnx", teacher="net.onnx", max_cycles=700_000, epochs=10
    )
    assert student.task == "segment" and edgeq.evaluate("small.onnx", folder).value > 0.7
    assert edgeq.load("small.onnx").output_shapes == edgeq.load("net.onnx").output_shapes


@needs_verilator
@pytest.mark.parametrize(
    ("write", "board"), [(write_yolo, "icebreaker"), (write_masks, "ulx3s-25f")]
)
def test_a_model_of_maps_runs_on_its_fpga(tmp_path, write, board):
    data = write(tmp_path / "train", scenes(30))
    result = edgeq.train(data, output="net.onnx", board=board, max_cycles=20_000, epochs=1)
    assert result.task in ("detect", "segment") and result.cycles <= 20_000
    assert edgeq.verify("net.onnx", on=board, port="emu", samples=1).verified


def test_numbers_from_a_table_in_their_own_units():
    for name, count in ("train.csv", 1500), ("test.csv", 200):
        x = np.random.default_rng(count).uniform(-1, 1, (count, 3))
        rows = np.column_stack([5000 + 900 * x[:, 0] * x[:, 1], x, x[:, 2] ** 2 / 100])
        np.savetxt(name, rows, "%.6f", ";", header="price;a;b;c;share", comments="")
    data = edgeq.Data("train.csv", label_column="price,share")
    result = edgeq.train(
        data, output="net.onnx", task="regress", max_cycles=60_000, epochs=30, report="page"
    )
    score = edgeq.evaluate("net.onnx", "test.csv")
    assert score.names == result.names == ("price", "share") and score.accuracy is None
    assert score.values[0] < 0.35 * 300 and score.values[1] < 0.35 * 0.003
    Path("new.csv").write_text("c,b,a\n0.9,0.8,0.8\n")
    assert "price" in cli("run", "net.onnx", "--input", "new.csv").stdout
    np.testing.assert_allclose(edgeq.run("net.onnx", "new.csv").outputs, [[5576, 0.0081]], rtol=0.3)


def waves(count, period, seed):
    random = np.random.default_rng(seed)
    angles = (np.arange(60) / period + random.random((count, 1)))[..., None] * 2 * np.pi + [0, 1]
    return np.rint(np.sin(angles) * [900, 30] + random.normal(0, [40, 1.5], angles.shape)).astype(
        np.int16
    )


def test_anomalies_from_normal_samples_alone(tmp_path):
    result = edgeq.train(
        waves(1200, 20, 0),
        output="net.onnx",
        task="anomaly",
        max_cycles=150_000,
        epochs=8,
        false_alarms=0.05,
    )
    samples = np.concatenate([waves(400, 20, 1), waves(100, 7, 2)])
    score = edgeq.evaluate(
        "net.onnx", (samples, ["ok"] * 400 + ["loose bolt"] * 100), output="page"
    )
    assert result.value is None and score.value > 0.98 and score.threshold == result.threshold
    assert 0.01 < score.false_alarms < 0.12 and score.detected > 0.9
    ran, net = edgeq.run("net.onnx", samples[395:405]), ExportedNet("net.onnx", tmp_path)
    scores = list(map(net.anomaly_score, net.samples(samples[395:405])))
    np.testing.assert_allclose(scores, ran.scores, rtol=1e-5)
    assert ran.alarms[5:].all()
