"""Labels in their many forms, and how they are matched with a model's classes."""

import numpy as np
import pytest
from PIL import Image

from edgeq import Data, EdgeqError, EdgeqWarning
from edgeq.data import InputSpec, open_dataset
from edgeq.preprocessing import Preprocessing

SPEC = InputSpec((1, 2, 2), stored=Preprocessing("uint8"))
SAMPLES = np.zeros((3, 1, 2, 2))


def folders(root, *names, **options):
    for name in names:
        (root / name).mkdir(parents=True)
        Image.new("L", (2, 2)).save(root / name / "a.png")
    return open_dataset(Data(root, **options), SPEC)


@pytest.mark.parametrize(
    ("labels", "stored", "given", "expected"),
    [
        (["dog", "cat", "ant"], None, None, [2, 1, 0]),
        (["2", "0", "1.0"], None, None, [2, 0, 1]),
        ([b"b", b"b", b"a"], None, ["c", "b", "a"], [1, 1, 2]),
        (["t_shirt", "Cafe\u0301", "2"], ["café", "T/shirt", "x"], None, [1, 0, 2]),
        ([1, 2, 3], None, [1, 2, 3], [0, 1, 2]),
        ([1, 2, 2], ["1", "2", "3"], None, [0, 1, 1]),
        ([30.0, 10.0, 10.0], ["10", "20", "30"], None, [2, 0, 0]),
        ([2, 0, 1], ["10", "20", "30"], None, [2, 0, 1]),
        (["0", "1", "2"], ["2", "1", "0"], None, [2, 1, 0]),
        (["a-", "A+", "A"], ["A+", "A", "A-"], None, [2, 0, 1]),
        (np.eye(3, dtype=bool)[::-1], None, None, [2, 1, 0]),
    ],
)
def test_labels_by_name(labels, stored, given, expected):
    data = open_dataset(Data(SAMPLES, labels, classes=given), SPEC)
    assert data.labels(3, stored).tolist() == expected


@pytest.mark.parametrize(
    ("labels", "stored", "message"),
    [
        (["a", "b", "b"], None, "2 classes.*model has 3.*--classes"),
        (["a", "b", "x"], ["a", "b", "c"], "'x' for sample 2.*names 'a', 'b', 'c'"),
        (["a", "", "b"], None, "'' for sample 1"),
        ([0, 1, np.nan], None, "nan for sample 2"),
        (["A-", "B", "C"], ["A+", "B", "C"], "'A-' for sample 0"),
        (["B", "C++", "B"], ["A", "B", "C"], r"'C\+\+' for sample 1"),
        (["1.5 V", "B", "B"], ["15 V", "B", "C"], "'1.5 V' for sample 0"),
        ([1, 2, 3], None, "give --classes 1,2,3"),
        ([0, 1, 2], ["2", "1", "0"], "that name or the one in that place"),
        (np.full((3, 3), 1 / 3), None, "one-hot"),
        (None, None, "has no labels"),
    ],
)
def test_labels_that_do_not_match(labels, stored, message):
    with pytest.raises(EdgeqError, match=message):
        open_dataset(Data(SAMPLES, labels), SPEC).labels(3, stored)


def test_numbers_that_are_only_partly_names_are_reported():
    with pytest.warns(EdgeqWarning, match="taken for places"):
        assert open_dataset((SAMPLES, [0, 1, 2]), SPEC).labels(3, "123").tolist() == [0, 1, 2]


def test_a_files_own_list_of_classes_is_matched_with_the_models(tmp_path):
    np.savez(tmp_path / "x.npz", inputs=SAMPLES, labels=[0, 1, 1], classes=["dog", "cat"])
    data, stored = open_dataset(tmp_path / "x.npz", SPEC), ("ant", "cat", "dog")
    assert (data.labels(3, stored).tolist(), data.class_names(3, stored)) == ([2, 1, 1], stored)
    assert (data.labels(2).tolist(), data.class_names(2, None)) == ([0, 1, 1], ("dog", "cat"))


def test_folders_with_numbers_for_names(tmp_path):
    data = folders(tmp_path / "from 1", *"123")
    assert (data.labels(3).tolist(), data.class_names(3, None)) == ([0, 1, 2], ("1", "2", "3"))
    with pytest.warns(EdgeqWarning, match="count from 0"):
        assert data.labels(4).tolist() == [1, 2, 3]
    as_text = sorted(map(str, range(12)))
    data = folders(tmp_path / "twelve", *as_text)
    with pytest.raises(EdgeqError, match="--classes: 0,1,10,11,2"):
        data.labels(12)
    assert data.labels(12, as_text).tolist() == list(range(12))
    assert data.labels(12, data.own_classes()).tolist() == list(map(int, as_text))


def test_either_level_of_folders_may_be_the_classes(tmp_path):
    data = folders(tmp_path, "day/cat", "day/dog", "night/cat", "night/dog")
    with pytest.raises(EdgeqError, match=r"--split.*--classes"):
        data.labels(2)
    assert data.labels(2, ["day", "night"]).tolist() == [0, 0, 1, 1]
    assert open_dataset(Data(tmp_path, split="day"), SPEC).classes == ("cat", "dog")


@pytest.mark.parametrize(
    "text",
    [
        "2\n0\n1\n",
        "\ufeff2\r\n0\r\n\r\n1",
        "2,0,1",
        "2 0 1\n",
        "2.000000000000000000e+00\n0.000000000000000000e+00\n1.000000000000000000e+00",
        "digit\n2\n0\n1",
        "id;label\n5;2\n6;0\n7;1",
        "0 0 1\n1 0 0\n0 1 0",
        "sea lion\nant\nbee, queen",
    ],
    ids=range(9),
)
def test_labels_in_a_text_file(tmp_path, text):
    (tmp_path / "y.txt").write_text(text, "utf-8")
    assert open_dataset(Data(SAMPLES, tmp_path / "y.txt"), SPEC).labels(3).tolist() == [2, 0, 1]


def test_a_list_of_pictures_is_matched_by_name(tmp_path):
    (tmp_path / "y.csv").write_text("file,kind\nq/a.png,ant\nset\\p\\a.png,bee\n")
    assert folders(tmp_path / "set", "p", "q", labels=tmp_path / "y.csv").labels(2).tolist() == [
        1,
        0,
    ]
    with pytest.raises(EdgeqError, match=r"for the picture 'r/a\.png'"):
        folders(tmp_path / "set", "r", labels=tmp_path / "y.csv")
