"""`edgeq selftest`."""

import pytest

import edgeq

pytestmark = pytest.mark.slow


def test_a_blank_board_is_flashed_checked_and_compared_with_the_emulator():
    with edgeq.emulate(board="nucleo-f446re", tcp=0) as blank:
        result = edgeq.selftest(board="nucleo-f446re", port=blank.port, drive=blank.drive)
    found = {check.name: check.detail for check in result.checks}
    assert result.ok
    assert list(found) == ["setup", "flash", "upload", "clock", "outputs", "cycles", "by layer"]
    assert found["clock"] == "180 MHz of 180"
    assert "modelled: 1.000 of the" in found["cycles"]


def test_an_error_becomes_a_line_of_the_report():
    result = edgeq.selftest(board="nucleo-f446re")
    assert (result.ok, result.checks[-1].name) == (False, "stopped")
    assert "No serial port" in result.checks[-1].detail
