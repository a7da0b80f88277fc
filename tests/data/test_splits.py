"""Data sets that name their parts."""

import numpy as np
import pytest
from PIL import Image

from edgeq import Data, EdgeqError
from edgeq.data import discover, splits_of

VALUES = {"train": 1, "test": 2}


def pictures(root, pattern, spelling=str):
    for split, value in VALUES.items():
        for name in "cat", "dog":
            folder = root / pattern.format(split=spelling(split), name=name)
            folder.mkdir(parents=True)
            Image.new("L", (1, 1), value).save(folder / "a.png")
    return root


def archive(root, samples, labels):
    arrays = {samples.format(split): np.full((2, 1), value) for split, value in VALUES.items()}
    arrays |= {labels.format(split): [0, 1] for split in VALUES}
    np.savez(root / "x.npz", classes=["cat", "dog"], **arrays)
    return root / "x.npz"


def tables(root):
    for split, value in VALUES.items():
        (root / f"pets_{split}.csv").write_text(f"x,label\n{value},cat\n{value},dog\n")
    return root


def column(root):
    rows = [f"{split},{x},{name}\n" for name in ("cat", "dog") for split, x in VALUES.items()]
    (root / "x.csv").write_text("split,x,label\n" + "".join(rows))
    return root / "x.csv"


@pytest.mark.parametrize(
    "make",
    [
        lambda root: pictures(root, "{split}/{name}"),
        lambda root: pictures(root, "{split}ing_set/{name}"),
        lambda root: pictures(root, "seg_{split}/{name}"),
        lambda root: pictures(root, "{split}Data/{name}", str.title),
        lambda root: pictures(root, "{name}/{split}"),
        lambda root: archive(root, "x_{}", "y_{}"),
        lambda root: archive(root, "{}_images", "{}_labels"),
        lambda root: archive(root, "{}X", "{}Y"),
        tables,
        column,
    ],
    ids=range(10),
)
def test_each_part_is_read_alone(tmp_path, make):
    path = make(tmp_path)
    assert splits_of(path) == ("train", "test")
    for split, value in VALUES.items():
        data = discover(Data(path, split=split))
        assert (data.floats().ravel().tolist(), data.own_classes()) == ([value] * 2, ("cat", "dog"))
    with pytest.raises(EdgeqError, match="no part called 'validation'"):
        discover(Data(path, split="validation"))
    if make is not column:
        with pytest.raises(EdgeqError, match="Choose one with --split"):
            discover(path)


def test_a_class_may_be_called_train(tmp_path):
    for name in "bus", "train", "test tube":
        (tmp_path / name).mkdir()
        Image.new("L", (1, 1)).save(tmp_path / name / "a.png")
    assert (splits_of(tmp_path), discover(tmp_path).classes) == ((), ("bus", "test tube", "train"))
    with pytest.raises(EdgeqError, match="names no parts"):
        discover(Data(tmp_path, split="train"))


def test_data_without_parts_has_none_to_choose():
    with pytest.raises(EdgeqError, match="names no parts"):
        discover(Data(np.eye(2), split="test"))
