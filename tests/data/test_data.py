"""Arrays, IDX files and folders of pictures give the samples that they hold, or a clear error."""

import gzip
import struct
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from edgeq import Data, EdgeqError, EdgeqWarning
from edgeq.data import InputSpec, open_dataset
from edgeq.preprocessing import Preprocessing

RGB = InputSpec((3, 4, 6), stored=Preprocessing("uint8"))
GREY = InputSpec((1, 4, 6), stored=Preprocessing("uint8"))
PIXELS = np.random.default_rng(0).integers(0, 256, (5, 4, 6, 3), np.uint8)
FIRST = PIXELS.transpose(0, 3, 1, 2)


def floats(data, spec=RGB):
    return open_dataset(data, spec).floats()


@pytest.mark.parametrize(
    "array", [PIXELS, FIRST, np.asfortranarray(FIRST), FIRST.astype(">i8"), FIRST.reshape(5, -1)]
)
@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_raw_arrays_in_either_layout(tmp_path, array, save):
    with (tmp_path / "x").open("wb") as file:
        save(file, **{"arr" if save is np.save else "inputs": array})
    data = open_dataset(tmp_path / "x", RGB)
    np.testing.assert_array_equal(data.floats([4, 0, 1, 3]), FIRST[[4, 0, 1, 3]])


def test_the_scaling_is_for_each_channel_and_never_applies_to_floats():
    mean, std = np.float32([1, 2, 3]), np.float32([2, 4, 8])
    data = open_dataset(Data(PIXELS, mean=mean, std=std), InputSpec((3, 4, 6)))
    expected = ((PIXELS - mean) / std).transpose(0, 3, 1, 2)
    np.testing.assert_array_equal(data.floats(), expected)
    stored = Preprocessing.from_metadata(*data.preprocessing.metadata().values())
    assert stored == data.preprocessing
    for given in PIXELS, expected:
        np.testing.assert_array_equal(floats(given, InputSpec((3, 4, 6), stored=stored)), expected)


def test_the_layout_decides_where_the_shape_cannot():
    cube, spec = PIXELS[:, :3, :3], InputSpec((3, 3, 3))
    np.testing.assert_array_equal(floats(Data(cube, std=1), spec), cube)
    stated = Data(cube, std=1, layout="Channels-Last")
    np.testing.assert_array_equal(floats(stated, spec), cube.transpose(0, 3, 1, 2))


def test_arrays_are_resized_only_when_asked():
    large = np.full((2, 8, 12), 7, np.uint8)
    with pytest.raises(EdgeqError, match="--resize"):
        floats(large, GREY)
    assert floats(Data(large, resize="stretch"), GREY).tolist() == np.full((2, 1, 4, 6), 7).tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (PIXELS, "never guesses a scaling"),
        (Data(PIXELS, std=0), "above zero"),
        (Data(PIXELS, mean=[1, 2]), "2 means.*3 channels"),
        (Data(PIXELS, std=1, raw_type="int8"), "not int8, first in sample 0"),
        (Data(PIXELS, std=1, raw_type="int9"), "'int9' is unknown"),
        (Data(FIRST.astype(float), std=255), "floats, which are never scaled"),
        (Data(PIXELS[:0], std=1), "no samples"),
        (Data(PIXELS, [1, 2], std=1), r"5 samples, and labels of shape \(2,\)"),
        ([[1.0], [1.0, 2.0]], "not an array"),
        (3.0, "shape"),
    ],
)
def test_bad_arrays(data, message):
    with pytest.raises(EdgeqError, match=message):
        floats(data, InputSpec((3, 4, 6)))


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_files_find_their_labels(tmp_path, suffix):
    for name, array in ("images-idx3", PIXELS[..., 0]), ("labels-idx1", PIXELS[:, 0, 0, 0] % 3):
        data = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()
        (tmp_path / f"t-{name}-ubyte{suffix}").write_bytes(gzip.compress(data) if suffix else data)
    path = tmp_path / f"t-images-idx3-ubyte{suffix}"
    data = open_dataset(path, GREY)
    np.testing.assert_array_equal(data.floats(), FIRST[:, :1])
    np.testing.assert_array_equal(data.labels(3), PIXELS[:, 0, 0, 0] % 3)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(EdgeqError, match="cut short"):
        open_dataset(path, GREY)


def test_a_large_file_is_not_held_in_memory(tmp_path):
    np.savez_compressed(tmp_path / "x.npz", inputs=np.zeros((8000, 1000), np.float32))
    tracemalloc.start()
    count = sum(map(len, open_dataset(tmp_path / "x.npz", InputSpec((1000,))).batches()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 8e6) == (8000, True)


@pytest.mark.parametrize(
    ("labels", "stored", "given", "expected"),
    [
        (["dog", "cat", "ant"], None, None, [2, 1, 0]),
        (["2", "0", "1.0"], None, None, [2, 0, 1]),
        ([b"b", b"b", b"a"], None, ["c", "b", "a"], [1, 1, 2]),
        (["t_shirt", "Cafe\u0301", "2"], ["café", "T/shirt", "x"], None, [1, 0, 2]),
    ],
)
def test_labels_by_name(labels, stored, given, expected):
    data = open_dataset(Data(PIXELS[:3], labels, classes=given), RGB)
    assert data.labels(3, stored).tolist() == expected


@pytest.mark.parametrize(
    ("labels", "stored", "message"),
    [
        (["a", "b", "b"], None, "2 classes.*model has 3.*--classes"),
        (["a", "b", "x"], ["a", "b", "c"], "'x' for sample 2.*names 'a', 'b', 'c'"),
        (["a", "", "b"], None, "'' for sample 1"),
        ([0, 1, np.nan], None, "nan for sample 2"),
        (None, None, "has no labels"),
    ],
)
def test_labels_that_do_not_match(labels, stored, message):
    with pytest.raises(EdgeqError, match=message):
        open_dataset(Data(PIXELS[:3], labels), RGB).labels(3, stored)


def save(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)


def test_a_folder_as_it_really_is(tmp_path):
    picture, grey = Image.fromarray(PIXELS[0]), PIXELS[0, ..., 0]
    turned = Image.Exif()
    turned[0x0112] = 6
    save(tmp_path / "a b/1.PNG", picture)
    save(tmp_path / "a b/2.png", picture.convert("RGBA"))
    save(tmp_path / "a b/3.png", picture.rotate(90, expand=True), exif=turned)
    save(tmp_path / "a b/more/4.Bmp", picture.quantize(256))
    save(tmp_path / "é/5.png", Image.fromarray(grey.astype(np.uint16) * 257))
    save(tmp_path / "é/6.tiff", Image.fromarray(grey))
    save(tmp_path / "é/7.JPG", Image.new("CMYK", (60, 90), (0, 0, 0, 0)))
    save(tmp_path / ".cache/8.png", picture)
    for stray in "a b/._1.PNG", "é/Thumbs.db", "é/notes.txt":
        (tmp_path / stray).write_text("stray")
    (tmp_path / "é/loop").symlink_to(tmp_path)
    with pytest.warns(EdgeqWarning, match=r"left out: 'é/notes.txt'\.$"):
        data = open_dataset(tmp_path, RGB)
    expected = [*[FIRST[0]] * 4, *[FIRST[0, [0, 0, 0]]] * 2, np.full((3, 4, 6), 255)]
    np.testing.assert_array_equal(data.floats(), expected)
    assert (data.classes, data.labels(2).tolist()) == (("a b", "é"), [0, 0, 0, 0, 1, 1, 1])


def test_cropping_and_channel_order(tmp_path):
    save(tmp_path / "x.png", Image.fromarray(np.pad(PIXELS[0], [(0, 0), (5, 5), (0, 0)])))
    data = Data(tmp_path / "x.png", resize="crop", color="bgr")
    np.testing.assert_array_equal(floats(data), FIRST[:1, ::-1])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a/x.png", r"picture .*x\.png"),
        ("train/a/x.png", "split into 'train'"),
        ("x", "no pictures"),
    ],
)
def test_bad_folders(tmp_path, name, message):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("no picture")
    with pytest.raises(EdgeqError, match=message):
        floats(tmp_path)
