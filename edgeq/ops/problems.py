"""Why a node cannot run."""

from collections.abc import Callable, Iterator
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
def refusing_the_unforeseen(facts: Callable[[], str] = str) -> Iterator[None]:
    """NumPy refuses a bad axis, shape, type or attribute. That may be the file's fault or a form
    that edgeq does not know, so the message blames neither. `facts` lists the node's inputs."""
    try:
        yield
    except (ValueError, TypeError, LookupError, ArithmeticError, MemoryError):
        raise UnsupportedError(
            f"edgeq has no way to apply it with these attributes and inputs{facts()}. Check that "
            "the model was exported for this input size, and see docs/operators.md for the forms "
            "that run."
        ) from None
