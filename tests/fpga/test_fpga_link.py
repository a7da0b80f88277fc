"""The UART's two rates, at the pins of the iCEBreaker's own design."""

import pytest
import serial

from edgeq.api.model import compiled
from edgeq.device.agent import Agent
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.virtual_fpga import VirtualFpga
from edgeq.device.ports import SETTINGS
from edgeq.fpga.sources import system_files
from edgeq.hardware.board import load_fpga_board
from edgeq.hardware.fpga_board import FPGA_DIR
from testkit.engine_networks import cycles_at_the_pins, needs_verilator, simulated

BOARD = load_fpga_board("icebreaker")
DESIGN = system_files(BOARD, is_real=True)
DATA = bytes(range(256))


class DeafPort(EmulatedPort):
    """A cable that loses long frames at any rate but the first."""

    def write(self, data):
        return super().write(data) if self.baudrate == 115_200 or len(data) < 100 else len(data)


class SlowPort(EmulatedPort):
    def _reconfigure_port(self):
        if self.baudrate != 115_200:
            raise serial.SerialException("no such rate")


def echoes(agent):
    agent.write(0, DATA)
    return agent.read(0, len(DATA)) == DATA


@needs_verilator
@pytest.mark.slow
class TestAtThePins:
    def test_a_picture_is_sent_and_answered_within_10_ms(self):
        model = compiled(None)
        (sample,) = model.lowered.input.encode(model.random_inputs(1))
        session = simulated(model.network, BOARD, DESIGN)
        assert sample.size == 28 * 28
        assert session.plan.cycles < cycles_at_the_pins(session, sample) <= 0.010 * BOARD.clock_hz

    def test_the_board_follows_each_host_to_its_rate(self, capsys):
        virtual = VirtualFpga(BOARD, design=DESIGN)
        for _ in range(2):
            agent = Agent(EmulatedPort(virtual, **SETTINGS), seconds=0.1)  # so it never sends twice
            assert agent.port.baudrate == 3_000_000 and echoes(agent)
        assert not capsys.readouterr().err.count("baud")

    @pytest.mark.parametrize(
        ("kind", "cause"), [(DeafPort, "gets no answer at"), (SlowPort, "cannot be set to")]
    )
    def test_a_slow_cable_gets_the_first_rate(self, kind, cause, capsys, clock):
        agent = Agent(kind(VirtualFpga(BOARD, design=DESIGN), **SETTINGS))
        assert echoes(agent) and agent.port.baudrate == 115_200
        assert f"{cause} 3,000,000 baud, so it goes on at 115,200" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "baud"),
    [
        ("12_000_000", "12_000_000", 3_000_000),
        ("12_000_000", "2_500_000", 2_000_000),
        ("12_000_000", "921_600", None),
        ("max_baud = 12_000_000", "", None),
        ("clock_mhz = 48", "clock_mhz = 19.5", 1_500_000),
    ],
)
def test_the_second_rate_suits_the_bridge_and_the_clock(tmp_path, old, new, baud):
    text = (FPGA_DIR / "icebreaker.toml").read_text()
    assert old in text
    (tmp_path / "mine.toml").write_text(text.replace(old, new))
    assert load_fpga_board(tmp_path / "mine.toml").fast_baud == baud
