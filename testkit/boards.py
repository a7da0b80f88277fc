"""Emulated boards for tests that put many images behind one compiled firmware."""

import functools
import time
import zlib

from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.flashing.routes import Firmware, Flasher
from edgeq.device.ports import open_port
from edgeq.device.runtime import BoardRuntime
from edgeq.firmware.flash_files import ERASED, flash_segments
from edgeq.firmware.link import link_firmware
from edgeq.hardware.board import load_board
from edgeq.plan.image import Image
from edgeq.plan.kernel_list import FLOAT_KERNELS, KERNELS
from edgeq.plan.planner import plan
from edgeq.targets.mcu import flash_files
from testkit.networks import Case, Maker


@functools.cache
def firmware_code(name, has_floats=False):
    """The code of a board's firmware, with the float kernels or without."""
    board, mask = load_board(name), 1 << KERNELS["conv_float"] if has_floats else 0
    header_with_mask = Image(bytes(24) + mask.to_bytes(4, "little"))
    return flash_segments(link_firmware(board, header_with_mask))[board.family.flash_start]


@functools.lru_cache(4)
def firmware_for(image, name="stm32"):
    board = load_board(name)
    code = firmware_code(name, not FLOAT_KERNELS.isdisjoint(image.kernels))
    flash = code.ljust(board.family.code_bytes, ERASED) + image.data
    return Firmware(
        flash, zlib.crc32(code), image, flash_files(board, flash)[board.family.drive_file]
    )


def emulated_runtime(image, name="stm32", timed=False):
    board = load_board(name)
    port = open_port("emu", board, lambda: firmware_for(image, name).flash, timed)
    return BoardRuntime(port, board, image)


def small_case(seed, inputs=96):
    """A model of a few hundred bytes, which runs in no time."""
    maker = Maker(seed, (1, 1, inputs), high=3)
    maker.conv(bits=8, dense=True)
    return Case(plan(maker.network()), maker.samples)


def running_board(name, case):
    return VirtualBoard.running(load_board(name), firmware_for(case.image, name).flash)


def flasher_for(name, case, connection):
    return Flasher(load_board(name), firmware_for(case.image, name), connection, lambda *_: None)


class Clock:
    """Stands in for the time module's clock, so that time-outs pass at once. It also ends a test
    whose code would wait for ever."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        self.limit = 300.0
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.setattr(time, "sleep", self.sleep)

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < self.limit, "this would hang"
