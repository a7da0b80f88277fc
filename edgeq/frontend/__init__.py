"""Reads model files into a Graph."""

from collections.abc import Sequence
from pathlib import Path

from edgeq import limits
from edgeq.errors import EdgeqError
from edgeq.files import read_file
from edgeq.frontend.graph import Graph, InvalidError, check_model_bytes


def read_model(path: Path, shape: Sequence[int] | None = None) -> Graph:
    """An ONNX, QONNX or TFLite file. `shape` is that of one sample, in place of the file's own."""
    return at_shape(read_graph(path), str(path), shape)


def at_shape(graph: Graph, title: str, shape: Sequence[int] | None) -> Graph:
    """The graph for samples of `shape`, or of its own. `title` names the model in errors."""
    own = graph.input_shape[1:]
    shown = "x".join(str(size or "?") for size in own)
    if shape is None and 0 in own:
        raise EdgeqError(
            f"The model {title} takes samples of {shown}, whose size varies. Give it with --shape."
        )
    if shape is not None and len(shape) not in (len(own), len(own) + 1):
        raise EdgeqError(
            f"The shape {'x'.join(map(str, shape))} does not suit the model {title}, which takes "
            f"samples of {shown}. Give as many sizes, with or without a batch size first."
        )
    return graph if shape is None else graph.at(shape[-len(own) :])


def read_graph(path: Path) -> Graph:
    """The graph as the file has it, with 0 for each size of the input that varies."""
    return parse_graph(read_file(path, "model", limits.MODEL_BYTES + 1), str(path), path.parent)


def parse_graph(data: bytes, title: str, folder: Path | None = None) -> Graph:
    """The formats are told apart by their contents. `folder` holds any external data."""
    try:
        check_model_bytes(len(data))
        if data.startswith(b"TFL3", 4):
            from edgeq.frontend.tflite_reader import read_tflite

            return read_tflite(data)
        from edgeq.frontend.onnx_reader import read_onnx

        return read_onnx(data, folder)
    except InvalidError as problem:
        raise EdgeqError(f"The model {title} {problem}") from None
