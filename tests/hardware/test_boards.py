"""Every board, from the build to a verified benchmark, and users' own board files."""

import json
import os
import subprocess
import sys

import pytest

import edgeq
from edgeq.csource import BOARDS_DIR
from edgeq.device.agent import Agent
from edgeq.device.emulator import nrf52
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.ports import SETTINGS
from edgeq.hardware.board import board_names, load_board
from testkit.boards import running_board, small_case
from testkit.graphs import Builder
from testkit.programs import check_call, cli, require

OWN_BOARD = """
chips = ["stm32f446xe"]
clock_mhz = 120
flash_kib = 256
ram_kib = 64
consoles = ["usart2"]
"""
pytestmark = pytest.mark.slow
needs_pty = pytest.mark.skipif(not hasattr(os, "openpty"), reason="there are no pseudo-terminals")


def test_every_shipped_file_is_listed():
    listed = json.loads(cli("boards", "--json").stdout)["boards"]
    assert {board["name"] for board in listed} == {x.stem for x in BOARDS_DIR.rglob("*.toml")}
    assert "nucleo-l476rg" in cli("boards").stdout


@pytest.mark.parametrize("name", board_names())
def test_the_clock_that_the_firmware_reports_is_the_one_that_it_sets_up(name):
    """The emulator works the clock out from the registers, and knows each chip's limits. A board
    runs as fast as the slowest of its chips allows, but for the Pico, which keeps its SDK's rate.
    """
    virtual = running_board(name, small_case(1))
    reported = Agent(EmulatedPort(virtual, **SETTINGS)).hello.clock_hz
    assert reported == virtual.peripherals.core_hz() == virtual.board.clock_hz
    fastest = min(chip.max_mhz for chip in virtual.board.all_chips) * 10**6
    assert reported == fastest or name == "pico"


@pytest.mark.parametrize("name", board_names())
def test_build_flash_and_bench(tmp_path, name):
    built = edgeq.build(board=name, output=tmp_path)
    assert ("firmware.uf2" if "pico" in name else "firmware.hex") in built.files
    for method in load_board(name).methods:
        result = edgeq.flash(tmp_path, port="emu", method=method)
        assert (result.method, result.verified) == (method, True)

    with edgeq.emulate(board=name, tcp=0) as blank:
        flashed = edgeq.flash(tmp_path, port=blank.port, drive=blank.drive)
        timing = edgeq.bench(tmp_path, port=blank.port)
        assert not blank.faults
    assert (flashed.method, flashed.verified) == ("drive" if blank.drive else "rom", True)
    counted = (
        ("modelled", "cycles")
        if load_board(name).core.cycle_table
        else ("simulated", "instructions")
    )
    assert (timing.verified, timing.timing, timing.unit) == (True, *counted)
    assert timing.clock_hz == timing.rated_clock_hz, "the firmware fell back to a slower clock"
    assert 200 < timing.stack_bytes < 1536, "the linker script gives the stack 2,304 bytes"
    assert sum(layer.seconds for layer in timing.layers) == pytest.approx(timing.seconds, rel=0.01)


@pytest.mark.parametrize("name", ["nucleo-l4r5zi", "nucleo-h743zi"])
def test_the_slot_goes_on_in_the_second_bank(name):
    virtual = running_board(name, small_case(1))
    link, start = Agent(EmulatedPort(virtual, **SETTINGS)).link, 2**20 + 2**17
    virtual.flash.data[start - 1 : start + 1] = b"ab"
    offset = (start - virtual.board.code_bytes).to_bytes(4, "little")
    link.request("ERASE", offset)
    link.request("PROGRAM", offset + bytes(range(64)))
    assert virtual.flash.data[start - 1 : start + 65] == b"a" + bytes(range(64)) + b"\xff"


@needs_pty
def test_a_new_model_goes_over_the_same_cable(example_build, tmp_path):
    """The model is large enough to need sectors of all three sizes."""
    g = Builder(512)
    model = g.save(tmp_path / "m.onnx", g.dense(g.quant("x"), 512, 200, bits=8))
    edgeq.build(model, board="stm32", output=tmp_path)
    with edgeq.emulate(example_build.folder) as served:
        target = {"on": "stm32", "port": served.port}
        assert edgeq.evaluate(**target).correct == edgeq.evaluate().correct
        for command in (
            lambda: edgeq.bench(tmp_path, port=served.port),
            lambda: edgeq.verify(model, **target),
            lambda: edgeq.run(model, edgeq.load(model).random_inputs(1), **target),
        ):
            with pytest.raises(edgeq.EdgeqError, match=r"holds another model.*edgeq flash"):
                command()
        steps = []
        result = edgeq.flash(tmp_path, port=served.port, progress=lambda *step: steps.append(step))
        assert (result.method, result.verified) == ("agent", True)
        assert all("keeps its firmware" in x for x in result.notes)  # its spare kernels may differ
        assert steps[-1] == (len(steps), len(steps))
        assert edgeq.verify(model, **target).verified


@needs_pty
@pytest.mark.parametrize("name", ["blackpill-f411", "nucleo-l476rg"])
def test_stm32flash_writes_and_verifies_against_the_simulated_rom(tmp_path, name):
    stm32flash = require("stm32flash")
    edgeq.build(board=name, output=tmp_path)
    with edgeq.emulate(board=name, bootloader=True) as served:
        tool = [stm32flash, "-m", "8n1"]
        report = check_call(*tool, "-w", tmp_path / "firmware.bin", "-v", served.port, timeout=120)
        assert f"{load_board(name).all_chips[0].rom.chip_id:#06x}" in report
        assert "Wrote and verified" in report
        check_call(*tool, "-g", "0", served.port, timeout=60)
        assert edgeq.bench(tmp_path, port=served.port).verified


@needs_pty
def test_the_commands_through_a_pty(tmp_path):
    edgeq.build(board="blackpill-f411", output=tmp_path / "edgeq-out")
    command = [sys.executable, "-m", "edgeq", "emulate", "--board", "blackpill-f411", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = json.loads(server.stdout.readline())["port"]
            assert "ROM bootloader: verified" in cli("flash", "--port", port, cwd=tmp_path).stdout
            assert "agent: verified" in cli("flash", "--port", port, cwd=tmp_path).stdout
            assert "equal the reference's" in cli("bench", "--port", port, cwd=tmp_path).stdout
        finally:
            server.terminate()
    assert server.returncode == 0


def test_a_users_own_board(tmp_path):
    path = tmp_path / 'my "bôard" with a very long name\\.toml'
    path.write_text(OWN_BOARD, encoding="utf-8-sig")
    built = edgeq.build(board=path, output=tmp_path)
    assert (built.flash_limit, built.ram_limit) == (256 * 1024, 64 * 1024)
    assert edgeq.verify(on=str(path), port="emu", samples=1).verified
    path.unlink()
    flashed = edgeq.flash(tmp_path, port="emu")
    assert (flashed.method, flashed.verified) == ("rom", True)
    assert edgeq.bench(tmp_path, port="emu").clock_hz == 120e6


def test_the_nrf52s_debug_port_stays_open():
    registers = running_board("microbit-v2", small_case(1)).peripherals
    assert registers.values[nrf52.APPROTECT_DISABLE] == nrf52.UNPROTECTED
