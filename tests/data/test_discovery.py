"""Data that is read with no model to say what a sample is, as training reads it."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

from edgeq import Data, EdgeqError, EdgeqWarning
from edgeq.data import Kind, discover, open_dataset, pixels
from edgeq.preprocessing import Preprocessing

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (12, 6, 8, 3), np.uint8)


def write(path, heading, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [heading, *(",".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(filter(None, lines)))
    return path


def log(path, run=300, heading="time,x,y,Subject,label"):
    """Four runs, of two people. The column x counts the rows."""
    rows = [(i / 50, i, i * 7 % 11, i // (2 * run), "ab"[i // run % 2]) for i in range(4 * run)]
    return write(path, heading, rows)


@pytest.mark.parametrize(
    ("shape", "layout", "is_last", "is_assumed"),
    [
        ((9, 9, 3), None, True, False),
        ((1, 9, 9), None, False, False),
        ((3, 9, 3), None, True, True),
        ((49, 10), None, True, True),
        ((6, 128), None, False, True),
        ((49, 10), "channels-first", False, False),
        ((7,), None, False, False),
    ],
)
def test_arrays_keep_their_shape(shape, layout, is_last, is_assumed):
    raw = RANDOM.integers(-99, 99, (4, *shape), np.int16)
    data = discover(Data(raw, layout=layout))
    assert (data.kind, data.shape, data.is_channels_last) == (Kind.ARRAYS, shape, is_last)
    assert ("--layout" in data.description) == is_assumed
    np.testing.assert_array_equal(data.floats(), raw)


def test_the_scaling_comes_from_the_training_samples_alone():
    raw = (RANDOM.normal(size=(40, 20, 2)) * [5, 300] + [9000, -40]).astype(np.int16)
    raw[30:] = 0
    data = discover(raw).scaled_by(np.arange(30))
    trained = data.floats(np.arange(30))
    np.testing.assert_allclose(trained.mean(axis=(0, 1)), 0, atol=1e-3)
    np.testing.assert_allclose(trained.std(axis=(0, 1)), 1, atol=1e-3)
    stored = Preprocessing.from_metadata(*data.preprocessing.metadata().values())
    assert (stored, stored.raw_type) == (data.preprocessing, "int16")
    np.testing.assert_array_equal(open_dataset(raw[:30], data.spec).floats(), trained)
    assert len(discover(raw).scaled_by([0], per_channel=False).preprocessing.std) == 1


def test_bytes_get_one_whole_mean_and_floats_and_stated_scalings_stay():
    scaling = discover(PIXELS).scaled_by(range(12)).preprocessing
    assert (scaling.raw_type, scaling.mean) == ("uint8", (round(PIXELS.mean()),))
    assert scaling.std == pytest.approx([PIXELS.std()], rel=1e-3)
    assert discover(PIXELS / 255).scaled_by([0]).preprocessing is None
    assert discover(Data(PIXELS, std=255)).scaled_by([0]).preprocessing.std == (255,)


@pytest.mark.parametrize(("mode", "channels"), [("RGB", 3), ("L", 1), ("grey RGB", 1)])
def test_pictures_have_their_usual_size(tmp_path, monkeypatch, mode, channels):
    for i, values in enumerate(PIXELS):
        picture = Image.fromarray(values).convert("RGB" if mode == "RGB" else "L")
        (tmp_path / "ab"[i // 6]).mkdir(exist_ok=True)
        picture = picture.convert(mode.split()[-1]).resize((8, 6) if i else (30, 30))
        picture.save(tmp_path / "ab"[i // 6] / f"{i:02}.png")
    data = discover(tmp_path)
    assert (data.kind, data.shape) == (Kind.PICTURES, (6, 8, channels))
    small = data.resized((3, 4, channels))
    expected, cached = small.floats(), small.cached()
    np.testing.assert_array_equal(cached.floats([7, 2, 7]), expected[[7, 2, 7]])
    np.testing.assert_array_equal(cached.floats(), expected)
    monkeypatch.delattr(pixels, "opened")
    np.testing.assert_array_equal(cached.floats([11, 0]), expected[[11, 0]])


def test_arrays_of_pictures_shrink_too():
    flat = np.full((2, 3, 8, 8), [[[10]], [[20]], [[30]]], np.uint8)
    data = discover(flat).resized((3, 4, 4))
    np.testing.assert_array_equal(data.floats(), flat[..., :4, :4])
    np.testing.assert_array_equal(open_dataset(flat, data.scaled_by([0]).spec).shape, (3, 4, 4))


def test_a_log_is_cut_into_windows_of_any_step(tmp_path):
    data = discover(log(tmp_path / "x.csv"))
    assert (data.kind, data.shape, len(data)) == (Kind.LOG, (128, 2), 8)
    assert (data.preprocessing.columns, data.own_classes()) == (("x", "y"), ("a", "b"))
    assert "left out: 'time'" in data.description
    assert "2 groups from the column 'Subject'" in data.description
    dense = data.with_window_step(100)
    starts = [run * 300 + at for run in range(4) for at in (0, 100)]
    assert dense.windows.start.tolist() == dense.floats()[:, 0, 0].tolist() == starts
    assert dense.windows.run.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert (dense.groups.tolist(), dense.preprocessing.window_step) == ([0] * 4 + [1] * 4, None)
    assert dense.labels(2, ("a", "b")).tolist() == [0, 0, 1, 1] * 2


def test_the_window_is_one_that_the_runs_hold(tmp_path):
    assert discover(log(tmp_path / "x.csv", run=50)).shape == (50, 2)
    assert discover(log(tmp_path / "x.csv"), window=20).shape == (20, 2)
    rows = [(i, i % 7, "a" if i < 40 else "b") for i in range(500)]
    assert discover(write(tmp_path / "x.csv", "millis,x,label", rows)).shape == (32, 1)


@pytest.mark.parametrize("heading", ["No,length,width,species", ""])
def test_a_table_has_a_sample_in_each_row(tmp_path, heading):
    rows = [(i + 1, i * 7 % 5 + 0.5, i % 3, ["oak", "ash"][i % 2]) for i in range(30)]
    data = discover(write(tmp_path / "x.csv", heading, rows)).scaled_by(range(30))
    assert (data.kind, data.shape, data.own_classes()) == (Kind.TABLE, (2,), ("ash", "oak"))
    again = open_dataset(tmp_path / "x.csv", data.spec)
    np.testing.assert_array_equal(again.floats(), data.floats())
    assert again.labels(2, ("ash", "oak")).tolist() == [1, 0] * 15


def test_rows_sorted_by_class_are_not_taken_for_a_log(tmp_path):
    rows = [(i * 7 % 5, i % 3, i // 25, i // 50) for i in range(150)]
    path = write(tmp_path / "x.csv", "a,b,user_id,class", rows)
    with pytest.raises(EdgeqError, match=r"sorted by class.*--window 1"):
        discover(path)
    table = discover(path, window=1)
    assert (table.shape, table.groups.tolist()) == ((2,), [row[2] for row in rows])
    assert discover(Data(path, window_step=5)).kind is Kind.LOG
    with pytest.raises(EdgeqError, match="sorted by class"):
        discover(write(path, "time,b,user_id,class", rows))


def test_a_folder_of_recordings(tmp_path):
    write(tmp_path / "run/1.csv", "x,y", [(1, 2)] * 20)
    write(tmp_path / "run/2.csv", "y,x", [(4, 3)] * 40)
    write(tmp_path / "sit/1.csv", "x,y", [(5, 6)] * 17)
    data = discover(Data(tmp_path, columns=["x", "y"]))
    assert (data.shape, data.groups.tolist()) == ((16, 2), [0, 1, 1, 2])
    assert data.floats()[:, 0].tolist() == [[1, 2], [3, 4], [3, 4], [5, 6]]
    assert (data.labels(2).tolist(), data.names[1]) == ([0, 0, 0, 1], "run/2.csv")
    spec = data.scaled_by([0, 1]).spec
    assert len(open_dataset(tmp_path, spec)) == 4
    write(tmp_path / "sit/2.csv", "x,z", [(5, 6)] * 17)
    with pytest.raises(EdgeqError, match=r"2\.csv has no column 'y'"):
        open_dataset(tmp_path, spec)


def test_groups_from_an_array(tmp_path):
    np.savez(tmp_path / "x.npz", x=PIXELS[:3], y=[0, 1, 0], speakers=["bo", "al", "bo"])
    assert discover(tmp_path / "x.npz").groups.tolist() == [1, 0, 1]
    assert discover(Data(tmp_path / "x.npz", groups=[7, 7, 9])).groups.tolist() == [0, 0, 1]
    with pytest.raises(EdgeqError, match="3 samples, and groups of shape"):
        discover(Data(tmp_path / "x.npz", groups=[7]))


@pytest.mark.parametrize(
    ("labels", "classes", "places"),
    [
        ([1, 0, 2], ("0", "1", "2"), [1, 0, 2]),
        ([3.0, 1.0, 2.0], ("1", "2", "3"), [2, 0, 1]),
        (["10", "9", "-1"], ("-1", "9", "10"), [2, 1, 0]),
        (["up", "7", "down"], ("7", "down", "up"), [2, 0, 1]),
        ([True, False, True], ("0", "1"), [1, 0, 1]),
    ],
)
def test_the_classes_of_a_new_model(labels, classes, places):
    assert discover((PIXELS[:3], labels)).own_classes() == classes
    for count in 3, 2:
        later = discover((PIXELS[:count], labels[:count]))
        assert later.labels(len(classes), classes).tolist() == places[:count]


@pytest.mark.parametrize("labels", [[0, 1.5], ["1", "0.25"], ["a", ""], [0, np.nan]])
def test_labels_that_are_no_classes(labels):
    with pytest.raises(EdgeqError, match="for sample 1, which is no class"):
        discover((PIXELS[:2], labels)).own_classes()


def test_classes_that_differ_only_in_spelling():
    with pytest.warns(EdgeqWarning, match="'Cat', 'cat'"):
        assert len(discover((PIXELS[:3], ["cat", "Cat", "dog"])).own_classes()) == 3


class Loader:
    """Yields lists, as PyTorch's DataLoader does."""

    def __iter__(self):
        return ([PIXELS[i : i + 5], np.arange(12)[i : i + 5]] for i in range(0, 12, 5))


@pytest.mark.parametrize(
    "make",
    [
        Loader,
        lambda: iter(Loader()),
        lambda: [tuple(batch) for batch in Loader()],
        lambda: ((PIXELS[:6], range(6)), (PIXELS[6:], range(6, 12))),
        lambda: list(zip(PIXELS, range(12), strict=True)),
        lambda: Data((x for x, _ in Loader()), range(12)),
        lambda: Data([x for x, _ in Loader()], range(12)),
        lambda: Data(list(PIXELS), range(12)),
    ],
    ids=range(8),
)
def test_any_iterable_of_batches(make):
    spec = discover(Data(PIXELS, std=1)).spec
    for data in discover(make()), open_dataset(make(), spec):
        np.testing.assert_array_equal(data.floats([11, 3, 4]), PIXELS[[11, 3, 4]])
        assert data.labels(12).tolist() == list(range(12))


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "no batches"),
        ([PIXELS, PIXELS[:, 1:]], "in its first batch.*in batch 1"),
        ([(PIXELS, [1])], "12 samples and 1 labels"),
        ([{"image": PIXELS}], "Batch 0 of the data set is not an array"),
    ],
)
def test_bad_batches(batches, message):
    with pytest.raises(EdgeqError, match=message):
        discover(iter(batches))


def test_batches_are_not_held_in_memory():
    tracemalloc.start()
    data = discover(np.full((100, 1000), i, np.float32) for i in range(80))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (data.floats([7999])[0, 0], peak < 8e6) == (79, True)


def test_a_subset_keeps_each_samples_label_group_and_place(tmp_path):
    data = discover(log(tmp_path / "x.csv")).subset([7, 0])
    assert data.floats()[:, 0, 0].tolist() == data.windows.start.tolist() == [1028, 0]
    assert (data.labels(2).tolist(), data.groups.tolist(), len(data)) == ([1, 0], [1, 0], 2)


def test_a_log_without_headings(tmp_path):
    rows = [(i // 400, "ab"[i // 200 % 2], 50 * i + i % 3, i * 7 % 11) for i in range(800)]
    with pytest.warns(EdgeqWarning, match=r"column '1'.*--group-column"):
        discover(write(tmp_path / "x.txt", "", rows))
    data = discover(Data(tmp_path / "x.txt", group_column=1))
    assert (data.shape, data.preprocessing.columns) == ((128, 1), ("4",))


def test_a_table_whose_labels_are_not_found(tmp_path):
    with pytest.raises(EdgeqError, match="--label-column"):
        discover(write(tmp_path / "x.csv", "a,quality", [(i * 7 % 5, i % 3) for i in range(30)]))
