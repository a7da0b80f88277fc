"""The one exception that a user's mistake raises, the one warning, and notes for the user."""

import logging
import warnings
from collections.abc import Iterable


class EdgeqError(Exception):
    """Something that the user can put right. The message names the cause and the next step."""


class EdgeqWarning(UserWarning):
    """The work went on, in a way that the user may not expect."""


def warn(message: str) -> None:
    warnings.warn(message, EdgeqWarning, stacklevel=3)


def inform(message: str) -> None:
    """Logs what edgeq understood, such as how it read some data. The command line prints it."""
    logging.getLogger("edgeq").info("%s", message)


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a name cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def some(names: Iterable[object], most: int = 12) -> str:
    """The first few of a list that may be long, for a message."""
    shown = [repr(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def choice(what: str, given: str, known: Iterable[str]) -> str:
    """`given` in lower case, if it is one of the `known`."""
    if (name := str(given).lower()) not in (known := list(known)):
        raise EdgeqError(f"The {what} {given!r} is unknown. Use one of {', '.join(known)}.")
    return name
