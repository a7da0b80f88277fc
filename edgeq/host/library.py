"""Compiles the C runtime into a shared library once, and loads it with cffi."""

import functools
import platform
import sys
import tempfile
from pathlib import Path
from typing import Any

import cffi

from edgeq.cache import cache_path, is_kept, keep
from edgeq.csource import RUNTIME_DIR, declarations, runtime_files, runtime_sources
from edgeq.errors import EdgeqError
from edgeq.hardware.cores import CORES
from edgeq.host.processor import host_core
from edgeq.toolchain import C_FLAGS, run_zig

_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
_FLAGS = [*C_FLAGS, "-shared", "-s", "-fno-sanitize=undefined"]
_FLAGS += ("-nostdlib", "-fno-stack-protector") if sys.platform == "linux" else ()
_HEADERS = RUNTIME_DIR / "edgeq.h", RUNTIME_DIR / "host" / "eq_host.h"


def _compile(flags: list[str]) -> bytes:
    sources = [*runtime_sources(), RUNTIME_DIR / "host" / "eq_host.c"]
    with tempfile.TemporaryDirectory(prefix="edgeq-") as name:
        library = Path(name) / f"runtime{_SUFFIX}"
        run_zig(["cc", *flags, "-I", RUNTIME_DIR, *sources, "-o", library], Path(name))
        return library.read_bytes()


def load(core: str | None = None) -> tuple[Any, Any]:
    """cffi's FFI object, and the library for `core`, which is otherwise this computer's."""
    return _load(core or host_core())


@functools.cache
def _load(core: str) -> tuple[Any, Any]:
    flags = [*_FLAGS, *CORES[core].host_flags]
    settings = flags, sys.platform, platform.machine()
    path = cache_path("runtime", runtime_files(), settings).with_suffix(_SUFFIX)
    if not is_kept(path):
        if sys.platform == "win32":  # the toolchain first builds a C library for itself there
            print(
                "edgeq: compiling the C runtime, which takes a minute or two once.", file=sys.stderr
            )
        keep({path: _compile(flags)})
    ffi = cffi.FFI()
    ffi.cdef(declarations(*_HEADERS))
    try:
        return ffi, ffi.dlopen(str(path.resolve()))
    except OSError as error:
        raise EdgeqError(f"Cannot load {path} ({error}). Delete it, or set EDGEQ_CACHE.") from None
