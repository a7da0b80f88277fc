"""The fuzzers' harnesses, on their seeds and on every input that once showed a fault."""

import sys

import pytest

from testkit.programs import ROOT

sys.path.insert(0, str(ROOT / "tools/fuzz"))

import parsers
import run as fuzzing


@pytest.mark.parametrize("target", ["replies", "tuning"])
def test_a_python_parser_returns_or_refuses(target):
    kept = [path.read_bytes() for path in (ROOT / "tests/fuzzed").glob(f"{target}/*")]
    outcomes = [getattr(parsers, target)(data) for data in fuzzing.seeds(target)]
    assert outcomes == [True]
    assert not any(getattr(parsers, target)(data) for data in [*kept, b"", b"\xff" * 9])
