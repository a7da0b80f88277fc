"""Why a node cannot run."""

from collections.abc import Iterator
from contextlib import contextmanager


class UnsupportedError(Exception):
    """The node is at fault. The message says why, and what to do instead."""


class UpstreamError(Exception):
    """The node reads one that has already been reported, so nothing more can be said of it."""


class PerPixelError(UnsupportedError):
    """A constant is not one number for each channel of the tensor that it applies to."""


class TooLargeError(UnsupportedError):
    """The node is beyond a limit. No further node is looked at."""


@contextmanager
def refusing_malformed() -> Iterator[None]:
    """NumPy refuses what a damaged file asks of it: a bad axis, shape, type or attribute."""
    try:
        yield
    except (ValueError, TypeError, LookupError, ArithmeticError, MemoryError) as error:
        raise UnsupportedError(
            f"its inputs or attributes are malformed ({error!r}). Export the model again."
        ) from None
