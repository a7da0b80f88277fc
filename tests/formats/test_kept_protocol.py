"""Serial conversations of each release, which every later release must still take."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.csource import PROTOCOL
from edgeq.device.agent import Agent
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.flashing.connection import Connection, EmulatedConnection
from edgeq.device.flashing.routes import Flasher
from edgeq.device.link import decode_frame, encode_frame
from edgeq.device.ports import open_port
from edgeq.device.runtime import BoardRuntime
from edgeq.hardware.board import load_board
from edgeq.plan.image import Image
from testkit.boards import firmware_for, small_case
from testkit.images import stream

STM32 = load_board("stm32")
KEPT = Path(__file__).parent
IMAGE = Image((KEPT / "image-1.eqb").read_bytes())
RUNS = json.loads((KEPT / "image-1.json").read_text())


def output_of(runtime, data, size):
    runtime.write_input(data)
    runtime.run()
    return runtime.read_output()[:size]


def converse_1(port):
    """Makes every request of release 0.1."""
    Agent(port).store(IMAGE, lambda *_: None)
    runtime, run = BoardRuntime(port, STM32, IMAGE), RUNS[1]
    runtime.set_shape(1, run["width"])
    assert output_of(runtime, bytes.fromhex(run["input"]), 12).hex() == run["output"]
    assert runtime.step(1).cycles > 0


def converse_2(port):
    """Stores a model with state, which needs version 2 of the hello, and runs its stream twice."""
    kept = np.load(KEPT / "kernels-2.npz")
    runs = [
        [kept[f"{x} {number}"].tobytes() for x in ("image", "input", "output")]
        for number in range(len(kept) // 3)
    ]
    image = next(Image(data) for data, _, _ in runs if Image(data).state_bytes)
    agent = Agent(port)
    assert agent.why_not_storing(STM32, image) is None
    agent.store(image, lambda *_: None)
    runtime = BoardRuntime(port, STM32, image)
    for _ in range(2):
        for _, given, expected in [run for run in runs if run[0] == image.data][:2]:
            assert output_of(runtime, given, len(expected)) == expected
        runtime.reset()


def converse_3(port):
    """Talks to an iCEBreaker, whose hello of version 3 offers a second rate."""
    agent = Agent(port)
    assert (port.baudrate, agent.hello.image_versions) == (3_000_000, range(1, 3))
    agent.write(0, b"edgeq 3!")
    assert agent.read(4, 4) == b"q 3!"


def recorded(version):
    lines = (KEPT / f"protocol-{version}.txt").read_text().splitlines()
    frames = [bytes.fromhex(line[2:]) for line in lines]
    return list(zip(frames[::2], frames[1::2], strict=True))


class RecordedBoard:
    port, in_waiting = "recording", 0

    def __init__(self, exchanges):
        self.exchanges = exchanges

    def reset_input_buffer(self):
        pass

    def write(self, frame):
        request, self.reply = self.exchanges.pop(0)
        assert frame == request

    def read(self, _):
        return self.reply


@pytest.mark.parametrize(
    ("version", "converse"), [(1, converse_1), (2, converse_2), (3, converse_3)]
)
def test_todays_host_talks_to_a_recorded_board(version, converse):
    board = RecordedBoard(recorded(version))
    converse(board)
    assert board.exchanges == []


@pytest.mark.parametrize("version", [1, 2])
def test_todays_firmware_answers_a_recorded_host(version):
    port = open_port("emu", STM32, lambda: firmware_for(small_case(0).image).flash, False)
    varying = {PROTOCOL[f"CMD_{name}"] for name in ("HELLO", "RUN", "STEP", "ERASE")}
    for request, reply in recorded(version):
        port.write(request)
        port.read(1)
        expected, actual = decode_frame(reply[1:-1]), decode_frame(port.read_until(b"\xc0")[:-1])
        compared = 4 if request[2] in varying else None
        assert (actual[:compared], len(actual) >= len(expected)) == (expected[:compared], True)
        if request[2] == PROTOCOL["CMD_HELLO"]:
            # Release 0.1 stores a model only if these say that the firmware can take it.
            then, now = (PROTOCOL.unpack("eq_hello", body[4:]) for body in (expected, actual))
            for field in "image_version", "stores_models", "board", "model_room", "work_room":
                assert now[field] == then[field]
            assert then["kernels"] & ~now["kernels"] == 0


def test_a_board_of_a_newer_protocol_is_refused():
    request, reply = recorded(1)[0]
    with pytest.raises(EdgeqError, match="speaks protocol version 2"):
        Agent(RecordedBoard([(request, encode_frame(b"\x02" + decode_frame(reply[1:-1])[1:]))]))


@pytest.mark.slow
def test_a_board_with_the_firmware_of_release_0_1(tmp_path, example_build):
    zipfile.ZipFile(KEPT / "build-1.zip").extractall(tmp_path)
    new = example_build.folder
    with edgeq.emulate(tmp_path, tcp=0) as old:
        assert edgeq.bench(tmp_path, port=old.port).verified
        with pytest.raises(EdgeqError, match=r"holds another model.*edgeq flash"):
            edgeq.bench(new, port=old.port)

        connection = Connection(STM32, old.port, None)
        flasher = Flasher(STM32, firmware_for(IMAGE), connection, lambda *_: None)
        assert (flasher.flash(STM32.methods), flasher.verified) == ("agent", True)
        assert "keeps its firmware" in flasher.notes[0]

        replaced = edgeq.flash(new, port=old.port, drive=old.drive)
        assert (replaced.method, replaced.verified, replaced.notes) == ("drive", True, ())
        assert edgeq.bench(new, port=old.port).verified


def test_the_firmware_of_release_0_1_is_replaced_for_an_image_of_version_2(tmp_path, clock):
    old, model = zipfile.ZipFile(KEPT / "build-1.zip").read("firmware.bin"), stream(0)
    virtual = VirtualBoard.running(STM32, old)
    connection = EmulatedConnection(virtual, tmp_path)
    poll = connection.pause
    connection.pause = lambda: (clock.sleep(0.25), poll())
    flasher = Flasher(STM32, firmware_for(model.image), connection, lambda *_: None)
    with pytest.raises(EdgeqError, match=r"another release.*format 1 and not 2.*another route"):
        flasher.flash(["agent"])
    assert virtual.flash.data.startswith(old)
    assert (flasher.flash(STM32.methods), flasher.verified) == ("drive", True)
    model.check(BoardRuntime(connection.open_port(), STM32, model.image))
