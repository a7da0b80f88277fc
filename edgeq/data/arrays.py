"""Arrays of samples, fitted to the shape that a model takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data import pictures
from edgeq.data.labels import Labels
from edgeq.data.pixels import PICTURE_CHANNELS
from edgeq.data.source import Discovery, InputSpec, Kind, Rows, Source
from edgeq.errors import EdgeqError
from edgeq.preprocessing import CHANNELS_FIRST, CHANNELS_LAST, Preprocessing

Arrange = Callable[[NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True)
class ArrayReader:
    """Floats are exactly what the model takes. Integers are raw, and may be laid out otherwise."""

    rows: Rows
    title: str
    labels: Labels | None = None
    groups: Labels | None = None
    classes: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    def discover(self, options: Preprocessing, window: int | None) -> Discovery:
        shape = self.rows.shape[1:]
        if not shape or not math.prod(shape):
            raise EdgeqError(
                f"{self.title} has the shape {self.rows.shape}, which is no batch of samples. Give "
                "an array whose first axis counts the samples, and whose others hold their values."
            )
        if len(shape) == 1 or options.layout:
            is_last = len(shape) > 1 and options.layout == CHANNELS_LAST
            return Discovery(shape, replace(options, is_channels_last=is_last))
        may_be_first, may_be_last = (shape[axis] in PICTURE_CHANNELS for axis in (0, -1))
        if may_be_first != may_be_last:
            return Discovery(shape, replace(options, is_channels_last=may_be_last))
        is_last = len(shape) > 2 or shape[1] < 1.5 * shape[0]
        note = f"the {'last' if is_last else 'first'} axis is taken for the channels (see --layout)"
        return Discovery(shape, replace(options, is_channels_last=is_last), (note,))

    def source(self, spec: InputSpec, options: Preprocessing) -> Source:
        rows = self.rows
        if rows.dtype.kind not in "fiu":
            raise EdgeqError(f"{self.title} holds {rows.dtype} values. Give floats or integers.")
        count = rows.shape[0] if rows.shape else 0
        source = Source(Kind.ARRAYS, count, rows.take, None, self.labels, self.groups, self.classes)
        if rows.dtype.kind == "f":
            if rows.shape[1:] == spec.shape:
                return replace(source, notes=self.notes)
        elif arrange := _arrangement(rows, spec, options) or _resizing(rows, spec, options):
            notes = list(self.notes)
            is_resized = math.prod(rows.shape[1:]) != math.prod(spec.shape)
            if rows.shape[1:] != spec.shape:
                verb = "resized" if is_resized else "rearranged"
                notes.append(f"{verb} from {' x '.join(map(str, rows.shape[1:]))}")
            return replace(
                source,
                take=lambda indices: arrange(rows.take(indices)),
                raw_type=rows.dtype.name if rows.dtype.itemsize <= 2 else "int16",
                notes=tuple(notes),
                is_slow=is_resized,
            )
        raise EdgeqError(
            f"{self.title} has the shape {rows.shape}, and the model takes "
            f"(N, {', '.join(map(str, spec.shape))}). {_hint(rows, spec, options)}"
        )


def _sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _arrangement(rows: Rows, spec: InputSpec, options: Preprocessing) -> Arrange | None:
    shape = rows.shape[1:]
    layouts: dict[str, tuple[tuple[int, ...], Arrange]] = {
        CHANNELS_FIRST: (spec.first_shape, spec.from_first),
        CHANNELS_LAST: (spec.last_shape, spec.from_last),
    }
    own = CHANNELS_LAST if spec.is_channels_last else CHANNELS_FIRST
    for layout in [options.layout] if options.layout else [own, *layouts]:
        wanted, arrange = layouts[layout]
        is_flat = min(len(_sides(shape)), len(_sides(wanted))) == 1
        if _sides(shape) == _sides(wanted) or (is_flat and math.prod(shape) == math.prod(wanted)):
            return arrange if rows.shape else None
    return None


def _resizing(rows: Rows, spec: InputSpec, options: Preprocessing) -> Arrange | None:
    shape = rows.shape[1:]
    if options.resize and rows.dtype == np.uint8 and len(shape) in (2, 3):
        is_first = len(shape) == 3 and options.layout == CHANNELS_FIRST
        if len(shape) == 2 or shape[0 if is_first else 2] in PICTURE_CHANNELS:
            return lambda x: pictures.resized(
                np.moveaxis(x, 1, 3) if is_first else x, spec, options
            )
    return None


def _hint(rows: Rows, spec: InputSpec, options: Preprocessing) -> str:
    given, shape = rows.shape, spec.shape
    if given == shape or (len(given) > 1 and _sides(given) == _sides(shape)):
        return "Add the batch axis, with x[None]."
    if rows.dtype.kind != "f" and math.prod(given[1:]) == math.prod(shape):
        return f"Check --layout, which is {options.layout or 'not given'}."
    if len(shape) == 3 and given[1:] == (*shape[1:], shape[0]):
        return "Move the channels first, with x.transpose(0, 3, 1, 2)."
    if math.prod(given[1:]) == math.prod(shape):
        return f"If the order is right, use x.reshape(-1, {', '.join(map(str, shape))})."
    if rows.dtype == np.uint8:
        return "For pictures of another size, give --resize stretch or --resize crop."
    return "Resize the samples, or check that they are for this model."
