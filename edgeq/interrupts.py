"""Ctrl-C, and the other signals that ask a program to end."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

SIGNALS = [x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def end_as_on_ctrl_c() -> None:
    """From now on each of these signals raises KeyboardInterrupt, unless it is being ignored."""
    for number in SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that arrives during a finalizer, and carries on."""
    if lost.exc_type is KeyboardInterrupt:
        number = next(x for x in SIGNALS if callable(signal.getsignal(x)))
        threading.Timer(0.02, _thread.interrupt_main, [number]).start()
    else:
        sys.__unraisablehook__(lost)


@contextmanager
def _diverted(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    """Only the main thread gets signals, so on any other there is nothing to divert."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {x: signal.signal(x, lambda number, _: handler(number)) for x in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in handlers.items():
            signal.signal(number, earlier)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that asks the program to end waits until the block is done."""
    pending: list[int] = []
    try:
        with _diverted([x for x in SIGNALS if signal.getsignal(x) is not None], pending.append):
            yield
    finally:
        for number in pending:
            signal.raise_signal(number)


@contextmanager
def interrupt_calls(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C calls `stop`, as a KeyboardInterrupt would be lost in a callback from C."""
    raising = [x for x in SIGNALS if signal.getsignal(x) is signal.default_int_handler]
    with _diverted(raising, lambda _: stop()):
        yield
