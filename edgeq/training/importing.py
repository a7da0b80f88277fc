"""Turns a user's PyTorch module into the bytes of an ONNX file."""

import copy
import io
import warnings
from collections.abc import Sequence

import torch
from torch import nn

from edgeq.errors import EdgeqError

_OPSET = 18


def to_onnx(module: nn.Module, shapes: Sequence[tuple[int, ...]]) -> bytes:
    """Exports it for the first of the sample `shapes` that it takes. The module itself keeps its
    mode, its device and its statistics."""
    title = f"The module {type(module).__name__}"
    try:
        module = copy.deepcopy(module).cpu().float().eval()
    except (RuntimeError, TypeError) as error:
        raise EdgeqError(
            f"{title} cannot be copied ({_first_line(error)}). Export it with torch.onnx.export(), "
            "and give that file."
        ) from None
    sample, file = _sample_for(module, shapes, title), io.BytesIO()
    try:
        # The tracing exporter needs no further package, and names nodes after their modules.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            torch.onnx.export(
                module,
                (sample,),
                file,  # type: ignore[arg-type]
                input_names=["input"],
                output_names=["output"],
                opset_version=_OPSET,
                dynamo=False,
            )
    except RuntimeError as error:
        raise EdgeqError(
            f"{title} cannot be exported to ONNX ({_first_line(error)}). Keep to the operators in "
            "docs/operators.md."
        ) from None
    return file.getvalue()


def _sample_for(module: nn.Module, shapes: Sequence[tuple[int, ...]], title: str) -> torch.Tensor:
    reasons = []
    for shape in shapes:
        try:
            with torch.no_grad():
                module(sample := torch.zeros(1, *shape))
            return sample
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
            reasons.append(f"{'x'.join(map(str, shape))} ({_first_line(error)})")
    raise EdgeqError(
        f"{title} does not take samples of {' or '.join(reasons)}. Give the shape of one sample, "
        "without the batch, as in shape=(3, 32, 32)."
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
