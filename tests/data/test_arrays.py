"""Arrays and their files give the samples that they hold, or a clear error."""

import gzip
import struct
import tracemalloc
from collections import deque

import numpy as np
import pytest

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
    "names", [("x", "y"), ("X", "Y"), ("images", "targets"), ("arr_0", "arr_1"), ("mfcc", "labels")]
)
def test_the_usual_names_of_arrays(tmp_path, names):
    np.savez(tmp_path / "x.npz", **dict(zip(names, (PIXELS, np.eye(5)[::-1]), strict=True)))
    data = open_dataset(tmp_path / "x.npz", RGB)
    np.testing.assert_array_equal(data.floats(), FIRST)
    assert data.labels(5).tolist() == [4, 3, 2, 1, 0]


def test_a_lone_array_is_the_samples_and_two_unknown_ones_are_refused(tmp_path):
    np.savez(tmp_path / "x.npz", photos=PIXELS)
    np.testing.assert_array_equal(floats(tmp_path / "x.npz"), FIRST)
    np.savez(tmp_path / "x.npz", photos=PIXELS, scans=PIXELS)
    with pytest.raises(EdgeqError, match=r"'photos', 'scans'.*not clear"):
        floats(tmp_path / "x.npz")


@pytest.mark.parametrize(
    ("shape", "options", "is_last"),
    [
        ((3, 3, 1), {"layout": "channels-last"}, True),
        ((1, 3, 3), {"layout": "channels-first"}, False),
        ((4, 4), {"layout": "channels-last"}, True),
        ((8, 3), {"layout": "channels-first"}, False),
        ((8, 3), {"std": [1, 1, 1]}, True),
        ((3, 8), {"std": [1, 1, 1]}, False),
        ((5, 6, 3), {}, True),
    ],
)
def test_a_graph_that_shows_no_layout_gets_the_datas_own_order(shape, options, is_last):
    raw = np.arange(np.prod(shape), dtype=np.uint8).reshape(1, *shape)
    data = open_dataset(Data(raw, **{"std": 1, **options}), InputSpec(shape, shows_layout=False))
    np.testing.assert_array_equal(data.floats(), raw)
    assert data.is_channels_last == is_last
    stored = InputSpec(shape, stored=data.preprocessing, shows_layout=False)
    np.testing.assert_array_equal(floats(raw, stored), raw)


@pytest.mark.parametrize(
    "text", ["[]", "{", '{"version": 1, "std": [true, {}]}', '{"version": 1, "sdt": [2]}', "{}"]
)
def test_damaged_metadata(text):
    with pytest.raises(EdgeqError, match="damaged"):
        Preprocessing.from_metadata(text)


def test_other_arrays_in_the_file_do_not_stop_it(tmp_path):
    np.savez(tmp_path / "x.npz", x=PIXELS, valid=np.ones(5), subject=np.array([{}] * 5))
    with pytest.warns(EdgeqWarning, match="'subject', which is left out"):
        np.testing.assert_array_equal(floats(tmp_path / "x.npz"), FIRST)


@pytest.mark.parametrize("kind", [list, deque])
def test_a_list_holds_samples_or_batches(kind):
    samples = FIRST[:, :1] / 2
    for parts in samples, samples[:, None], (samples[:3], samples[3:]):
        np.testing.assert_array_equal(floats(kind(parts), GREY), samples)
