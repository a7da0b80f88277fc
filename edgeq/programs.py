"""Runs other programs, and leaves none of them behind when edgeq is interrupted."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edgeq.errors import EdgeqError

_SHOWN_LINES = 30
_TEMPORARY = "TMPDIR", "TMP", "TEMP", "ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"


def _end(process: subprocess.Popen[str]) -> None:
    """Kills `process` and the programs that it started, such as a compiler."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def run_program(title: str, command: Sequence[str | Path], folder: Path | None, advice: str) -> str:
    """Returns the program's output and errors. `folder` also takes its temporary files."""
    temporary = dict.fromkeys(_TEMPORARY, str(folder)) if folder else {}
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | temporary,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            process_group=None if sys.platform == "win32" else 0,
        )
    except OSError as error:
        raise EdgeqError(f"Cannot start {title}: {error.strerror}. {advice}") from None
    with process:
        try:
            output = process.communicate()[0]
        except BaseException:
            _end(process)
            raise
    if process.returncode:
        tail = output.strip().splitlines()[-_SHOWN_LINES:]
        raise EdgeqError("\n".join([f"{title} failed. {advice}", *tail]))
    return output


def running_programs() -> set[str]:
    """The names of this computer's processes."""
    import psutil

    return {process.info["name"] for process in psutil.process_iter(["name"])}
