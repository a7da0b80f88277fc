"""Compiles a function of NumPy arrays with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def jitted(function: F) -> F:
    try:
        return cast(F, numba.njit(cache=True)(function))
    except RuntimeError:  # numba found no folder that it may write its cache to
        return cast(F, numba.njit(function))
