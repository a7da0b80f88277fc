"""Noise, unplugging and power loss: no wrong result, no hang, and the next flash recovers."""

from collections import Counter

import numpy as np
import pytest
import serial

import edgeq
from edgeq import reference
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.registers import BoardFault
from edgeq.device.flashing.connection import EmulatedConnection
from edgeq.device.ports import SETTINGS
from edgeq.device.runtime import BoardRuntime
from edgeq.targets.sessions import Session
from testkit.boards import flasher_for, running_board, small_case

pytestmark = pytest.mark.slow
NOISE = ["drop", "flip", "insert"]
KINDS = [*NOISE, "unplug", "reset", "power loss"]


class PowerLoss(BoardFault):
    pass


class FaultInjector:
    """Strikes once, at event number `at`. Without one, it only counts events.

    For the cable an event is a write or its answer. For the power it is an erase or a write of
    flash, which is then left half done.
    """

    def __init__(self, virtual, random, kind=None, at=None):
        self.virtual, self.random, self.kind, self.at = virtual, random, kind, at
        self.events = Counter()
        self.has_struck = False

    def is_due(self, source):
        self.events[source] += 1
        is_mine = source == ("flash" if self.kind == "power loss" else "cable")
        due = is_mine and self.events[source] == self.at
        self.has_struck |= due
        return due

    def on_cable(self, data):
        if self.has_struck and self.kind == "unplug":
            raise serial.SerialException("device disconnected")
        if not data or not self.is_due("cable"):
            return data
        at, byte = (
            self.random.integers(len(data)),
            bytes([self.random.choice([0xC0, 0xDB, 0x79, 1])]),
        )
        if self.kind == "reset":
            self.virtual.reset()
        flipped = bytes([data[at] ^ 1 << self.random.integers(8)])
        changed = {"drop": b"", "flip": flipped, "insert": byte + data[at : at + 1]}.get(self.kind)
        if self.kind == "unplug":
            return data[:at]
        return data if changed is None else data[:at] + changed + data[at + 1 :]

    def on_flash(self, offset, size):
        if self.is_due("flash"):
            # Only some of the bits have changed.
            cells = np.frombuffer(self.virtual.flash.data, np.uint8, size, offset)
            cells ^= self.random.integers(0, 256, size, np.uint8) * (self.random.random(size) < 0.3)
            raise PowerLoss("it lost power")


class FaultyConnection(EmulatedConnection):
    injector = None

    def open_port(self):
        injector, virtual = self.injector, self._virtual

        class Cable:
            timed_instructions = None

            def exchange(self, data, line):
                try:
                    return injector.on_cable(virtual.exchange(injector.on_cable(data), line))
                except PowerLoss:
                    return b""

        return EmulatedPort(Cable(), **SETTINGS)


def wire(name, case, folder):
    virtual = running_board(name, case)
    connection, flash = FaultyConnection(virtual, folder), virtual.flash
    erase, program = flash.erase, flash.program

    def watched_erase(number):
        connection.injector.on_flash(flash.sectors[number].start, len(flash.sectors[number]))
        erase(number)

    def watched_program(offset, data):
        connection.injector.on_flash(offset, len(data))
        program(offset, data)

    flash.erase, flash.program = watched_erase, watched_program
    return virtual, connection


def runs_right_or_says_so(connection, case, board):
    try:
        session = Session(case.plan, BoardRuntime(connection.open_port(), board, case.image))
        output = session.run(case.samples[0])
    except edgeq.EdgeqError:
        return False
    np.testing.assert_array_equal(output, reference.run(case.plan.network, case.samples[0]))
    return True


@pytest.mark.parametrize(
    ("name", "method", "faults"),
    [
        ("stm32", "agent", 450),
        ("nucleo-l476rg", "agent", 450),
        ("blackpill-f411", "rom", 120),
        ("pico", "agent", 60),
        ("nucleo-h743zi", "agent", 60),
    ],
)
def test_seeded_faults(tmp_path, clock, name, method, faults):
    random, cases = np.random.default_rng(0), [small_case(1, 8), small_case(2, 8)]
    virtual, connection = wire(name, cases[0], tmp_path)

    def flash_and_run(case, **fault):
        clock.limit = clock.now + 120
        connection.injector = FaultInjector(virtual, random, **fault)
        virtual.start_bootloader() if method == "rom" else virtual.reset()
        try:
            flasher_for(name, case, connection).flash(
                [x for x in virtual.board.methods if x in (method, "rom")]
            )
        except edgeq.EdgeqError:
            return False
        return runs_right_or_says_so(connection, case, virtual.board)

    events = []
    for case in cases:
        assert flash_and_run(case)
        events.append(connection.injector.events)
    outcomes = Counter()
    for number in range(faults):
        kind, which = KINDS[number % len(KINDS)], number // len(KINDS) % 2
        case, old = cases[which], cases[1 - which]
        if method == "agent":
            assert flash_and_run(old)
        at = random.integers(events[which]["flash" if kind == "power loss" else "cable"]) + 1
        if kind == "power loss" and random.random() < 0.2:
            at = 1  # the erase, which is one event among many writes
        outcomes[kind, flash_and_run(case, kind=kind, at=at)] += 1
        assert connection.injector.has_struck

        connection.injector = FaultInjector(virtual, random)
        if method == "agent":
            virtual.reset()
            holds = [runs_right_or_says_so(connection, c, virtual.board) for c in (old, case)]
            assert sum(holds) <= 1
        assert flash_and_run(case), f"no recovery from {kind} at event {at}"

    assert outcomes["power loss", False] == faults / len(KINDS)
    assert outcomes["unplug", False] and outcomes["reset", False]
    if method == "agent":
        assert not any(outcomes[kind, False] for kind in NOISE), "a retry should cure noise"
