"""What this computer's processor offers: vector instructions, and cores."""

import functools
import os
import platform
import sys

from edgeq.errors import EdgeqError
from edgeq.hardware.cores import AVX2_CORE, AVX512_CORE, AVX512_FEATURES, DEFAULT_CORE, NEON_CORE

PORTABLE = DEFAULT_CORE
"""A processor without such vectors runs plain C, on the plans of a microcontroller."""


@functools.cache
def host_core() -> str:
    """The core to plan for, and to compile the runtime for."""
    machine = platform.machine().lower() if sys.maxsize > 2**32 else ""
    if machine in ("aarch64", "arm64"):
        return NEON_CORE
    if machine not in ("x86_64", "amd64"):
        return PORTABLE
    from edgeq.host.x86 import has_features  # only here, as it loads LLVM

    if has_features(*AVX512_FEATURES):
        return AVX512_CORE
    return AVX2_CORE if has_features("avx2") else PORTABLE


def thread_limit() -> int:
    """EDGEQ_THREADS, or else the number of cores that this process may use."""
    if chosen := os.environ.get("EDGEQ_THREADS", "").strip():
        if not (chosen.isascii() and chosen.isdigit() and 1 <= float(chosen) <= 1024):
            raise EdgeqError(
                f"EDGEQ_THREADS is {chosen!r}. Set it to a whole number from 1 to 1024, or unset "
                "it to use all cores."
            )
        return int(chosen)
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
