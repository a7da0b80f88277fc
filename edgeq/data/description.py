"""What edgeq understood of some data, in two lines for the user to check."""

import numpy as np

from edgeq.data.source import Kind, Source
from edgeq.errors import printable
from edgeq.preprocessing import Preprocessing

_MOST_NUMBERS = 6


def describe(
    title: str,
    shape: tuple[int, ...],
    source: Source,
    options: Preprocessing,
    notes: tuple[str, ...],
) -> str:
    """The first line is about the samples, and the second about their labels and scaling."""
    samples = f"{_counted(source.count, source.kind.value)} of {' x '.join(map(str, shape))}"
    if len(shape) == 1:
        samples += " values"
    elif source.raw_type is not None:
        samples += f", channels {'last' if options.is_channels_last else 'first'}"
        if options.layout and source.kind in (Kind.ARRAYS, Kind.TABLE):
            samples += f" (read as {options.layout})"
    second = ["No labels"]
    if source.marks:
        second = [source.marks.description]
    elif (labels := source.labels) and labels.values.ndim > 1:
        second = [
            f"Labels from {labels.origin} ({' x '.join(map(str, labels.values.shape[1:]))} each)"
        ]
    elif labels:
        second = [f"Labels from {labels.origin} ({len(np.unique(labels.values)):,} different)"]
    if groups := source.groups:
        second.append(f"{_counted(len(np.unique(groups.values)), 'group')} from {groups.origin}")
    second.append(_scaling(source, options))
    lines = [f"{title}: {'; '.join([samples, *source.notes, *notes])}.", f"{'; '.join(second)}."]
    return "\n".join(map(printable, lines))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _scaling(source: Source, options: Preprocessing) -> str:
    if source.raw_type is None:
        return "floats, taken as they are"
    if options.raw_type is None:
        return "values not scaled"
    return (
        f"{options.raw_type} values, scaled as (raw - {_few(options.mean)}) / {_few(options.std)}"
    )


def _few(numbers: tuple[float, ...]) -> str:
    shown = [f"{x:.5g}" for x in numbers[:_MOST_NUMBERS]]
    if len(numbers) > _MOST_NUMBERS:
        shown.append("...")
    return shown[0] if len(numbers) == 1 else f"[{', '.join(shown)}]"
