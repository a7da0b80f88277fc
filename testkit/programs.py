"""Running edgeq and other programs from tests."""

import shutil
import subprocess
import sys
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


def cli(*arguments, **options):
    return call(sys.executable, "-m", "edgeq", *arguments, **options)
