"""The host obeys what a board's hello says, also where no shipped board says it."""

import shutil
import struct
from types import SimpleNamespace

import pytest

import edgeq
from edgeq import reference
from edgeq.csource import BOARDS_DIR, PROTOCOL
from edgeq.device.agent import Agent
from edgeq.device.hello import Hello
from edgeq.device.ports import is_served_locally, open_port
from edgeq.device.runtime import BoardRuntime
from edgeq.firmware import link
from edgeq.firmware.flash_files import flash_segments, to_bin
from edgeq.hardware.board import load_board
from edgeq.targets.sessions import Session
from testkit.boards import emulated_runtime, small_case

BOARD, CASE = load_board("stm32"), small_case(1)
FIRST = struct.pack("<14I24s", 1, 1, 0b101, 48_000_000, 0, 0, 7, 1, 4096, 4096, 0, 0, 0, 0, b"b")


def extended(size=16, newest=2, write_bytes=32, timer_hz=1000, rest=b"\x05"):
    return FIRST + struct.pack("<4I", size, newest, write_bytes, timer_hz) + rest


def test_version_1_stands_for_what_its_firmware_did():
    hello = Hello.parse(FIRST)
    assert (hello.image_versions, hello.write_bytes, hello.timer_hz) == (range(1, 2), 8, 48_000_000)
    assert hello.kernels == ("input", "conv_table")


def test_later_fields_are_skipped_and_later_kernels_are_kept():
    hello = Hello.parse(extended(size=20, rest=b"\xff" * 4 + b"\x01" + bytes(24) + b"\x02"))
    assert (hello.write_bytes, hello.kernels) == (32, ("input", "number 201"))


@pytest.mark.parametrize(
    "reply",
    [
        FIRST[:-1],
        extended()[:90],
        extended(size=12),
        extended(size=18),
        extended(newest=0),
        extended(write_bytes=0),
        extended(write_bytes=24),
        extended(write_bytes=512),
        extended(timer_hz=0),
    ],
    ids=lambda reply: reply[78:].hex(),
)
def test_a_malformed_hello(reply):
    assert Hello.parse(reply) is None


@pytest.fixture
def port_with(tmp_path, monkeypatch):
    """Opens an emulated board whose firmware overrides some fields of its eq_board."""

    def opened(**fields):
        ports = shutil.copytree(BOARDS_DIR, tmp_path / "boards")
        main, start = ports / "cortex_m/main.c", "eq_agent_init("
        settings = "".join(f"board.{name} = {value};" for name, value in fields.items())
        main.write_text(main.read_text().replace(start, settings + start))
        with monkeypatch.context() as patch:
            patch.setattr(link, "BOARDS_DIR", ports)
            flash = to_bin(flash_segments(link.link_firmware(BOARD, CASE.image)))
        return open_port("emu", BOARD, lambda: flash, timed=True)

    return opened


def check_runs(runtime, case):
    output = Session(case.plan, runtime).run(case.samples[0])
    assert output.tobytes() == reference.run(case.plan.network, case.samples[0]).tobytes()


@pytest.mark.slow
@pytest.mark.parametrize("write_bytes", [32, 256])
def test_flash_that_writes_many_bytes_at_once(port_with, write_bytes):
    agent, case = Agent(port_with(write_bytes=write_bytes)), small_case(2, 8)
    assert -len(case.image.data) % write_bytes >= PROTOCOL["PROGRAM_ALIGN"]
    with pytest.raises(edgeq.EdgeqError, match="did not understand"):
        agent.link.request("PROGRAM", struct.pack("<I", 0x8000) + bytes(8))
    agent.store(case.image, lambda *_: None)
    check_runs(BoardRuntime(agent.port, BOARD, case.image), case)


@pytest.mark.slow
def test_an_agent_with_only_bytes_and_a_clock(port_with):
    """Its timer is said to tick a quarter as fast as the core, so each tick is four cycles."""
    nothing = dict.fromkeys(["erase", "program", "write_bytes", "peak_stack", "code_crc"], 0)
    port = port_with(**nothing, timer="EQ_TIMER_OTHER", timer_hz="board.clock_hz / 4")
    runtime, usual = BoardRuntime(port, BOARD, CASE.image), emulated_runtime(CASE.image, timed=True)
    for each in runtime, usual:
        check_runs(each, CASE)
        each.write_input(bytes(CASE.image.header["input_bytes"]))
    cost = runtime.run()
    assert (cost.cycles, cost.peak_stack) == (4 * usual.run().cycles, 0)

    agent = Agent(port)
    assert agent.hello.code_crc is None
    assert agent.why_not_storing(BOARD, CASE.image) == "cannot write its own flash"


@pytest.mark.slow
def test_another_makers_emulator_is_not_called_measured(port_with):
    """The firmware gives a real chip's CPUID, as such an emulator does."""
    port = port_with(cpu_id="0x410FC241")
    runtime = BoardRuntime(port, BOARD, CASE.image)
    for name, timing in ("/dev/ttyACM0", "measured"), ("/dev/pts/3", "simulated"):
        port.port = name
        assert runtime.timing == timing


@pytest.mark.parametrize(
    ("name", "is_local"),
    [("socket://localhost:5000", True), ("rfc2217://bench.example:2217", False), ("COM3", False)],
)
def test_a_port_that_a_program_on_this_computer_serves(name, is_local):
    assert is_served_locally(SimpleNamespace(port=name)) == is_local
