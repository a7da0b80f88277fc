"""`run --draw`: each picture with its boxes or its mask."""

import io
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from edgeq.data import Dataset
from edgeq.data.pixels import read_pixels, sides_of
from edgeq.errors import EdgeqError
from edgeq.files import check_replaceable, write_files
from edgeq.report.thumbnails import picture_of
from edgeq.tasks import Detect, Segment, Task
from edgeq.tasks.drawing import tinted, with_boxes

if TYPE_CHECKING:
    from PIL.Image import Image

_SIGNATURE = "Software", "edgeq run"
"""A text chunk at the start of the PNG, by which edgeq knows its own."""


def _is_our_picture(path: Path) -> bool:
    with path.open("rb") as file:
        return "\0".join(_SIGNATURE).encode() in file.read(100)


def checked_overlays(folder: Path, task: Task, samples: Dataset) -> list[Path]:
    """The file for each sample, if writing them all loses nothing of the user's."""
    if not isinstance(task, Detect | Segment):
        raise EdgeqError(
            f"--draw is for the tasks detect and segment, and this model's is {task.name}. Give "
            "--task, or leave it out."
        )
    names = samples.names if samples.pictures and samples.names else map(str, range(len(samples)))
    paths = [folder / f"{PurePosixPath(name)}.png" for name in names]
    for path in paths:
        check_replaceable(path, samples.paths, _is_our_picture)
    return paths


def write_overlays(paths: Sequence[Path], samples: Dataset, answers: dict[str, Any]) -> None:
    from PIL.PngImagePlugin import PngInfo

    signature, sources = PngInfo(), samples.pictures
    signature.add_text(*_SIGNATURE)
    for number, path in enumerate(paths):
        picture = _whole(sources[number]) if sources else picture_of(samples, number).convert("RGB")
        if "boxes" in answers:
            picture = with_boxes(picture, answers["boxes"][number])
        else:
            picture.paste(layer := tinted(answers["masks"][number]), mask=layer)
        picture.save(file := io.BytesIO(), "PNG", pnginfo=signature)
        write_files({path: file.getvalue()})


def _whole(path: Path) -> "Image":
    from PIL.Image import fromarray

    return fromarray(read_pixels(path, (*sides_of(path), 3), None, keeps_depth=False))
