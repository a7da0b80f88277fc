"""Shows the progress of work that has several long stages."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 20


@contextmanager
def stages() -> Iterator[Callable[[str, int, int], None]]:
    """Shows a bar on a terminal. Elsewhere, as in a log, it prints a line for each stage and then
    one now and then. Both tell the time that the stage has left."""
    from rich.console import Console
    from rich.progress import Progress

    is_terminal, shown, first = sys.stderr.isatty(), "", 0
    shown_at = started = 0.0
    with Progress(console=Console(stderr=True), transient=True, disable=not is_terminal) as bar:
        task = bar.add_task("Reading", total=None)

        def tell(stage: str, done: int, total: int) -> None:
            nonlocal shown, shown_at, started, first
            now = time.monotonic()
            if stage != shown:
                bar.reset(task, completed=done)
                started, first = now, done
            bar.update(task, description=stage, completed=done, total=total)
            if not is_terminal and (stage != shown or now - shown_at > _SECONDS_BETWEEN_LINES):
                left = ""
                if done > first:
                    seconds = round((now - started) * (total - done) / (done - first))
                    left = f", {seconds // 60}:{seconds % 60:02} left"
                print(f"{stage}: {done / total:.0%}{left}", file=sys.stderr, flush=True)
                shown_at = now
            shown = stage

        yield tell
