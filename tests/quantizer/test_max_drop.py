"""--max-drop: its bound, and what it says where the samples are too few."""

import math

import numpy as np
import pytest

import edgeq
from edgeq.errors import EdgeqWarning
from edgeq.quantizer.bound import LOOK_RISK, Disagreements
from testkit.float_models import small_classifier


def chance_of_passing(samples, loses, gains, points):
    """Sums the multinomial distribution over every outcome that the test would pass."""
    total = 0.0
    for lost in range(min(samples, 160)):
        for gained in range(min(samples - lost, 160) if gains else 1):
            if Disagreements(lost, gained, samples).shows(points):
                same = samples - lost - gained
                ways = math.lgamma(samples + 1) - sum(
                    math.lgamma(x + 1) for x in (lost, gained, same)
                )
                shares = lost * math.log(loses) + gained * math.log(gains or 1)
                total += math.exp(ways + shares + same * math.log(1 - loses - gains))
    return total


@pytest.mark.parametrize("samples", [50, 100, 600, 1500])
@pytest.mark.parametrize(("points", "gains"), [(1, 0), (1, 0.005), (1, 0.04), (5, 0.01)])
def test_a_loss_at_the_limit_seldom_passes(samples, points, gains):
    """The test is a large-sample one, so its true risk is near the nominal one, not below it."""
    assert chance_of_passing(samples, gains + points / 100, gains, points) < 1.25 * LOOK_RISK


def test_a_model_as_good_as_its_source_passes_on_enough_samples():
    assert chance_of_passing(3000, 0.01, 0.01, 1) > 0.85


@pytest.mark.parametrize(
    "changes", [Disagreements(0, 0, 100), Disagreements(3, 2, 200), Disagreements(0, 4, 90)]
)
def test_the_bound_and_the_samples_needed_are_the_least_that_pass(changes):
    assert changes.shows(changes.bound()) and not changes.shows(changes.bound() - 0.1)
    needed = changes.samples_to_show(1)
    assert changes.over(needed).shows(1) and not changes.over(needed - 1).shows(1)


def test_few_samples_leave_int8_and_say_how_many_are_needed(tmp_path):
    path, samples, labels = small_classifier(tmp_path / "float.onnx")
    with pytest.warns(EdgeqWarning, match="100 held-out samples cannot show.*536: give 1,072"):
        result = edgeq.quantize(
            path, (samples[:200], labels[:200]), output=tmp_path / "q.onnx", max_drop=1
        )
    assert {layer.precision for layer in result.layers} == {"int8"}
    assert "cannot show" in result.warnings[0] and not any("confidence" in x for x in result.notes)


@pytest.mark.slow
def test_the_limit_holds_on_fresh_samples(tmp_path):
    path, samples, labels = small_classifier(tmp_path / "float.onnx", count=8000)
    known, fresh = zip(np.split(samples, [2000]), np.split(labels, [2000]), strict=True)
    result = edgeq.quantize(path, known, output=tmp_path / "q.onnx", max_drop=5, precision="w2a3")
    before, after = (edgeq.evaluate(x, fresh).accuracy for x in (path, result.output))
    assert before - after <= 0.05 and "95% confidence" in result.notes[0]
    assert "w2a3" in [layer.precision for layer in result.layers]
