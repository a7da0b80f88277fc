"""Opens any data that a user gives: for a model, or to find out what a model for it would take."""

import numbers
from dataclasses import replace
from pathlib import Path

from edgeq.data.array_files import idx_labels_beside
from edgeq.data.arrays import ArrayReader
from edgeq.data.batches import is_batches
from edgeq.data.clips import ClipReader
from edgeq.data.dataset import Dataset, Origin
from edgeq.data.label_files import given_labels
from edgeq.data.marks.masks import Masks
from edgeq.data.options import Data, DataLike, as_data, as_path, has_scaling, stated
from edgeq.data.pixels import PICTURE_CHANNELS
from edgeq.data.readers import holds_arrays, open_reader, title_of
from edgeq.data.source import Answers, InputSpec, Kind, Reader, Source
from edgeq.data.tables import TableReader, as_one_cell
from edgeq.errors import EdgeqError
from edgeq.preprocessing import CHANNELS_LAST, Preprocessing


def open_dataset(given: DataLike, spec: InputSpec, what: str = "data set") -> Dataset:
    """The data as a model with that input takes it. `what` is its role in messages."""
    data = as_data(given)
    options = stated(data, spec.stored or Preprocessing(is_channels_last=spec.is_channels_last))
    reader, path = open_reader(data, what, spec, spec.answers)
    if not spec.shows_layout:
        options = replace(options, is_channels_last=_takes_channels_last(spec, options, reader))
    dataset = _fitted(data, reader, path, spec, options, what)
    if not dataset.is_scaled and dataset.raw_type not in (None, "float32"):
        raise EdgeqError(
            f"{dataset.title} holds raw integers, the model stores no scaling, and edgeq never "
            "guesses a scaling. Give that of the training: --std 255 for pixels / 255, --mean and "
            "--std for (raw - mean) / std, or --std 1 for none."
        )
    return dataset


def discover(
    given: DataLike,
    *,
    window: int | None = None,
    what: str = "data set",
    answers: Answers = "classes",
) -> Dataset:
    """The data in its own shape, for a model that is yet to be made. Unless a scaling is stated,
    its samples are the raw values until `Dataset.scaled_by` works one out.

    `window` is the number of a CSV file's rows in a sample: 1 for a table, more for a sensor log.
    For sound, it is the samples in a clip.
    """
    data = as_data(given)
    if window is not None and (not isinstance(window, numbers.Integral) or window < 1):
        raise EdgeqError(f"The window is {window!r}. Give a whole number of rows, 1 or more.")
    reader, path = open_reader(data, what, None, answers)
    is_pcm = isinstance(reader, ArrayReader) and data.sample_rate is not None
    options = stated(
        data, Preprocessing.of_sound(data.sample_rate or 0) if is_pcm else Preprocessing()
    )
    if window is not None and not isinstance(reader, TableReader | ClipReader):
        raise EdgeqError(f"{title_of(data, what)} is no CSV file and no sound. Omit --window.")
    found = reader.discover(options, window)
    dataset = _fitted(
        data, reader, path, InputSpec(found.shape, answers=answers), found.options, what
    )
    return replace(dataset, _assumptions=found.notes)


def shape_of(given: DataLike, spec: InputSpec) -> tuple[int, ...] | None:
    """The shape of one sample, if the data is an array with as many axes as the model takes."""
    data = as_data(given)
    if (path := as_path(data.source)) is None:
        if is_batches(data.source, spec.shape):
            return None
    elif path.is_dir() or not holds_arrays(path, "data"):
        return None
    reader, _ = open_reader(data, "data", spec)
    if not isinstance(reader, ArrayReader) or len(reader.rows.shape) != len(spec.shape) + 1:
        return None
    shape = reader.rows.shape[1:]
    is_raw_and_last = reader.rows.dtype.kind != "f" and shape[-1] == spec.shape[0] != shape[0]
    return (shape[-1], *shape[:-1]) if is_raw_and_last and not spec.is_channels_last else shape


def _takes_channels_last(spec: InputSpec, options: Preprocessing, reader: Reader) -> bool:
    """The layout of a model whose graph does not show it, from the best evidence that there is."""
    first, last = spec.shape[0], spec.shape[-1]
    channels = max(len(options.mean), len(options.std))
    if len(spec.shape) == 1:
        return options.is_channels_last
    if channels > 1 and (first == channels) != (last == channels):
        return last == channels
    if max(spec.shape[1:-1], default=1) > 1 and (first == 1) != (last == 1):
        return last == 1
    if spec.stored and (spec.stored.layout or len(spec.stored.mean + spec.stored.std) > 2):
        return options.is_channels_last
    has_own_shape = isinstance(reader, ArrayReader) and reader.rows.shape[1:] == spec.shape
    if options.layout and (has_own_shape or spec.shape == (first, first)):
        return options.layout == CHANNELS_LAST
    if len(spec.shape) == 2:
        return options.is_channels_last if first == last else last < first
    if (first in PICTURE_CHANNELS) != (last in PICTURE_CHANNELS):
        return last in PICTURE_CHANNELS
    return options.is_channels_last


def _fitted(
    data: Data,
    reader: Reader,
    path: Path | None,
    spec: InputSpec,
    options: Preprocessing,
    what: str,
) -> Dataset:
    title, answers = title_of(data, what), spec.answers
    labels = idx_labels_beside(path) if path and data.labels is None else data.labels

    def read(spec: InputSpec, options: Preprocessing) -> Source:
        source = reader.source(replace(spec, is_channels_last=options.is_channels_last), options)
        if source.count == 0:
            raise EdgeqError(f"{title} has no samples. Give at least one.")
        found = {"labels": source.labels, "groups": source.groups}
        for role, given in ("labels", labels), ("groups", data.groups):
            if given is not None and not (source.marks and role == "labels"):
                found[role] = given_labels(given, role, source, data.split)
        checked = [x and x.checked(source.count, title, role) for role, x in found.items()]
        source = replace(source, labels=checked[0], groups=checked[1])
        if answers == "masks" and source.labels and source.labels.values.ndim > 2:
            return replace(source, labels=None, marks=Masks.in_array(source.labels.values))
        return source

    source = read(spec, options)
    if options.raw_type is None and has_scaling(data):
        raw_type = {None: "uint8", "int32": "float32"}.get(source.raw_type, source.raw_type)
        options = replace(options, raw_type=raw_type)
    options.scaling(spec.shape)
    paths = [as_path(x) for x in (path, labels, data.groups)]
    if path and path.is_dir() and source.kind not in (Kind.PICTURES, Kind.CLIPS):
        paths += [path / name for name in dict.fromkeys(source.names or ())]
    origin = Origin(
        read,
        None if data.classes is None else tuple(map(str, data.classes)),
        data.split,
        answers=answers,
        checks_floats=source.raw_type is None and has_scaling(data),
    )
    options = replace(options, columns=source.columns or options.columns)
    if source.target_columns:
        options = replace(options, label_column=as_one_cell(source.target_columns))
    return Dataset(title, spec.shape, tuple(filter(None, paths)), options, source, origin)
