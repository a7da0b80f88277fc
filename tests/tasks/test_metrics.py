"""Each task's decoding and metric, against values that are worked out by hand or by a library."""

import numpy as np
import pytest

from edgeq.tasks import Anomaly, Detect, Regress, Segment
from edgeq.tasks.detect import Channels
from edgeq.tasks.facts import MapOutput
from edgeq.tasks.heat_maps import objects_in, target_map
from edgeq.tasks.jackknife import standard_error
from edgeq.tasks.matching import Outcome, outcomes
from edgeq.tasks.segment import mask_of
from edgeq.training.augmentation import Augmentation, Augmenter
from edgeq.training.layout import Layout

DETECT = Detect(output=MapOutput("y", 7), channels=Channels(0, 4))


def pictures(*objects):
    return np.fromiter((np.reshape(x, (-1, 6)).astype(float) for x in objects), object)


def test_average_precision_by_hand():
    a, b, hard = [0, 0, 0, 0.4, 0.4, 1], [0, 0.5, 0.5, 0.9, 0.9, 1], [0, 0, 0.6, 0.3, 0.9, 0]
    found = [[*a[:5], 0.9], [*a[:5], 0.8], [*hard[:5], 0.75], [*b[:5], 0.7], [1, *b[1:5], 0.6]]
    score = DETECT.score(pictures([a, b, hard], [a]), pictures(found, []))
    # The hit, the duplicate and the hit have the precisions 1, 1/2 and 2/3; one of 3 is missed.
    assert (
        score.values == (pytest.approx((1 + 2 / 3) / 3), None, None)
        and score.value == score.values[0]
    )
    assert score.precision == (2 / 3, 0, None) and score.recall == (2 / 3, None, None)


def random_objects(random, count):
    corners = random.uniform(0, 0.6, (count, 2))
    sizes = random.uniform(0.2, 0.4, (count, 2))
    return np.column_stack(
        [random.integers(3, size=count), corners, corners + sizes, np.ones(count)]
    )


@pytest.mark.slow
def test_the_mean_average_precision_is_that_of_another_library():
    from mean_average_precision import MetricBuilder

    random, truth, found = np.random.default_rng(0), [], []
    for _ in range(60):
        truth.append(random_objects(random, random.integers(5)))
        guesses = np.vstack([truth[-1], truth[-1][:1], random_objects(random, 2)])
        guesses[:, 1:5] += random.normal(0, 0.035, (len(guesses), 4))
        guesses[:, 5] = random.random(len(guesses))
        found.append(guesses[np.argsort(-guesses[:, 5])])
    theirs = MetricBuilder.build_evaluation_metric("map_2d", num_classes=3)
    for true, guesses in zip(truth, found, strict=True):  # so large that its extra pixel is lost
        theirs.add(
            np.column_stack([1e7 * guesses[:, 1:5], guesses[:, [0, 5]]]),
            np.column_stack([1e7 * true[:, 1:5], true[:, 0], np.zeros((len(true), 2))]),
        )
    expected = theirs.value(iou_thresholds=0.5)["mAP"]
    assert 0.2 < expected < 0.8
    assert DETECT.score(pictures(*truth), pictures(*found)).value == pytest.approx(expected)


def test_a_point_finds_the_box_that_it_is_in_or_a_point_near_it():
    truth, found = pictures(
        [[0, 0.1, 0.1, 0.5, 0.5, 1], [0, 0.8, 0.8, 0.8, 0.8, 1]],
        [[0, x, y, x, y, 1] for x, y in [(0.48, 0.12), (0.52, 0.3), (0.87, 0.8), (0.84, 0.76)]],
    )
    hit, false = Outcome.HIT, Outcome.FALSE
    assert outcomes(truth, found).tolist() == [hit, false, false, hit, Outcome.FOUND, Outcome.FOUND]


def test_a_target_map_decodes_to_its_objects():
    objects = np.array([[2, 0.05, 0.1, 0.45, 0.4, 1], [0, 0.6, 0.62, 0.68, 0.7, 1]])
    target = target_map(objects, (12, 16), 3)
    np.testing.assert_allclose(
        objects_in(target[..., :3], target[..., 3:7], 0.5), objects, atol=1e-6
    )


def test_marks_move_with_their_pictures():
    masks = np.zeros((40, 32, 48), np.uint8)
    masks[:, 10:16, 28:36] = 1
    strengths = Augmentation(shift=0.15, stretch=0.2, flip=0.5, vflip=0.5)
    augmenter = Augmenter(strengths, Layout((32, 48, 1), (32, 48)), *np.float32([[0], [1]]), False)
    samples, warp = augmenter(masks[..., None].astype(np.float32), np.random.default_rng(0))
    assert ((warp.of_masks(masks, 9) == 1) != (samples[..., 0] > 0.5)).sum(axis=(1, 2)).max() <= 4
    for number, sample in enumerate(samples[..., 0]):
        middle = [
            np.average(x + 0.5, weights=sample) / x.shape[i]
            for i, x in enumerate(np.indices(sample.shape))
        ]
        np.testing.assert_allclose(
            warp.of_points(np.array([13 / 32, 32 / 48]), number), middle, atol=0.005
        )


@pytest.mark.slow
def test_a_mask_is_interpolated_as_in_training():
    torch = pytest.importorskip("torch")
    scores = np.random.default_rng(0).normal(size=(5, 7, 3)).astype(np.float32)
    spread = torch.nn.functional.interpolate(
        torch.tensor(scores).movedim(2, 0)[None], (23, 28), mode="bilinear"
    )
    np.testing.assert_array_equal(mask_of(scores, (23, 28)), spread[0].argmax(0))


def test_mean_iou_leaves_out_ignored_pixels_and_absent_classes():
    task = Segment(output=MapOutput("y", 3), sides=(1, 5))
    score = task.score(np.uint8([[[0, 0, 1, 1, 255]]]), np.uint8([[[0, 1, 1, 1, 2]]]))
    assert score.values == (1 / 2, 2 / 3, None) and score.value == pytest.approx(7 / 12)


def test_the_area_under_the_curve_counts_ties_for_half_and_the_threshold_keeps_its_rate():
    truth, scores = np.array([0, 0, 0, 1, 1], bool), np.float32([1, 2, 3, 2, 4])
    score = Anomaly().with_threshold(2).score(truth, scores)
    assert (score.value, score.false_alarms, score.detected) == (4.5 / 6, 1 / 3, 1 / 2)
    random, rates = np.random.default_rng(0), []
    for _ in range(2000):
        tallies = Anomaly().tallies(np.zeros(39, bool), random.random(39))
        rates.append(1 - Anomaly().calibrated(tallies, 0.05).scoring.threshold)
    assert np.mean(rates) == pytest.approx(0.05, abs=0.003)


def test_a_regression_is_scored_in_its_own_units_and_its_drop_by_its_spread():
    truth, task = np.float32([[0, 0], [2, 200]]), Regress(count=2)
    assert task.score(truth, truth + np.float32([3, 4])).values == (3, 4)
    before, after = (task.tallies(truth, truth + np.float32(x)) for x in ([0, 0], [0.1, 30]))
    assert task.drop(before, after) == pytest.approx(20)


def test_the_jackknife_gives_a_means_standard_error():
    values = np.random.default_rng(0).normal(size=30)
    error = standard_error(lambda kept: values[kept].mean(), 30)
    assert error == pytest.approx(values.std(ddof=1) / 30**0.5)
    twice = np.repeat(values, 2)
    assert standard_error(lambda kept: twice[kept].mean(), 60, np.arange(60) // 2) == pytest.approx(
        error
    )
