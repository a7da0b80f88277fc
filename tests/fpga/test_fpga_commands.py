"""The commands on an FPGA board, and its flashing, with stand-ins for the programmers."""

import json
import shlex
import zlib
from types import SimpleNamespace

import numpy as np
import pytest

import edgeq
from edgeq.device import ports
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.virtual_fpga import VirtualFpga
from edgeq.hardware.board import load_fpga_board
from testkit.engine_networks import needs_verilator
from testkit.programs import cli

pytestmark = [needs_verilator, pytest.mark.slow]


@pytest.fixture
def build(tmp_path):
    return edgeq.build(board="icebreaker", output=tmp_path / "b é", bitstream=False)


def test_build_flash_and_bench_from_the_command_line(tmp_path):
    def command(*arguments):
        done = cli(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "verilog/" in command("build", "--board", "icebreaker", "--no-bitstream")
    report = json.loads((tmp_path / "edgeq-out/report.json").read_text())
    assert "verified on emu" in command("flash", "--port", "emu")
    bench = json.loads(command("bench", "--port", "emu", "--json"))
    assert (bench["verified"], bench["timing"]) == (True, "simulated")
    assert bench["cycles"] == report["cycles"] == sum(x["cycles"] for x in bench["layers"])
    words = (tmp_path / "edgeq-out/verilog/model.hex").read_text()
    assert bytes.fromhex(words) == (tmp_path / "edgeq-out/model.eqb").read_bytes()


def test_run_and_verify_give_what_the_host_gives():
    model = edgeq.load()
    samples = model.random_inputs(2)
    np.testing.assert_array_equal(model.run(samples, "icebreaker", port="emu"), model.run(samples))
    assert edgeq.verify(model, on="icebreaker", port="emu", samples=2).verified


def test_a_served_board_takes_a_model(build):
    with edgeq.emulate(board="icebreaker", tcp=0) as served:
        with pytest.raises(edgeq.EdgeqError, match="there is no model image"):
            edgeq.bench(build.folder, port=served.port)
        assert edgeq.flash(build.folder, port=served.port).method == "agent"
        assert edgeq.bench(build.folder, port=served.port).verified


def test_a_build_leaves_nothing_of_another_boards(build):
    edgeq.build(board="pico", output=build.folder)
    assert not list((build.folder / "verilog").iterdir())
    edgeq.build(board="ulx3s-25f", output=build.folder, bitstream=False)
    assert not list(build.folder.glob("firmware.*"))


def test_a_damaged_build_is_refused(build):
    image = build.folder / "model.eqb"
    image.write_bytes(image.read_bytes()[:-1])
    with pytest.raises(edgeq.EdgeqError, match="damaged"):
        edgeq.bench(build.folder, port="emu")


class Desk:
    """An iCEBreaker with its two ports, which is silent until a programmer has run."""

    def __init__(self, monkeypatch, build):
        self.folder, self.calls = build.folder, build.folder / "calls.txt"
        self.programs, self.sockets = build.folder / "programs", ["1-1"]
        self.programs.mkdir()
        self.virtual = VirtualFpga(load_fpga_board("icebreaker"))
        report = json.loads((self.folder / "report.json").read_text())
        report |= {"code_bytes": 4, "code_crc": zlib.crc32(b"bits")}
        (self.folder / "report.json").write_text(json.dumps(report))
        (self.folder / "firmware.bin").write_bytes(b"bits")
        monkeypatch.setenv("PATH", str(self.programs))  # so that no real programmer is found
        monkeypatch.setattr(ports, "comports", self.comports)
        monkeypatch.setattr(ports, "open_serial", self.open_serial)

    def comports(self):
        fields = {"vid": 0x0403, "pid": 0x6010, "serial_number": None, "description": "USB"}
        return [
            SimpleNamespace(device=f"tty{socket}{i}", location=f"{socket}:1.{i}", **fields)
            for socket in self.sockets
            for i in (0, 1)
        ]

    def open_serial(self, name):
        is_live = name == "tty1-11" and self.calls.exists()
        board = self.virtual if is_live else SimpleNamespace(exchange=lambda *_: b"")
        return EmulatedPort(board, **ports.SETTINGS)

    def install(self, name, status=0):
        path = self.programs / name
        record = f"IFS='|'; printf '%s\\n' \"$*\" >> {shlex.quote(str(self.calls))}"
        path.write_text(f"#!/bin/sh\necho no cable\n{record}\nexit {status}\n")
        path.chmod(0o755)


@pytest.fixture
def desk(monkeypatch, build, clock):
    return Desk(monkeypatch, build)


@pytest.mark.parametrize(
    ("program", "options"),
    [("openFPGALoader", "-b|ice40_generic|--write-flash|--verify|"), ("iceprog", "")],
)
def test_the_bitstream_is_programmed_once(desk, program, options):
    desk.install(program)
    first, second = edgeq.flash(desk.folder), edgeq.flash(desk.folder)
    assert (first.method, first.verified, second.method) == (program.lower(), True, "agent")
    assert desk.calls.read_text() == f"{options}{desk.folder / 'firmware.bin'}\n"
    desk.virtual.reset()
    assert edgeq.bench(desk.folder).verified


def test_a_missing_or_failing_programmer_is_explained(desk):
    with pytest.raises(edgeq.EdgeqError, match="needs openFPGALoader or iceprog"):
        edgeq.flash(desk.folder)
    desk.install("iceprog", status=2)
    with pytest.raises(edgeq.EdgeqError, match=r"(?s)iceprog failed.*udev.*no cable"):
        edgeq.flash(desk.folder)


def test_no_programmer_runs_where_it_may_reach_another_board(desk):
    desk.install("iceprog")
    desk.sockets.append("1-2")
    with pytest.raises(edgeq.EdgeqError, match="Several boards"):
        edgeq.flash(desk.folder)
    with pytest.raises(edgeq.EdgeqError, match="Leave only that icebreaker plugged in"):
        edgeq.flash(desk.folder, port="tty1-11")
    with pytest.raises(edgeq.EdgeqError, match="takes no bitstream"):
        edgeq.flash(desk.folder, port="emu", method="iceprog")
    assert not desk.calls.exists()
