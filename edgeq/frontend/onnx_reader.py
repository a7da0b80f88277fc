"""Reads ONNX and QONNX files. Many real ones fail onnx.checker, so it is not used."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from edgeq.csource import FORMAT
from edgeq.errors import EdgeqError, warn
from edgeq.frontend.graph import (
    CLASSES_KEY,
    PRESERVE_TYPE_KEY,
    Graph,
    InvalidError,
    Node,
    check_node_count,
    needed_in_order,
    single_input,
)
from edgeq.frontend.names import is_long, with_short_names
from edgeq.frontend.onnx_tensors import Tensors
from edgeq.preprocessing import PREPROCESSING_KEY, Preprocessing

_DOMAINS = {"", "ai.onnx", "qonnx.custom_op.general", "onnx.brevitas", "finn.custom_op.general"}
OPSETS = range(7, 30)
"""The opsets whose operators edgeq follows. Before 7, broadcasting has other rules."""
_SHORT_DOMAINS = {"qonnx.custom_op.channels_last": "channels_last"}
_EXPORT_HINT = "Export it as ONNX, as QONNX (with Brevitas's export_qonnx()), or as TFLite."
# The first bytes of the files which people give in place of a model.
_FOREIGN = {
    b"PK\x03\x04": "a zip archive, such as a PyTorch checkpoint, a Keras model or an .npz",
    b"\x89HDF": "an HDF5 file, such as a Keras model",
    b"\x93NUMPY": "a NumPy array",
    b"version https://git-lfs": "a Git LFS pointer (run `git lfs pull`)",
    FORMAT["IMAGE_MAGIC"].to_bytes(4, "little"): "an image that `edgeq build` wrote",
}


def read_onnx(data: bytes, folder: Path | None) -> Graph:
    """`folder` is where any external data lies. A model in memory has none."""
    model = _parse(data)
    check_node_count(len(model.graph.node))
    tensors = Tensors(folder, len(data))
    constants = {tensor.name: tensors.array(tensor) for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in constants]
    name = single_input([value.name for value in inputs])
    nodes = [_node(node, tensors) for node in model.graph.node]
    outputs = tuple(value.name for value in model.graph.output)
    ordered = needed_in_order(nodes, {"", name, *constants}, outputs)
    ordered = tuple(with_short_names([(node.op, [node]) for node in ordered], is_long))
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return Graph(
        ordered,
        constants,
        name,
        _shape(inputs[0]),
        outputs,
        _classes(metadata.get(CLASSES_KEY)),
        _opset(model),
        preprocessing=_preprocessing(metadata.get(PREPROCESSING_KEY)),
        preserves_type=metadata.get(PRESERVE_TYPE_KEY) == "true",
        metadata=metadata,
        external_files=tuple(sorted(tensors.files)),
    ).taking(_dtype(inputs[0]))


def _parse(data: bytes) -> onnx.ModelProto:
    if not data:
        raise InvalidError("is empty. Export or copy it again.")
    for magic, kind in _FOREIGN.items():
        if data.startswith(magic):
            raise InvalidError(f"is {kind}, not an ONNX or TFLite file. {_EXPORT_HINT}")
    try:
        model = onnx.load_model_from_string(data)
        if model.graph.node and model.graph.output:
            return model
    except DecodeError:
        pass
    if data[0] == 0x08:  # the tag of ir_version, with which every exporter begins
        raise InvalidError("is cut short or damaged. Export or copy it again.")
    raise InvalidError(f"is not an ONNX or TFLite file. {_EXPORT_HINT}")


def _opset(model: onnx.ModelProto) -> int:
    opset = max((x.version for x in model.opset_import if x.domain in ("", "ai.onnx")), default=13)
    if opset < OPSETS[0]:
        raise InvalidError(
            f"is of ONNX opset {opset}, and edgeq reads {OPSETS[0]} and later. Export it with a "
            "later one, or convert it with onnx.version_converter."
        )
    if opset > OPSETS[-1]:
        warn(
            f"The model is of ONNX opset {opset}, and edgeq reads it as {OPSETS[-1]}, the latest "
            "that it knows. Export it with that one, or compare the outputs with its own."
        )
    return int(opset)


def _node(node: onnx.NodeProto, tensors: Tensors) -> Node:
    name = str(node.name or (node.output[0] if node.output else node.op_type))
    attributes = {}
    for attribute in node.attribute:
        try:
            value = onnx.helper.get_attribute_value(attribute)
        except ValueError:
            raise InvalidError(f"has a damaged node {name!r}. Export it again.") from None
        if isinstance(value, onnx.TensorProto):
            value = tensors.array(value)
        elif value == [] and node.op_type != "Constant":  # as good as left out
            continue
        attributes[attribute.name] = (
            value.decode(errors="replace") if isinstance(value, bytes) else value
        )
    # onnxruntime's quantizer has its own copies of two operators, for 4 and 16 bits.
    is_copy = node.domain == "com.microsoft" and node.op_type in (
        "QuantizeLinear",
        "DequantizeLinear",
    )
    domain = _SHORT_DOMAINS.get(node.domain, node.domain)
    op = str(node.op_type) if domain in _DOMAINS or is_copy else f"{domain}.{node.op_type}"
    return Node(name, op, tuple(node.input), tuple(node.output), attributes)


def _dtype(value: onnx.ValueInfoProto) -> np.dtype[Any]:
    if (code := value.type.tensor_type.elem_type) not in onnx.helper.get_all_tensor_dtypes():
        raise InvalidError(
            f"has an input {value.name!r} that is no tensor. Export it with a float input."
        )
    return onnx.helper.tensor_dtype_to_np_dtype(code)


def _shape(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    tensor = value.type.tensor_type
    sizes = [dim.dim_value for dim in tensor.shape.dim]
    if not 2 <= len(sizes) <= 4:
        shown = [dim.dim_param or dim.dim_value or "?" for dim in tensor.shape.dim]
        raise InvalidError(
            f"has an input of shape {shown}. Export it with a batch axis first, and then one to "
            "three more axes."
        )
    return (max(sizes[0], 1), *(max(size, 0) for size in sizes[1:]))


def _preprocessing(text: str | None) -> Preprocessing | None:
    try:
        return None if text is None else Preprocessing.from_metadata(text)
    except EdgeqError as error:
        raise InvalidError(
            f"has {PREPROCESSING_KEY!r} metadata that cannot be used. {error}"
        ) from None


def _classes(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    try:
        names = json.loads(text)
    except ValueError:
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InvalidError(f"has bad {CLASSES_KEY!r} metadata. Make it a JSON list of names.")
    return tuple(names)
