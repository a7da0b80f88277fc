"""The pixels of one picture file, at a stated size and with all of their bits."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgeq.errors import EdgeqError

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

PICTURE_CHANNELS = (1, 3, 4)
_FORMATS = {
    "PNG": (".png",),
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
}
_SUFFIXES = tuple(suffix for suffixes in _FORMATS.values() for suffix in suffixes)
_LUMA = (0.299, 0.587, 0.114)
"""The shares of red, green and blue in grey, by ITU-R 601, as Pillow has them."""

Size = tuple[int, int, int]
"""A picture's height, width and channels."""


def is_picture(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


@contextmanager
def opened(path: Path) -> Iterator["ImageFile"]:
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of damaged EXIF tags and of palettes
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=list(_FORMATS)) as stored:
                yield stored
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        raise EdgeqError(f"The picture {path} has too many pixels. Make it smaller.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise EdgeqError(
            f"Cannot read the picture {path} ({error}). Replace or remove it."
        ) from None


def _decoder_arguments(tile: Any) -> tuple[Any, ...]:
    """The first is the layout of the stored pixels, such as RGB;16B."""
    return tile[3] if isinstance(tile[3], tuple) else (tile[3],)


def _is_deep(stored: "ImageFile") -> bool:
    """Whether its values have more than 8 bits, which Pillow hides for colour pictures."""
    if stored.mode.startswith("I") or not stored.tile:
        return stored.mode.startswith("I")
    layout, *rest = _decoder_arguments(stored.tile[0])
    is_deep_pnm = stored.tile[0][0].startswith("ppm") and rest and rest[-1] > 255
    return str(layout).endswith((";16B", ";16L", ";16N")) or bool(is_deep_pnm)


def has_deep_pixels(path: Path) -> bool:
    with opened(path) as stored:
        return _is_deep(stored)


def sides_of(path: Path) -> tuple[int, int]:
    """A picture's height and width as it is shown, from its header alone."""
    from PIL.ExifTags import Base

    with opened(path) as stored:
        is_on_its_side = stored.getexif().get(Base.Orientation) in (5, 6, 7, 8)
        return stored.size if is_on_its_side else (stored.height, stored.width)


def own_size(path: Path) -> Size:
    """A picture whose colours are all grey has one channel, and any other three."""
    from PIL import ImageOps

    with opened(path) as stored:
        stored.draft(None, (64, 64))
        small = ImageOps.exif_transpose(stored)
        is_grey = len(small.getbands()) == 1 and small.mode != "P"
        is_grey = is_grey or not np.ptp(np.asarray(small.convert("RGB")), axis=2).any()
    return *sides_of(path), 1 if is_grey else 3


def read_pixels(path: Path, size: Size, resize: str | None, keeps_depth: bool) -> NDArray[Any]:
    """The picture as (row, column, channel). A 16-bit one gives int32 if `keeps_depth`, and its
    high bytes if not."""
    from PIL import Image, ImageOps

    with opened(path) as stored:
        if stored.mode == "F":
            raise ValueError("its pixels are floats, whose range is unknown")
        is_deep = _is_deep(stored)
        picture = ImageOps.exif_transpose(stored)
        if is_deep and keeps_depth:
            return _fitted_deep(_deep_values(picture, path), size, resize)
        if picture.mode.startswith("I"):  # Pillow's own conversion would clip, not scale
            picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
        return fitted(picture, size, resize)


def _deep_values(picture: "Image", path: Path) -> NDArray[np.int32]:
    """Pillow gives only the high bytes of 16-bit colour. Decoding the file again, with the bytes'
    order reversed, gives the low ones."""
    from PIL import ImageOps

    values = np.atleast_3d(np.asarray(picture, np.int32))
    if picture.mode.startswith("I"):
        return values
    with opened(path) as stored:
        for i, tile in enumerate(stored.tile):
            layout, *rest = _decoder_arguments(tile)
            if layout[:-1] not in ("RGB;16", "RGBA;16"):
                raise ValueError("its 16-bit values can be read only from a grey, RGB or RGBA PNG")
            swapped = layout[:-1] + ("L" if layout.endswith("B") else "B")
            stored.tile[i] = tile._replace(args=(swapped, *rest) if rest else swapped)
        return np.asarray(256 * values + np.asarray(ImageOps.exif_transpose(stored)), np.int32)


def _fitted_deep(values: NDArray[np.int32], size: Size, resize: str | None) -> NDArray[np.int32]:
    from PIL import Image

    planes = list(np.moveaxis(values, 2, 0).astype(np.float32))
    if size[2] == 1 and len(planes) > 1:
        planes = [(values[..., :3] @ _LUMA).astype(np.float32)]
    elif size[2] > 1:
        opaque = np.full_like(planes[0], 65535)
        planes = [*(planes * 3 if len(planes) == 1 else planes), opaque][: size[2]]
    scaled = [_scaled(Image.fromarray(np.ascontiguousarray(x)), size, resize) for x in planes]
    return np.asarray(np.rint(np.stack(scaled, axis=2)), np.int32)


def fitted(picture: "Image", size: Size, resize: str | None) -> NDArray[np.uint8]:
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[size[2]]
    return _scaled(picture.convert(mode), size, resize).reshape(size)


def _scaled(picture: "Image", size: Size, resize: str | None) -> NDArray[Any]:
    from PIL import Image, ImageOps

    height, width, _ = size
    if resize == "crop":
        picture = ImageOps.fit(picture, (width, height), Image.Resampling.BILINEAR)
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
