"""The bundled classifier."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import edgeq
from testkit.programs import ROOT, check_call

DATA = Path("/usr/share/datasets/fashion-mnist")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="dataset-fashion-mnist is not installed")


def test_reference_and_host_agree_in_three_lines():
    model = edgeq.load()
    x = model.random_inputs(16)
    assert (model.run(x, on="reference") == model.run(x, on="host")).all()


def test_it_has_class_names_and_knows_its_samples():
    result = edgeq.evaluate()
    assert (result.samples, result.classes[9]) == (10, "Ankle boot")
    assert result.accuracy >= 0.8


def test_a_board_takes_its_raw_pixels_as_they_are():
    described = edgeq.info()
    assert [layer.weight_bits for layer in described.layers[1:] if layer.macs] == [8, 1, 1, 1, 1, 8]
    assert described.layers[1].macs and described.weight_bytes <= 24 * 1024
    pixels = np.random.default_rng(0).integers(256, size=(2, 1, 28, 28), dtype=np.uint8)
    assert (edgeq.load().run(pixels) == edgeq.load().run(pixels / 255)).all()


@needs_data
@pytest.mark.slow
def test_accuracy_on_the_whole_test_set():
    result = edgeq.evaluate(data=DATA / "t10k-images-idx3-ubyte.gz")
    assert result.samples == 10_000
    assert result.accuracy >= 0.925


@needs_data
@pytest.mark.slow
def test_the_script_that_makes_it(tmp_path):
    script = ROOT / "examples/fashion_mnist/quantize.py"
    printed = check_call(sys.executable, script, "--epochs", 0, "--images", 100, cwd=tmp_path)
    assert float(re.search(r"([\d.]+)% of 100 test images", printed)[1]) >= 80
    assert "modelled" in printed and (tmp_path / "edgeq-out/fashion/report.html").exists()
    made, bundled = edgeq.info(tmp_path / "edgeq-out/fashion/fashion.onnx"), edgeq.info()
    assert [(x.kernel, x.macs) for x in made.layers] == [(x.kernel, x.macs) for x in bundled.layers]
