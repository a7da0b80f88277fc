"""A Pico on one USB cable: its firmware on rp2040js, which we did not write."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import edgeq
from edgeq.device.agent import Agent
from edgeq.device.emulator.rp2040 import Rp2040
from edgeq.device.ports import open_serial
from edgeq.device.runtime import BoardRuntime
from edgeq.hardware.board import load_board
from edgeq.targets.sessions import Session
from edgeq.targets.verification import first_mismatch
from testkit.boards import emulated_runtime, small_case
from testkit.programs import ROOT, require, started_on_a_pty

pytestmark = pytest.mark.slow
PICO = load_board("pico")
RP2040JS = Path(sys.prefix) / "node_modules/rp2040js"
"""`npm install --prefix .venv rp2040js` puts it here."""


def test_it_enumerates_benches_takes_a_model_and_enters_its_boot_rom(tmp_path):
    if not RP2040JS.is_dir():
        pytest.skip("rp2040js is not installed")
    edgeq.build(board="pico", output=tmp_path)
    command = require("node"), ROOT / "testkit/pico.js", RP2040JS, tmp_path / "firmware.bin"
    with started_on_a_pty(*command, stderr=subprocess.PIPE, text=True) as (chip, port):
        assert [chip.stderr.readline().strip()] == PICO.usb_ids
        timed = edgeq.bench(tmp_path, port=port)
        assert (timed.verified, timed.timing, timed.clock_hz) == (True, "simulated", PICO.clock_hz)
        assert timed.cycles == pytest.approx(edgeq.bench(tmp_path, port="emu").cycles, rel=0.01)

        case = small_case(2, 600)
        with open_serial(port) as cable:
            Agent(cable).store(case.image, lambda *_: None)
            session = Session(case.plan, BoardRuntime(cable, PICO, case.image))
            assert first_mismatch(session, case.samples[0]) is None

        chip.send_signal(signal.SIGUSR2)
        assert chip.communicate(timeout=30)[1] == "boot ROM\n"


@pytest.mark.parametrize(
    ("answers", "wait"),
    [(((0x9F, 0xEF), (0x35, 2)), 56), (((0x9F, 0xEF), (0x35, 0)), 384), (((0x9F, 0xC2),), 384)],
    ids=["Winbond", "Winbond without quad mode", "Macronix"],
)
def test_only_a_flash_chip_that_can_is_read_four_bits_at_a_time(monkeypatch, answers, wait):
    monkeypatch.setattr(Rp2040, "FLASH_ANSWERS", answers)
    port = emulated_runtime(small_case(1).image, "pico")._agent.port
    Agent(port).store(small_case(2).image, lambda *_: None)
    port.board.peripherals.check_started()
    assert port.board.peripherals.flash_timing().wait == wait
