"""The tensors of an ONNX file, whose data may lie in other files of its folder."""

from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from edgeq.frontend.graph import InvalidError, check_model_bytes

_NOT_REAL = {onnx.TensorProto.STRING, onnx.TensorProto.COMPLEX64, onnx.TensorProto.COMPLEX128}


class Tensors:
    def __init__(self, folder: Path | None, own_bytes: int) -> None:
        self._folder, self._bytes = folder, own_bytes
        self.files: set[Path] = set()
        """The external files that have been read."""

    def array(self, tensor: onnx.TensorProto) -> NDArray[Any]:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            tensor.raw_data = self._external({x.key: x.value for x in tensor.external_data})
            tensor.data_location = onnx.TensorProto.DEFAULT
        if tensor.data_type in _NOT_REAL:
            raise InvalidError(
                f"has a tensor {tensor.name!r} of text or complex numbers. Export it with scores "
                "as its output, and with real numbers alone."
            )
        try:
            return numpy_helper.to_array(tensor)
        except (ValueError, TypeError, KeyError, ArithmeticError, MemoryError):
            raise InvalidError(
                f"has a damaged tensor {tensor.name!r}: its data does not fit its type and shape. "
                "Export it again."
            ) from None

    def _external(self, entries: dict[str, str]) -> bytes:
        """Links are followed first, so that none leads out of the folder."""
        place = entries.get("location", "")
        if self._folder is None:
            raise InvalidError(f"keeps its weights in {place!r}. Give the path of its file.")
        try:
            path = (self._folder / place).resolve()
            if path.is_relative_to(self._folder.resolve()) and path.is_file():
                offset, size = int(entries.get("offset", 0)), path.stat().st_size
                length = int(entries.get("length", size - offset))
                if 0 <= offset <= offset + length <= size:
                    self._bytes += length
                    check_model_bytes(self._bytes)
                    self.files.add(path)
                    with path.open("rb") as file:
                        file.seek(offset)
                        return file.read(length)
        except (ValueError, TypeError, OSError, RuntimeError):
            pass
        raise InvalidError(
            f"keeps its weights in {place!r}, which is missing, incomplete or outside the model's "
            "folder. Put that file beside the model."
        )
