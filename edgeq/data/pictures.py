"""Samples from picture files, alone or in a folder for each class."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.folders import Listing
from edgeq.data.pixels import (
    PICTURE_CHANNELS,
    Size,
    fitted,
    has_deep_pixels,
    own_size,
    read_pixels,
)
from edgeq.data.source import Discovery, Indices, InputSpec, Kind, Source, spread
from edgeq.errors import EdgeqError, warn
from edgeq.preprocessing import Preprocessing

_LOOKED_AT = 64
"""The number of pictures from which a folder's usual size and depth are judged."""


@dataclass(frozen=True)
class PictureReader:
    listing: Listing
    title: str

    def _some_names(self) -> list[str]:
        return [self.listing.names[i] for i in spread(len(self.listing.names), _LOOKED_AT)]

    def discover(self, options: Preprocessing, window: int | None) -> Discovery:
        sizes = [own_size(self.listing.folder / name) for name in self._some_names()]
        (sides, count), *_ = Counter(size[:2] for size in sizes).most_common(1)
        notes = () if count == len(sizes) else ("their sizes differ",)
        if 2 * count < len(sizes):
            height, width, _ = np.median(sizes, axis=0).astype(int).tolist()
            sides = height, width
        shape = *sides, max(size[2] for size in sizes)
        return Discovery(shape, replace(options, is_channels_last=True), notes)

    def source(self, spec: InputSpec, options: Preprocessing) -> Source:
        size, folder, names = _size_for(spec), self.listing.folder, self.listing.names
        raw_type = self._raw_type(options)
        is_deep = raw_type != "uint8"
        # The alpha channel stays last.
        order = [2, 1, 0, 3][: size[2]] if options.color == "bgr" and size[2] > 1 else slice(None)

        def read(name: str) -> NDArray[Any]:
            pixels = read_pixels(folder / name, size, options.resize, is_deep)
            if is_deep and pixels.dtype == np.uint8 and not 1 <= max(options.std) <= 256:
                raise EdgeqError(
                    f"The picture {folder / name} has 8 bits, and the scaling is for 16. Save it "
                    "with 16 bits, or give the --mean and --std of 8-bit pixels."
                )
            return pixels

        def take(indices: Indices) -> NDArray[Any]:
            pixels = np.stack([read(names[i]) for i in indices])
            return _in_layout(pixels[..., order].astype(np.int32 if is_deep else np.uint8), spec)

        colours = "grey" if size[2] == 1 else (options.color or "rgb").upper() + "A"[: size[2] - 3]
        notes = (f"{colours}, {'cropped' if options.resize == 'crop' else 'stretched'} if need be",)
        source = Source(Kind.PICTURES, len(names), take, raw_type, self.listing.labels)
        marks = self.listing.marks
        return replace(source, names=names, notes=notes, is_slow=True, marks=marks, folder=folder)

    def _raw_type(self, options: Preprocessing) -> str:
        """uint16 where the pictures keep 16 bits, and uint8 where they have 8 or are cut to 8."""
        names = self._some_names()
        deep = [name for name in names if has_deep_pixels(self.listing.folder / name)]
        if options.raw_type in ("uint16", "int16") or (deep and options.raw_type == "float32"):
            return "uint16"
        if not deep:
            return "uint8"
        if options.raw_type is not None:
            warn(
                f"The picture {self.listing.folder / deep[0]} has 16 bits, and the model takes 8, "
                "so its values are divided by 256."
            )
            return "uint8"
        if len(deep) < len(names):
            doubt = "8-bit pictures too"
        elif max(options.mean) <= 256 and 1 < max(options.std) <= 256:
            doubt = "a scaling that looks like one for 8 bits"
        else:
            return "uint16"
        raise EdgeqError(
            f"{self.title} has 16-bit pictures, such as {deep[0]!r}, and {doubt}. Give --raw-type "
            "uint8 to divide their values by 256, or --raw-type uint16 to take them as they are."
        )


def resized(samples: NDArray[np.uint8], spec: InputSpec, options: Preprocessing) -> NDArray[Any]:
    """Pictures that are given as (sample, row, column[, channel]), in the model's layout."""
    from PIL import Image

    size = _size_for(spec)
    samples = samples[..., 0] if samples.shape[3:] == (1,) else samples
    pixels = [fitted(Image.fromarray(sample), size, options.resize) for sample in samples]
    return _in_layout(np.stack(pixels), spec)


def _size_for(spec: InputSpec) -> Size:
    """A flat input is taken for a square, grey picture."""
    shape, side = spec.last_shape, math.isqrt(spec.shape[0])
    if len(shape) == 3 and shape[2] in PICTURE_CHANNELS:
        return shape[0], shape[1], shape[2]
    if len(shape) == 2:
        return spec.shape[0], spec.shape[1], 1
    if spec.shape == (side * side,):
        return side, side, 1
    raise EdgeqError(
        f"The model takes samples of shape {spec.shape}, which is no picture of 1, 3 or 4 "
        "channels. Give its samples as an .npz or a CSV file."
    )


def _in_layout(pixels: NDArray[Any], spec: InputSpec) -> NDArray[Any]:
    return spec.from_last(pixels) if len(spec.shape) == 3 else pixels.reshape(-1, *spec.shape)
