"""Arrays in Python, and iterables of batches: generators, lists of pairs and data loaders."""

import math
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.source import Indices, Rows
from edgeq.data.temporary import read_rows, temporary_file, write_at
from edgeq.errors import EdgeqError


def as_array(values: Any, title: str) -> NDArray[Any]:
    try:
        if hasattr(values, "detach"):  # a PyTorch tensor may be on a GPU, or track gradients
            values = values.detach().cpu()
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise EdgeqError(f"{title} is not an array ({error}). Give a NumPy array.") from None


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") and len(getattr(value, "shape", ())) > 0


def is_labelled_batch(item: object) -> bool:
    """Whether it is (samples, labels), and not two rows of one sample."""
    if not isinstance(item, tuple | list) or len(item) != 2 or not _is_array(item[0]):
        return False
    if not _is_array(item[1]) or item[0].shape != item[1].shape:
        return True
    return isinstance(item, tuple) and len(item[0].shape) > 1


def is_batches(source: Any, shape: tuple[int, ...] | None) -> bool:
    """Whether `source` yields batches. A list may instead hold samples, which `shape`, the
    model's, tells apart. Nothing is taken from an iterator."""
    if not isinstance(source, Sequence):
        if hasattr(source, "__array__") or isinstance(source, Mapping):
            return False
        return isinstance(source, Iterable) or hasattr(source, "__getitem__")
    if isinstance(source, memoryview):
        return False
    if not source or not _is_array(source[0]):
        return bool(source) and is_labelled_batch(source[0])
    first = tuple(source[0].shape)
    if shape is not None:
        return first[1:] == shape or (first[0] > 1 and math.prod(first[1:]) == math.prod(shape))
    return _is_array(source[-1]) and len(first) > 1 and len(source[-1]) != first[0]


def collected(batches: Iterable[Any], title: str) -> tuple[Rows, NDArray[Any] | None]:
    """The samples, in a temporary file, and the labels if the batches have any."""

    def take(indices: Indices) -> NDArray[Any]:
        with turn:
            return read_rows(file, 0, shape, dtype, indices)

    file, turn = temporary_file(), threading.Lock()
    weakref.finalize(take, file.close)
    count, first, labels = 0, None, []
    for number, batch in enumerate(batches):
        samples, own_labels = _parts(batch, f"Batch {number} of t{title[1:]}")
        form = samples.shape[1:], samples.dtype, own_labels is not None
        first = first or form
        if form != first:
            raise EdgeqError(
                f"{title} has {_form_text(*first)} in its first batch, and {_form_text(*form)} in "
                f"batch {number}. Make the batches alike, each with its samples along axis 0."
            )
        write_at(file, file.tell(), samples.tobytes(), title)
        count += len(samples)
        if own_labels is not None:
            labels.append(own_labels.copy())  # a loader may use its buffer again
    if first is None:
        raise EdgeqError(f"{title} has no batches. A generator runs only once: make a new one.")
    shape, dtype = (count, *first[0]), first[1]
    if len({x.shape[1:] for x in labels}) > 1:
        raise EdgeqError(f"{title} has labels of several shapes. Give one class for each sample.")
    return Rows(shape, dtype, take), np.concatenate(labels) if labels else None


def _form_text(shape: tuple[int, ...], dtype: np.dtype[Any], has_labels: bool) -> str:
    return f"{dtype} samples of shape {shape} {'with' if has_labels else 'without'} labels"


def _parts(batch: Any, title: str) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """A batch's samples and labels. A lone sample with its label counts as a batch of one."""
    is_sequence = isinstance(batch, tuple | list) and len(batch) > 0
    parts = batch if is_sequence and (isinstance(batch, tuple) or _is_array(batch[0])) else [batch]
    samples = as_array(parts[0], title)
    if len(parts) > 2 or samples.dtype.kind not in "fiu" or not samples.ndim:
        raise EdgeqError(f"{title} is not an array of numbers, or (samples, labels). Yield those.")
    if len(parts) == 1:
        return samples, None
    labels = as_array(parts[1], title)
    if not labels.ndim:
        return samples[None], labels[None]
    if len(labels) != len(samples):
        raise EdgeqError(
            f"{title} has {len(samples)} samples and {len(labels)} labels. Give one for each."
        )
    return samples, labels
