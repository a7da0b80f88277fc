"""Detectors, segmenters, autoencoders and regressions that edgeq did not train."""

from dataclasses import astuple

import numpy as np
import pytest

import edgeq
from edgeq import Data, EdgeqError
from testkit.exports import ExportedNet
from testkit.graphs import Builder
from testkit.marked_pictures import HEIGHT, NAMES, WIDTH, scenes, write_masks, write_voc

pytestmark = pytest.mark.filterwarnings("ignore::edgeq.EdgeqWarning")


def by_colour(path, kernel, stride):
    """A softmax over the background, blue and red, from the mean colour under a window."""
    g = Builder(3, HEIGHT, WIDTH)
    x = g.op("Relu", g.op("Conv", "x", np.reshape([[-1.0, 0, 1], [1, 0, -1]], (2, 3, 1, 1))))
    weights = np.reshape([[0, 0], [1, 0], [0, 1]], (3, 2, 1, 1)) * np.ones((kernel, kernel))
    geometry = {"strides": [stride] * 2, "pads": [(kernel - stride) // 2] * 4}
    x = g.op("Conv", x, weights * 12 / kernel**2, np.array([0.0, -3.5, -3.5]), **geometry)
    return g.save(path, g.op("Softmax", x, axis=1))


@pytest.mark.slow
def test_a_heat_map_detector_is_scored_quantized_and_exported(tmp_path):
    path, out = by_colour(tmp_path / "float.onnx", 24, 8), tmp_path / "net.onnx"
    data = Data(write_voc(tmp_path / "voc", scenes(120)), std=255)
    assert edgeq.evaluate(path, data).value > 0.7
    result = edgeq.quantize(path, data, output=out, max_drop=10, samples=32)
    assert result.metric == "map" and result.value > result.float_value - 0.1
    assert "95% confidence" in result.notes[0] and "fp" not in result.layers[1].precision
    ran, net = edgeq.run(out, data.source), ExportedNet(out, tmp_path)
    assert ran.classes == NAMES
    for sample, boxes in zip(net.samples(data.source)[:9], ran.boxes, strict=False):
        expected = np.reshape([astuple(box)[1:] for box in boxes], (-1, 6))
        np.testing.assert_allclose(net.boxes(sample, 0.3, WIDTH, HEIGHT), expected, atol=1e-4)


def test_the_same_model_is_a_segmenter_if_the_labels_are_masks(tmp_path):
    path, folder = by_colour(tmp_path / "float.onnx", 2, 2), write_masks(tmp_path / "m", scenes(5))
    score = edgeq.evaluate(path, Data(folder, std=255), output=tmp_path)
    assert score.task == "segment" and score.value > 0.85
    with pytest.raises(EdgeqError, match="--task: classify"):
        edgeq.evaluate(path, Data(folder / "images", std=255))
    with pytest.raises(EdgeqError, match="needs one that gives back the input"):
        edgeq.run(path, Data(folder / "images", std=255), task="anomaly")


@pytest.mark.slow
def test_an_autoencoder_is_never_a_classifier(tmp_path):
    g = Builder(40)
    basis = np.linalg.qr(g.random.normal(size=(40, 4)))[0]
    path = g.save(tmp_path / "float.onnx", g.op("MatMul", g.op("MatMul", "x", basis), basis.T))
    is_odd = np.arange(600) % 4 == 0
    noise = g.random.normal(size=(600, 40)) * np.where(is_odd, 0.2, 0.1)[:, None]
    data, out = (
        (np.float32(g.random.normal(size=(600, 4)) @ basis.T + noise), is_odd * 1),
        tmp_path / "net.onnx",
    )
    plain = edgeq.quantize(path, data, output=out, max_drop=10)
    assert (plain.task, plain.accuracy, plain.warnings) == ("unknown", None, ())
    assert plain.output_error < 0.1 and {x.precision for x in plain.layers} == {"int8"}
    assert edgeq.run(path, data[0]).predictions is None
    result = edgeq.quantize(path, data, output=out, task="anomaly", false_alarms=0.1)
    assert result.metric == "roc_auc" and result.value > 0.95
    ran, net = edgeq.run(out, data[0]), ExportedNet(out, tmp_path)
    assert 0.02 < ran.alarms[~is_odd].mean() < 0.25 and ran.threshold == result.threshold
    assert net.anomaly_score(data[0][0]) == pytest.approx(ran.scores[0], rel=1e-5)


def test_fractions_as_labels_make_a_regression(tmp_path):
    g = Builder(3)
    path = g.save(tmp_path / "float.onnx", g.op("MatMul", "x", np.array([[2.0], [0], [0]])))
    x = g.random.normal(size=(30, 3)).astype(np.float32)
    np.savetxt(
        tmp_path / "t.csv",
        np.column_stack([x, 2 * x[:, 0] + 0.5]),
        "%.7f",
        ",",
        header="a,b,c,target",
        comments="",
    )
    for data in (x, 2 * x[:, 0] + 0.5), tmp_path / "t.csv":
        score = edgeq.evaluate(path, data)
        assert (score.task, score.value) == ("regress", pytest.approx(0.5, abs=1e-5))
