"""The simulators on a bare computer, and in an awkward folder."""

import os

import pytest

from edgeq.fpga.simulator import simulator_program
from edgeq.hardware.board import load_fpga_board
from testkit.engine_networks import (
    check_engine,
    needs_extra,
    needs_verilator,
    random_engine_network,
)
from testkit.programs import call

pytestmark = pytest.mark.slow


@needs_extra
def test_cxxrtl_runs_the_engine_without_any_system_program(monkeypatch):
    monkeypatch.delenv("EDGEQ_SIMULATOR", raising=False)
    monkeypatch.setenv("PATH", "")
    board = load_fpga_board("icebreaker")
    for seed in range(4):
        check_engine(*random_engine_network(seed, board.engine), board)


@needs_verilator
def test_verilator_builds_in_a_folder_with_a_space_and_again_after_damage(tmp_path, monkeypatch):
    (tmp_path / "my tmp é").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "my tmp é"))
    monkeypatch.setenv("EDGEQ_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("EDGEQ_SIMULATOR", "verilator")
    board = b"double sc_time_stamp() { return 0; }\nint main() { return 7; }\n"
    monkeypatch.setattr("edgeq.fpga.simulator.shipped", lambda _: {"board.cpp": board})
    design = {"eq_system.v": b"module eq_system; endmodule\n"}
    program = simulator_program(design)
    assert call(program).returncode == 7
    os.truncate(program, 3000)
    assert call(simulator_program(design)).returncode == 7
