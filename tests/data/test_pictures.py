"""Picture files, and folders of them."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from edgeq import Data, EdgeqError, EdgeqWarning
from edgeq.data import InputSpec, discover, open_dataset
from edgeq.preprocessing import Preprocessing

RGB = InputSpec((3, 4, 6), stored=Preprocessing("uint8"))
PIXELS = np.random.default_rng(0).integers(0, 256, (5, 4, 6, 3), np.uint8)
FIRST = PIXELS.transpose(0, 3, 1, 2)
DEEP = np.random.default_rng(0).integers(0, 2**16, (4, 6, 3), np.uint16)


def floats(data, spec=RGB):
    return open_dataset(data, spec).floats()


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
    with pytest.warns(EdgeqWarning) as warned:
        data = open_dataset(tmp_path, RGB)
    assert str(warned[0].message).endswith("left out: 'é/notes.txt'.")
    assert "5.png has 16 bits" in str(warned[1].message)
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


def test_alpha_stays_last(tmp_path):
    save(tmp_path / "x.png", Image.new("RGBA", (1, 1), (10, 20, 30, 255)))
    data = Data(tmp_path / "x.png", std=1, color="bgr")
    for shows_layout in True, False:
        spec = InputSpec((4, 1, 1), shows_layout=shows_layout)
        assert floats(data, spec).ravel().tolist() == [30, 20, 10, 255]


@pytest.mark.parametrize("name", ["x.png", "x.tif", "x.pgm"])
@pytest.mark.parametrize("raw_type", [None, "uint16", "float32"])
def test_grey_keeps_its_16_bits(tmp_path, name, raw_type):
    save(tmp_path / name, Image.fromarray(DEEP[..., 0]))
    data = open_dataset(Data(tmp_path / name, std=1, raw_type=raw_type), InputSpec((1, 4, 6)))
    np.testing.assert_array_equal(data.floats()[0, 0], DEEP[..., 0])
    assert data.raw_type == (raw_type or "uint16")


def test_colour_keeps_its_16_bits(tmp_path):
    """Pillow cannot write such a file."""
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in DEEP)
    chunks = (
        b"IHDR" + struct.pack(">2I5B", 6, 4, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    )
    body = [struct.pack(">I", len(x) - 4) + x + struct.pack(">I", zlib.crc32(x)) for x in chunks]
    (tmp_path / "x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(body))
    np.testing.assert_array_equal(discover(tmp_path / "x.png").floats()[0], DEEP)


def test_a_depth_that_does_not_suit_the_scaling(tmp_path):
    grey = InputSpec((1, 2, 3))
    save(tmp_path / "deep.png", Image.fromarray(np.full((4, 6), 3000, np.uint16)))
    assert set(floats(Data(tmp_path, std=1000), grey).ravel()) == {3}
    with pytest.raises(EdgeqError, match=r"one for 8 bits.*--raw-type"):
        floats(Data(tmp_path, std=255), grey)
    save(tmp_path / "plain.png", Image.fromarray(PIXELS[0]))
    with pytest.raises(EdgeqError, match="8-bit pictures too"):
        floats(Data(tmp_path, std=65535), grey)
    with pytest.raises(EdgeqError, match=r"plain\.png has 8 bits"):
        floats(Data(tmp_path, std=65535, raw_type="uint16"), grey)
