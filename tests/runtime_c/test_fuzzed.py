"""The fuzzers' harnesses, on their seeds and on every input that once showed a fault."""

import pytest

from testkit.programs import ROOT
from tools.fuzz import parsers
from tools.fuzz import run as fuzzing


@pytest.mark.parametrize("target", ["replies", "tuning"])
def test_a_python_parser_returns_or_refuses(target):
    kept = [path.read_bytes() for path in (ROOT / "tests/fuzzed").glob(f"{target}/*")]
    outcomes = [getattr(parsers, target)(data) for data in fuzzing.seeds(target)]
    assert outcomes == [True]
    assert not any(getattr(parsers, target)(data) for data in [*kept, b"", b"\xff" * 9])
