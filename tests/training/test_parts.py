"""The parts of training that need no PyTorch: reading a sample, augmenting, and holding out."""

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError, EdgeqWarning
from edgeq.compiler.designing.families import NARROWEST, WIDEST, layout_of, resolutions
from edgeq.compiler.designing.holdout import hold_out, sampling_error
from edgeq.data import discover
from edgeq.training.augmentation import DEFAULTS, Augmentation, Augmenter
from edgeq.training.layout import Layout
from edgeq.training.samples import TrainingSet


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    ("shape", "is_last", "family", "sides", "channels"),
    [
        ((32, 24, 3), True, "2d", (32, 24), 3),
        ((3, 32, 24), False, "2d", (32, 24), 3),
        ((1, 28, 28), False, "2d", (28, 28), 1),
        ((49, 10, 1), True, "1d", (49,), 10),
        ((1, 13, 100), False, "1d", (100,), 13),
        ((6, 128), False, "1d", (128,), 6),
        ((200, 1), True, "1d", (200,), 1),
        ((200,), True, "flat", (), 200),
        ((1,), True, "flat", (), 1),
    ],
)
def test_a_sample_is_read_by_its_shape(shape, is_last, family, sides, channels):
    samples = noise(50, *shape)
    layout = layout_of(samples, is_last, None, None)
    assert (layout.family, layout.sides, layout.channels) == (family, sides, channels)
    assert (layout.to_samples(layout.to_maps(samples)) == samples).all()


def test_a_vector_is_a_series_if_it_is_a_signal_or_the_user_says_so():
    waves = np.sin(np.arange(100) / 4 + 9 * noise(200, 1))
    assert layout_of(waves, True, None, None).family == "1d"
    assert layout_of(waves * np.linspace(0, 1, 100), True, None, None).family == "flat"
    assert layout_of(noise(9, 100), True, None, "1D").sides == (100,)
    with pytest.raises(EdgeqError, match="--family flat"):
        layout_of(noise(9, 4, 4, 4, 4), True, None, None)


@pytest.mark.parametrize("sides", [(2,), (49,), (16000,), (2, 2), (5, 300), (28, 28), (240, 320)])
def test_every_design_ends_on_a_map_whose_sum_is_a_byte(sides):
    for resolution in resolutions(Layout((*sides, 2), sides)):
        for width in NARROWEST, WIDEST:
            left = np.array(sides)
            for block in resolution.blocks(width):
                left = -(-left // block.stride) // (block.pool or 1)
            assert 1 <= left.prod() <= 255 // 3


def augmented(samples, layout, **strengths):
    augmenter = Augmenter(Augmentation(**strengths), layout, *layout.statistics(samples))
    return augmenter(samples, np.random.default_rng(0))[0]


def test_pictures_are_shifted_both_ways_and_flipped_only_from_side_to_side():
    dots, layout = np.zeros((400, 2, 20, 20), np.float32), Layout((2, 20, 20), (20, 20), False)
    dots[:, 1, 5, 7] = 1

    def places(**strengths):
        return {tuple(x) for x in np.argwhere(augmented(dots, layout, **strengths))[:, 1:].tolist()}

    assert places(shift=0.1) == {(1, y, x) for y in range(3, 8) for x in range(5, 10)}
    assert places(flip=0.5) == {(1, 5, 7), (1, 5, 12)}
    assert not any(default.flip for default in DEFAULTS.values())


def test_a_series_is_stretched_about_its_middle_and_offset_by_each_channels_own_spread():
    ramps = np.tile(np.arange(-10, 11, dtype=np.float32)[:, None] * [1, 100], (500, 1, 1))
    layout = Layout((21, 2), (21,))
    slopes = augmented(ramps, layout, stretch=0.2)[:, 12, 0] / 2
    assert (slopes.min(), slopes.max()) == pytest.approx((0.8, 1.2), abs=0.01)
    offsets = augmented(ramps, layout, offset=0.5)[:, 10]
    assert offsets.std(axis=0) == pytest.approx(0.5 * ramps.std(axis=(0, 1)), rel=0.15)


def test_augmentation_is_changed_by_the_text_that_it_prints():
    changed = DEFAULTS["1d"].changed_by("Flip, mixup=0", "1d")
    assert (changed.flip, changed.mixup, changed.shift) == (0.5, 0, DEFAULTS["1d"].shift)
    assert DEFAULTS["2d"].changed_by(f"none,{changed}", "2d") == changed
    for text, message in ("blur", "has no 'blur'"), ("gain", "0 to 1"), ("flip", "no positions"):
        with pytest.raises(EdgeqError, match=message):
            Augmentation().changed_by(text, "flat")


def test_mixup_blends_labels_as_it_blends_samples():
    labels, layout = np.arange(40) % 4, Layout((4,), ())
    samples = np.eye(4, dtype=np.float32)[labels]
    augmenter = Augmenter(Augmentation(mixup=1), layout, *layout.statistics(samples))
    taught = TrainingSet(samples.__getitem__, np.arange(40), labels, 4, augmenter=augmenter)
    batch = taught.batch(np.arange(40), np.random.default_rng(0))
    assert (batch.samples == batch.labels).all() and batch.labels.max(axis=1).min() < 0.7


def test_rare_classes_are_drawn_more_often_and_no_held_out_sample_ever():
    labels = np.repeat([0, 1, 1], [900, 100, 50])
    samples = TrainingSet(None, np.arange(1000), labels, 2, strata=labels)
    order = samples.epoch(np.random.default_rng(0))
    assert np.bincount(labels[order]).tolist() == [750, 250]
    assert order.max() == 999 and len(set(order.tolist())) == 850


def test_whole_groups_are_held_out_with_every_class_on_both_sides():
    groups = np.arange(600) // 20
    labels = groups % 3
    dataset = discover(edgeq.Data(noise(600, 5), labels, groups=groups))
    for seed in range(5):
        training, held_out, how = hold_out(dataset, labels, seed)
        assert not set(groups[training]) & set(groups[held_out])
        assert set(labels[training]) == set(labels[held_out]) == {0, 1, 2}
        assert how == "6 whole groups of 30"


def test_one_recording_of_each_class_is_cut_with_a_gap_and_a_warning(tmp_path):
    rows = [f"{row},{row},{'ab'[row // 400]}" for row in range(800)]
    (tmp_path / "log.csv").write_text("\n".join(["time,x,label", *rows]))
    dataset = discover(tmp_path / "log.csv", window=32).with_window_step(4)
    with pytest.warns(EdgeqWarning, match="flatter"):
        training, held_out, _ = hold_out(dataset, dataset.labels(2, "ab"), 0)
    learned, scored = (set(dataset.floats(x).ravel().tolist()) for x in (training, held_out))
    assert not learned & scored and len(learned | scored) == 800


def test_the_sampling_error_grows_where_groups_fail_together():
    is_right, groups = np.arange(1000) >= 100, np.arange(1000) // 100
    assert sampling_error(is_right, None) == pytest.approx(0.0095, abs=1e-4)
    assert sampling_error(is_right, groups) == pytest.approx(0.1)
    assert sampling_error(np.ones(20, bool), None) > 0.04
