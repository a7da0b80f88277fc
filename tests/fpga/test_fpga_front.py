"""The UART front and the model's flash, through the pins of the simulated board."""

import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from edgeq.csource import API, PROTOCOL
from edgeq.device.agent import Agent
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.virtual_fpga import VirtualFpga
from edgeq.device.link import END, decode_frame, encode_frame
from edgeq.device.ports import SETTINGS
from edgeq.device.runtime import EngineRuntime
from edgeq.fpga.format import CONSTANTS
from edgeq.fpga.image import write_engine_image
from edgeq.fpga.planner import fitted_engine_plan, plan_engine
from edgeq.fpga.sources import engine_crc
from edgeq.hardware.board import load_fpga_board
from edgeq.hardware.fpga_board import SLOT_BITS
from testkit.engine_networks import needs_verilator, random_engine_network

pytestmark = [needs_verilator, pytest.mark.slow]
BOARD = load_fpga_board("icebreaker")
NETWORK, SAMPLES = random_engine_network(3, BOARD.engine)
PLAN = fitted_engine_plan(NETWORK, BOARD)
IMAGE = write_engine_image(PLAN)


def frame(command, payload=b"", sequence=0xC0, version=1):
    return encode_frame(bytes([version, PROTOCOL[f"CMD_{command}"], sequence, 0]) + payload)


def ask(virtual, request):
    """The status and the payload, or None for silence."""
    if not (answer := virtual.exchange(request)):
        return None
    reply, sent = decode_frame(answer.strip(END)), decode_frame(request.strip(END).split(END)[-1])
    assert reply[:3] == bytes([1, sent[1] | PROTOCOL["REPLY"], sent[2]])
    return reply[3], reply[4:]


def agent_of(virtual):
    return Agent(EmulatedPort(virtual, **SETTINGS))


@pytest.fixture
def greeted():
    return agent_of(VirtualFpga(BOARD, IMAGE.data)).port.board


def test_the_statuses_are_those_of_the_c_runtime():
    names = [name for name in CONSTANTS if name == "OK" or name.startswith("ERR_")]
    assert len(names) == 5 and all(CONSTANTS[name] == API[name] for name in names)


def test_a_stored_model_outlasts_the_power_and_replaces_the_last():
    virtual = VirtualFpga(BOARD, b"\0" * 100)
    agent = agent_of(virtual)
    assert (agent.hello.code_crc, agent.hello.clock_hz) == (engine_crc(BOARD), BOARD.clock_hz)
    assert agent.hello.model_status == API["ERR_MAGIC"]
    agent.store(IMAGE, lambda *_: None)
    virtual.reset()
    runtime = EngineRuntime(agent.port, BOARD, IMAGE)
    runtime.write_input(PLAN.input_bytes(SAMPLES[0]))
    runtime.run()
    assert runtime.read_output() == PLAN.expected_bytes(SAMPLES[0])


def flipped(at):
    return IMAGE.data[:at] + bytes([IMAGE.data[at] ^ 1]) + IMAGE.data[at:][1:]


@pytest.mark.parametrize(
    ("slot", "status"),
    [
        (b"", "MAGIC"),
        (flipped(4), "VERSION"),
        (
            write_engine_image(plan_engine(NETWORK, replace(BOARD.engine, row_bits=9))[0]).data,
            "KERNEL",
        ),
        (flipped(13), "CRC"),
        (flipped(60), "CRC"),
        (flipped(-1), "CRC"),
        (IMAGE.data[:100], "CRC"),
    ],
    ids=["blank", "version", "geometry", "hash", "program", "trailer", "cut"],
)
def test_a_damaged_image_is_no_model(slot, status):
    agent = agent_of(VirtualFpga(BOARD, slot))
    fields = [getattr(agent.hello, name) for name in ("model_status", "model_hash", "image_crc")]
    assert fields == [API[f"ERR_{status}"], 0, 0]
    assert ask(agent.port.board, frame("RUN")) == (API[f"ERR_{status}"], b"")


def test_erasing_ends_the_model_and_names_the_next_block(greeted):
    assert ask(greeted, frame("ERASE", struct.pack("<I", 0x10000))) == (
        0,
        struct.pack("<I", 0x20000),
    )
    assert ask(greeted, frame("RUN")) == (API["ERR_MAGIC"], b"")
    assert ask(greeted, frame("OPEN")) == (0, b"")
    assert ask(greeted, frame("RUN"))[0] == 0


def test_every_byte_value_comes_back(greeted):
    data = bytes(np.random.default_rng(0).permutation(256).astype(np.uint8))
    assert ask(greeted, frame("WRITE", struct.pack("<I", 0x10000) + data)) == (0, b"")
    assert ask(greeted, frame("READ", struct.pack("<2I", 0x10000, 256))) == (0, data)
    assert ask(greeted, frame("READ", struct.pack("<2I", 0x10004, 3))) == (0, data[4:7])


def test_only_a_hello_is_answered_after_a_restart(greeted):
    greeted.reset()
    assert ask(greeted, frame("RUN")) == (PROTOCOL["AGENT_RESTARTED"], b"")
    assert ask(greeted, frame("HELLO", version=2)) == (PROTOCOL["AGENT_VERSION"], b"")
    assert ask(greeted, frame("OPEN")) == (PROTOCOL["AGENT_RESTARTED"], b"")


def test_bad_requests_are_refused_and_change_nothing(greeted):
    before = greeted.slot_file.read_bytes()
    requests = [
        frame("SHAPE", bytes(8)),
        frame("WRITE"),
        frame("WRITE", struct.pack("<I", 2) + bytes(4)),
        frame("WRITE", struct.pack("<I", 0) + bytes(3)),
        frame("WRITE", struct.pack("<I", BOARD.engine.memory_bytes) + bytes(4)),
        frame("READ", bytes(4)),
        frame("READ", struct.pack("<2I", 0, 257)),
        frame("READ", struct.pack("<2I", 0, 1 << 24)),
        frame("STEP"),
        frame("ERASE"),
        frame("ERASE", struct.pack("<I", 1 << SLOT_BITS)),
        frame("PROGRAM", struct.pack("<I", 1 << 31) + bytes(8)),
    ]
    for request in requests:
        assert ask(greeted, request) == (PROTOCOL["AGENT_REQUEST"], b"")
    assert greeted.slot_file.read_bytes() == before
    assert ask(greeted, frame("RUN")) == (0, struct.pack("<2I", PLAN.cycles, 0))


def test_damaged_frames_get_no_answer(greeted):
    whole, short = frame("ERASE", bytes(4)), b"\x01\x01"
    damaged = [
        whole[:2] + b"\x04" + whole[3:],
        whole[:-2] + END,
        END + short + zlib.crc32(short).to_bytes(4, "little") + END,
        frame("WRITE", bytes(4 + 260)),
        encode_frame(bytes([1, PROTOCOL["CMD_RUN"] | PROTOCOL["REPLY"], 1, 0])),
    ]
    for request in damaged:
        assert greeted.exchange(request) == b""
    assert ask(greeted, b"noise\xdb" + frame("RUN"))[0] == 0


def test_a_request_that_comes_again_gives_the_same(greeted):
    runtime = EngineRuntime(EmulatedPort(greeted, **SETTINGS), BOARD, IMAGE)
    runtime.write_input(PLAN.input_bytes(SAMPLES[1]))
    for _ in range(2):
        assert ask(greeted, frame("RUN")) == (0, struct.pack("<2I", PLAN.cycles, 0))
    assert runtime.read_output() == PLAN.expected_bytes(SAMPLES[1])
