"""The single files that commands write, and how edgeq knows each again as its own."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeq.data.array_files import to_npz
from edgeq.errors import EdgeqError
from edgeq.files import PathLike, check_replaceable, write_files

_PRODUCER = b"\x12\x05edgeq"
"""An ONNX file's producer_name, which follows the two bytes of its ir_version."""
_NPY_HEADER_BYTES = 448
"""The format lets a writer pad its header with spaces. This length marks edgeq's files."""
_NPY_START = b"\x93NUMPY\x01\x00" + (_NPY_HEADER_BYTES - 10).to_bytes(2, "little")
_NPZ_COMMENT = b"edgeq run"


def _start(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def is_our_model(path: Path) -> bool:
    """Whether `quantize` or `train` wrote this file."""
    return _start(path, 2 + len(_PRODUCER))[2:] == _PRODUCER


def checked_model_output(output: PathLike, inputs: Iterable[Path]) -> Path:
    """The path for a QONNX file, if writing there loses nothing of the user's."""
    path = Path(output)
    if path.suffix.lower() != ".onnx" or path.is_dir():
        raise EdgeqError(f"The output {path} is to be a QONNX file. Give a name ending in .onnx.")
    check_replaceable(path, inputs, is_our_model)
    return path


def is_our_tuning(path: Path) -> bool:
    """A damaged tuning file counts too, so that `tune --reset` can replace it."""
    return b'"edgeq-tuning"' in path.read_bytes()


def _is_our_arrays(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _NPZ_COMMENT
    except zipfile.BadZipFile:
        return _start(path, len(_NPY_START)) == _NPY_START


def checked_arrays_output(output: PathLike, names: list[str], inputs: Iterable[Path]) -> Path:
    """The path for the outputs of these `names`, if writing there loses nothing of the user's."""
    path, suffix = Path(output), ".npy" if len(names) == 1 else ".npz"
    check_replaceable(path, inputs, _is_our_arrays)
    if path.suffix.lower() not in (suffix, ".npz"):
        raise EdgeqError(
            f"The model's outputs are {names}, so {output} would be an {suffix} file. End its "
            f"name in {suffix}."
        )
    return path


def write_arrays(path: Path, arrays: Mapping[str, NDArray[np.float32]]) -> None:
    if path.suffix.lower() == ".npy":
        (array,) = arrays.values()
        fields = {"descr": "<f4", "fortran_order": False, "shape": array.shape}
        header = (_NPY_START + repr(fields).encode()).ljust(_NPY_HEADER_BYTES - 1) + b"\n"
        write_files({path: header + array.astype("<f4").tobytes()})
        return
    with zipfile.ZipFile(file := io.BytesIO(to_npz(dict(arrays))), "a") as archive:
        archive.comment = _NPZ_COMMENT
    write_files({path: file.getvalue()})
