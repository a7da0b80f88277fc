"""Lets `quantize` take a PyTorch module, without importing PyTorch for anything else."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from edgeq.compiler.model import CompiledModel
from edgeq.data import Data, DataLike, Kind, as_data, discover
from edgeq.data.batches import is_batches
from edgeq.data.options import as_path
from edgeq.errors import EdgeqError

if TYPE_CHECKING:
    from torch.nn import Module
    from typing_extensions import TypeIs

_GIVE_SHAPE = "Give the shape of one sample, without the batch, as in shape=(3, 32, 32)."


def is_module(model: object) -> "TypeIs[Module]":
    """Whoever has made a module has imported PyTorch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def from_module(
    module: "Module", shape: Sequence[int] | None, data: DataLike | None
) -> tuple[CompiledModel, DataLike | None]:
    """The module as a float model, and the data to use from here on: finding the samples' shape
    takes a batch from an iterator, and the new data has it back."""
    from edgeq.training.importing import to_onnx

    if shape is not None:
        shapes = [tuple(shape)]
    elif data is None:
        raise EdgeqError(f"A PyTorch module does not say what it takes. {_GIVE_SHAPE}")
    else:
        shapes, data = _shapes_of(as_data(data))
    return CompiledModel.from_bytes(to_onnx(module, shapes), type(module).__name__), data


def _shapes_of(data: Data) -> tuple[list[tuple[int, ...]], Data]:
    """The shapes that the samples may be meant to have: their own, and for raw pictures PyTorch's,
    with the channels first."""
    source = data.source
    if as_path(source) is None and is_batches(source, None):
        batches = iter(source)  # type: ignore[arg-type]
        first = list(itertools.islice(batches, 1))
        if isinstance(source, Iterator):
            data = replace(data, source=itertools.chain(first, batches))
        found = discover(replace(data, source=iter(first), labels=None, groups=None))
    else:
        found = discover(data)
    if found.kind not in (Kind.ARRAYS, Kind.TABLE):
        raise EdgeqError(f"{found.title} can be fitted to a model of any size. {_GIVE_SHAPE}")
    shape = found.shape
    if found.raw_type is None:
        return [shape], data
    turned = (shape[-1], *shape[:-1])
    likely = [turned, shape] if found.is_channels_last else [shape, turned]
    return list(dict.fromkeys([*likely, (1, *shape)])), data
