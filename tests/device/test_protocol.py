"""The agent, frame by frame."""

import struct
import zlib

import pytest

import edgeq
from edgeq.csource import PROTOCOL
from edgeq.device.agent import Agent
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.link import END, decode_frame, encode_frame
from edgeq.device.ports import SETTINGS
from edgeq.device.runtime import BoardRuntime
from edgeq.firmware.link import wanted_kernels
from testkit.boards import emulated_runtime, firmware_code, running_board, small_case
from testkit.images import stream

CASE = small_case(1)


@pytest.fixture
def board():
    return running_board("stm32", CASE)


def ask(board, command, sequence, payload=b"", version=1):
    frame = encode_frame(bytes([version, PROTOCOL[f"CMD_{command}"], sequence, 0]) + payload)
    return decode_frame(board.exchange(frame, None).strip(END))


def test_a_frame_byte_by_byte():
    body = bytes([1, 2, 0xC0, 0, 0xDB])
    crc = zlib.crc32(body).to_bytes(4, "little")
    assert encode_frame(body) == bytes.fromhex("c0 01 02 dbdc 00 dbdd") + crc + b"\xc0"


def test_the_hello(board):
    hello = Agent(EmulatedPort(board, **SETTINGS)).hello
    assert (hello.board, hello.clock_hz, hello.timer_hz) == (b"stm32", 84_000_000, 84_000_000)
    assert (hello.image_versions, hello.write_bytes) == (range(1, 3), 4)
    wanted = wanted_kernels(CASE.image)
    assert list(hello.kernels) == wanted[: len(hello.kernels)] and "conv_chained" in hello.kernels
    assert hello.code_crc == zlib.crc32(firmware_code("stm32"))
    assert (hello.model_room, hello.work_room) == ((512 - 48) * 1024, (96 - 3) * 1024)
    assert hello.model_hash == CASE.image.header["model_hash"]


def test_state_lasts_until_a_reset_or_a_hello():
    model = stream(0)
    runtime = emulated_runtime(model.image)
    model.check(runtime)
    with pytest.raises(AssertionError):
        model.check(runtime)
    runtime.reset()
    model.check(runtime)
    Agent(runtime._agent.port)
    model.check(runtime)


def test_state_counts_against_the_work_memory(board):
    """The arena and the buffer fill the work memory to its last word, so no state fits."""
    model, agent = stream(0), Agent(EmulatedPort(board, **SETTINGS))
    model.arena_bytes = agent.hello.work_room - model.output_bytes
    assert "too little room" in agent.why_not_storing(board.board, model.image)
    agent.store(model.image, lambda *_: None)
    assert "needs more RAM" in agent.why_not_holding(board.board, model.image)

    model.arena_bytes -= model.image.state_bytes
    assert agent.why_not_storing(board.board, model.image) is None
    agent.store(model.image, lambda *_: None)
    model.check(BoardRuntime(agent.port, board.board, model.image))


def test_nothing_is_done_before_a_hello_or_for_another_version(board):
    assert ask(board, "RUN", 1)[3] == PROTOCOL["AGENT_RESTARTED"]
    assert ask(board, "HELLO", 2, version=9) == bytes([1, 0x81, 2, PROTOCOL["AGENT_VERSION"]])


def test_a_repeated_request_is_answered_and_not_carried_out_again(board):
    ask(board, "HELLO", 1)
    program = struct.pack("<I", 0x8000) + b"8 bytes!"
    assert (
        ask(board, "PROGRAM", 2, program)
        == ask(board, "PROGRAM", 2, program)
        == bytes([1, 0x87, 2, 0])
    )
    with pytest.raises(edgeq.EdgeqError, match="without erasing"):
        ask(board, "PROGRAM", 3, program)


@pytest.mark.parametrize(
    ("command", "arguments", "data"),
    [
        ("READ", [0, 257], b""),
        ("READ", [2**32 - 4, 8], b""),
        ("WRITE", [93 * 1024 - 1], b"ab"),
        ("WRITE", [], b"ab"),
        ("ERASE", [464 * 1024], b""),
        ("ERASE", [2**32 - 0xC000], b""),
        ("ERASE", [8], b""),
        ("PROGRAM", [2**32 - 8], bytes(8)),
        ("PROGRAM", [0x8002], bytes(8)),
        ("STEP", [99], b""),
    ],
)
def test_requests_out_of_range_are_refused_and_change_no_flash(board, command, arguments, data):
    before = bytes(board.flash.data)
    ask(board, "HELLO", 1)
    assert ask(board, command, 2, struct.pack(f"<{len(arguments)}I", *arguments) + data)[3] != 0
    assert board.flash.data == before


def test_an_overlong_frame_is_ignored(board):
    assert ask(board, "HELLO", 1, bytes(2000)) is None
    assert ask(board, "HELLO", 2)[3] == 0
