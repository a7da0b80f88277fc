"""The Calibrator: ranges, schemes and memory."""

import tracemalloc

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.errors import EdgeqWarning
from testkit.float_models import activation_quantizers, small_classifier
from testkit.graphs import Builder

pytestmark = pytest.mark.filterwarnings("ignore::edgeq.errors.EdgeqWarning")


@pytest.fixture
def model(tmp_path):
    """Its two quantizers see x, and relu(2 x)."""
    g = Builder(4)
    x = g.op("Relu", g.op("MatMul", "x", 2 * np.eye(4)))
    return g.save(tmp_path / "float.onnx", g.op("MatMul", x, g.random.normal(size=(4, 3))))


def grids(calibrator, folder):
    return activation_quantizers(calibrator.export(folder / "small.onnx").output)


def ends(low, high):
    return np.array([[low, high, 0.0, 0.0]])


@pytest.mark.parametrize(
    ("scheme", "first", "second"),
    [
        ("asymmetric-u8", (30 / 255, 128, 8, 0), (15 / 255, 0, 8, 0)),
        ("Asymmetric-S8", (30 / 255, 0, 8, 1), (15 / 255, -128, 8, 1)),
        ("symmetric-s8", (15 / 127, 0, 8, 1), (15 / 127, 0, 8, 1)),
        ("symmetric-s16", (15 / 32767, 0, 16, 1), (15 / 32767, 0, 16, 1)),
    ],
)
def test_static_ranges_in_each_scheme(model, tmp_path, scheme, first, second):
    with pytest.warns(EdgeqWarning, match="static"):
        found = grids(edgeq.Calibrator(model, precision="int8", scheme=scheme), tmp_path)
    assert found == [pytest.approx(first), pytest.approx(second)]


def test_later_batches_widen_the_ranges_even_after_an_export(model, tmp_path):
    calibrator = edgeq.Calibrator(model, precision="int8", ranges="minmax", samples=1)
    calibrator.refine(ends(0, 0))
    assert grids(calibrator, tmp_path)[0] == pytest.approx((1 / 255, 0, 8, 0))
    for low, high in (-1, 2), (0, 4), *[(0, 1)] * 50:
        calibrator.refine(ends(low, high))
    expected = [pytest.approx((5 / 255, 51, 8, 0)), pytest.approx((8 / 255, 0, 8, 0))]
    assert grids(calibrator, tmp_path) == expected == grids(calibrator, tmp_path)


def test_an_input_override_outlasts_refining(model, tmp_path):
    calibrator = edgeq.Calibrator(model, precision="int8", ranges="minmax")
    calibrator.override_input_range(2, 10, name="x")
    calibrator.refine(ends(-50, 50))
    assert grids(calibrator, tmp_path)[0] == pytest.approx((10 / 255, 0, 8, 0))
    with pytest.raises(EdgeqError, match="no input 'y'"):
        calibrator.override_input_range(0, 1, name="y")
    for low, high in (1, 0), (0, np.inf):
        with pytest.raises(EdgeqError, match="the lower first"):
            calibrator.override_input_range(low, high)


def test_each_range_method_treats_outliers_in_its_own_way(model, tmp_path):
    samples = np.random.default_rng(0).uniform(0, 1, (1000, 4))
    samples[0, 0] = 10
    tops = {}
    for method in "minmax", "percentile", "mse":
        options = {"ranges": method, "percentile": 90, "overrides": {2: "w8a2"}}
        calibrator = edgeq.Calibrator(model, **options)
        calibrator.refine(samples)
        tops[method] = 3 * grids(calibrator, tmp_path)[1][0]
    # Four levels over 0..2 have the least error with a scale of 4/7.
    assert tops == pytest.approx({"minmax": 20, "percentile": 1.8, "mse": 12 / 7}, rel=0.05)


def test_the_kept_samples_come_from_all_the_batches(model, tmp_path):
    calibrator = edgeq.Calibrator(model, ranges="percentile", percentile=75, samples=200)
    for level in range(1, 101):
        calibrator.refine(np.full((20, 4), float(level)))
    assert grids(calibrator, tmp_path)[0][0] * 255 == pytest.approx(75, abs=8)


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.slow
def test_memory_does_not_grow_with_the_samples(tmp_path):
    path, samples, _ = small_classifier(tmp_path / "float.onnx", count=256)
    many, output = np.tile(samples, (32, 1, 1)), tmp_path / "small.onnx"

    def refined(batches):
        calibrator = edgeq.Calibrator(path, samples=256)
        for _ in range(batches):
            calibrator.refine(samples)
        calibrator.export(output)

    def calibrated_on(count):
        result = edgeq.quantize(path, many, output=output, samples=count, validation=samples[:8])
        assert result.calibration_samples == count

    refined(1)
    assert peak_bytes(lambda: refined(32)) < 1.1 * peak_bytes(lambda: refined(1))
    few, all_ = (peak_bytes(lambda n=count: calibrated_on(n)) for count in (256, len(many)))
    assert all_ - few < many.nbytes / 4
