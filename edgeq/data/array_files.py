"""NumPy and IDX files. Rows are read when they are asked for, and nothing is ever unpickled."""

import gzip
import io
import math
import struct
import threading
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edgeq.data.source import Indices, Rows
from edgeq.data.temporary import read_rows, temporary_file, write_at
from edgeq.errors import EdgeqError, some
from edgeq.files import read_file

_NPY, _ZIP, GZIP = b"\x93NUMPY", b"PK\x03\x04", b"\x1f\x8b"
_EMPTY_ZIP = b"PK\x05\x06"
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_DAMAGE = (ValueError, EOFError, OSError, RuntimeError, NotImplementedError, struct.error)


def is_array_file(path: Path, what: str) -> bool:
    start = read_file(path, what, 8)
    if start.startswith(GZIP):
        with _reading(path, what), gzip.open(path) as packed:
            start = packed.read(8)
    is_idx = len(start) > 3 and start[:2] == b"\0\0" and start[2] in _IDX_TYPES and start[3] < 32
    return is_idx or start.startswith((_NPY, _ZIP, _EMPTY_ZIP))


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise EdgeqError(
            f"The {what} {path} is cut short, damaged, or holds Python objects ({error}). Copy it "
            "again, or save it as plain numeric arrays."
        ) from None


def array_names(path: Path, what: str) -> list[str] | None:
    """The names of an .npz file's arrays. None for a file of one array."""
    if not read_file(path, what, 2).startswith(b"PK"):
        return None
    with _reading(path, what), zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if any(name.startswith("xl/") for name in members):
        raise EdgeqError(f"The {what} {path} is an Excel workbook. Save its sheet as CSV.")
    if members and not any(name.endswith(".npy") for name in members):
        raise EdgeqError(
            f"The {what} {path} is a ZIP archive of {some(members, 3)}, not of arrays. Unpack it, "
            "and give the folder or file."
        )
    return [name.removesuffix(".npy") for name in members if name.endswith(".npy")]


def open_array(path: Path, what: str, name: str | None = None) -> Rows:
    """The array of that name in an .npz file, or without a name that of an .npy or IDX file."""
    if not is_array_file(path, what):
        raise EdgeqError(
            f"The {what} {path} is not a NumPy or IDX file. Save it with numpy.save()."
        )
    with _reading(path, what):
        if name is not None:
            with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as member:
                return _rows(_unpacked(member, f"The {what} {path}"), path, what)
        if read_file(path, what, 2) == GZIP:
            with gzip.open(path) as packed:
                return _rows(_unpacked(packed, f"The {what} {path}"), path, what)
        return _rows(path.open("rb"), path, what)


def _unpacked(packed: Any, title: str) -> IO[bytes]:
    """A copy from which any row can be read quickly."""
    copy = temporary_file()
    while part := packed.read(2**20):
        write_at(copy, copy.tell(), part, title)
    copy.seek(0)
    return copy


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether the first axis varies fastest, and the type."""
    start = file.read(4)
    if start[:2] == b"\0\0" and len(start) == 4 and start[2] in _IDX_TYPES:
        shape = struct.unpack(f">{start[3]}I", file.read(4 * start[3]))
        return shape, False, np.dtype(_IDX_TYPES[start[2]])
    file.seek(0)
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _rows(file: IO[bytes], path: Path, what: str) -> Rows:
    def take(indices: Indices) -> NDArray[Any]:
        with _reading(path, what), turn:
            return read_rows(file, start, shape, dtype, indices)

    turn = threading.Lock()
    weakref.finalize(take, file.close)
    shape, is_fortran, dtype = _header(file)
    start = file.tell()
    if dtype.hasobject or min(shape, default=0) < 0:
        raise ValueError("it is not a plain array")
    if file.seek(0, io.SEEK_END) - start < math.prod(shape) * dtype.itemsize:
        raise EOFError(f"it ends before its {shape} values do")
    if is_fortran or not shape:
        file.seek(start)
        flat = np.frombuffer(file.read(), dtype, math.prod(shape))
        return Rows.of(flat.reshape(shape, order="F"))
    return Rows(shape, dtype, take)


def idx_labels_beside(path: Path) -> Path | None:
    """The labels' file of an IDX data set whose files are named as MNIST's are."""
    labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    return labels if "images" in path.name and "idx3" in path.name and labels.is_file() else None


def read_arrays(path: Path, what: str, names: Sequence[str]) -> list[NDArray[Any]]:
    """The whole arrays of those names in an .npz file, which must have them all."""
    held = array_names(path, what) or []
    if missing := [name for name in names if name not in held]:
        raise EdgeqError(f"The {what} {path} lacks {missing}. Save it again, with those.")
    return [open_array(path, what, name).whole() for name in names]


def to_npy(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def to_npz(arrays: dict[str, NDArray[Any]]) -> bytes:
    """The bytes of an .npz file. numpy.savez() cannot take the names of its own arguments."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), to_npy(array), zipfile.ZIP_DEFLATED)
    return file.getvalue()
