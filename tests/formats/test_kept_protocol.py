"""Serial conversations of each release, which every later release must still take."""

import json
from pathlib import Path

import pytest

from edgeq import EdgeqError
from edgeq.csource import PROTOCOL
from edgeq.device.agent import Agent, BoardRuntime
from edgeq.device.link import decode_frame, encode_frame
from edgeq.device.ports import open_port
from edgeq.hardware.board import load_board
from edgeq.plan.image import Image
from testkit.boards import firmware_for, small_case

KEPT = Path(__file__).parent
IMAGE = Image((KEPT / "image-1.eqb").read_bytes())
RUNS = json.loads((KEPT / "image-1.json").read_text())


def output_of(runtime, data, size):
    runtime.write_input(data)
    runtime.run()
    return runtime.read_output()[:size]


def converse(port):
    """Every command of the protocol."""
    Agent(port).store(IMAGE, lambda *_: None)
    runtime, run = BoardRuntime(port, load_board("stm32"), IMAGE), RUNS[1]
    runtime.set_shape(1, run["width"])
    assert output_of(runtime, bytes.fromhex(run["input"]), 12).hex() == run["output"]
    assert runtime.step(1).cycles > 0


def recorded():
    frames = [
        bytes.fromhex(line[2:]) for line in (KEPT / "protocol-1.txt").read_text().splitlines()
    ]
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


def test_todays_host_talks_to_a_recorded_board():
    board = RecordedBoard(recorded())
    converse(board)
    assert board.exchanges == []


def test_todays_firmware_answers_a_recorded_host():
    port = open_port(
        "emu", load_board("stm32"), lambda: firmware_for(small_case(0).image).flash, False
    )
    varying = {PROTOCOL[f"CMD_{name}"] for name in ("HELLO", "RUN", "STEP", "ERASE")}
    for request, reply in recorded():
        port.write(request)
        port.read(1)
        expected, actual = decode_frame(reply[1:-1]), decode_frame(port.read_until(b"\xc0")[:-1])
        compared = 4 if request[2] in varying else None
        assert (actual[:compared], len(actual) >= len(expected)) == (expected[:compared], True)


def test_a_board_of_a_newer_protocol_is_refused():
    request, reply = recorded()[0]
    with pytest.raises(EdgeqError, match="speaks protocol version 2"):
        Agent(RecordedBoard([(request, encode_frame(b"\x02" + decode_frame(reply[1:-1])[1:]))]))
