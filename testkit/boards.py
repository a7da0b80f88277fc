"""Emulated boards for tests that put many images behind one compiled firmware."""

import functools
import io
import time
import zlib

from elftools.elf.elffile import ELFFile

from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.flashing.routes import Firmware, Flasher
from edgeq.device.ports import open_port
from edgeq.device.runtime import BoardRuntime
from edgeq.firmware.flash_files import ERASED, flash_segments
from edgeq.firmware.link import link_firmware
from edgeq.hardware.board import load_board
from edgeq.plan.image import Image
from edgeq.plan.kernel_list import KERNELS
from edgeq.plan.planner import plan
from edgeq.targets.mcu import flash_files
from testkit.networks import Case, Maker

_LINKED = {}


@functools.cache
def _linked(name, image):
    """The code that is linked for an image, and the kernels that it has."""
    board = load_board(name)
    elf = link_firmware(board, image)
    symbols = ELFFile(io.BytesIO(elf)).get_section_by_name(".symtab").iter_symbols()
    kernels = {x.name.removeprefix("eq_kernel_") for x in symbols if x["st_size"]} & KERNELS.keys()
    _LINKED.setdefault(name, []).append((kernels, flash_segments(elf)[board.family.flash_start]))
    return _LINKED[name][-1]


def firmware_code(name, image=None):
    """The code of a board's firmware for a model of no kernels, or any that can run `image`."""
    kernels, code = _linked(name, Image(bytes(256)))
    if image is None or kernels.issuperset(image.kernels):
        return code
    known = (code for kernels, code in _LINKED[name] if kernels.issuperset(image.kernels))
    return next(known, None) or _linked(name, image)[1]


@functools.lru_cache(4)
def firmware_for(image, name="stm32"):
    board = load_board(name)
    code = firmware_code(name, image)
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
