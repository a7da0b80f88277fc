"""Running edgeq and other programs from tests."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def require(program):
    """A program's path. The test is skipped where it is not installed, which fails in CI."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def call(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def check_call(*command, **options):
    """What a command prints. It must succeed."""
    done = call(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def started_on_a_pty(*command, **options):
    """Runs a program whose standard input and output are a serial port. Gives it, and the port."""
    import tty

    near, far = os.openpty()
    tty.setraw(far)
    with subprocess.Popen(command, stdin=near, stdout=near, **options) as process:
        try:
            yield process, os.ttyname(far)
        finally:
            process.kill()
            os.close(near)
            os.close(far)


@contextmanager
def on_a_pty(*command):
    with started_on_a_pty(*command) as (_, port):
        yield port


@contextmanager
def on_qemu(machine, firmware, serial=0):
    """Runs Arm firmware, and gives the URL of the machine's serial port with that number."""
    command = [require("qemu-system-arm"), "-M", machine, "-display", "none", "-monitor", "none"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        cable = f"socket,id=host,fd={server.fileno()},server=on,wait=off,nodelay=on"
        command += ["-kernel", firmware, "-chardev", cable]
        command += ["-serial", "null"] * serial + ["-serial", "chardev:host"]
        with subprocess.Popen(command, pass_fds=[server.fileno()]) as process:
            try:
                yield f"socket://127.0.0.1:{server.getsockname()[1]}"
            finally:
                process.kill()


def cli(*arguments, **options):
    return call(sys.executable, "-m", "edgeq", *arguments, **options)
