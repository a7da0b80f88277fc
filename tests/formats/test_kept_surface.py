"""Functions, options and C symbols of each release, which every later release must still take."""

import sys
from pathlib import Path

import pytest

from testkit.programs import ROOT, check_call

KEPT = Path(__file__).parent


@pytest.mark.slow
def test_every_released_function_option_and_c_symbol_is_still_there():
    today = set(check_call(sys.executable, ROOT / "tools/surface.py").splitlines())
    released = {x for path in KEPT.glob("surface-*.txt") for x in path.read_text().splitlines()}
    assert released
    assert released - today == set()
