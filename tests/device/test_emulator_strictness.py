"""The emulated boards catch mistakes in a port. Each test builds firmware with one put in."""

import dataclasses
import shutil
import struct
import sys

import pytest

import edgeq
from edgeq.csource import BOARDS_DIR
from edgeq.device.agent import Agent
from edgeq.device.ports import open_port
from edgeq.firmware import link
from edgeq.firmware.flash_files import flash_segments, to_bin
from edgeq.hardware.board import load_board
from testkit.boards import firmware_for, small_case
from testkit.programs import call

pytestmark = pytest.mark.slow
SILENT = "No edgeq firmware answers"
F4, L4, SERIAL = "stm32f4/clock.c", "stm32l4/clock.c", "stm32_common/serial.c"
H7, RP2 = "stm32h7/clock.c", "rp2_common/port.c"


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "message"),
    [
        ("stm32", "stm32f4/chip.h", "APB1ENR, 17", "APB1ENR, 18", SILENT),
        ("stm32", SERIAL, "start_clock(&RCC_GPIO_ENR, pin / 16);", "", SILENT),
        ("stm32", "stm32f4/chip.h", "7, 38", "8, 38", SILENT),
        ("stm32", "stm32f4/chip.h", "7, 38", "7, 39", SILENT),
        ("stm32", SERIAL, "? clocks->apb1_hz", "? clocks->core_hz", SILENT),
        ("stm32", SERIAL, "join_pin(port->tx, uart->function);", "", SILENT),
        ("stm32", SERIAL, " | CR1_RXNEIE;", ";", SILENT),
        ("stm32", F4, "PLL_M = 16", "PLL_M = 4", "PLL is out of range"),
        ("stm32", F4, "/ 30000000", "/ 60000000", "wait states are too few"),
        ("stm32", F4, "HALVINGS(APB1_MAX_HZ)", "0", "APB1 is overclocked"),
        ("nucleo-f411re", F4, "84000000 ? 2 : 3", "84000000 ? 2 : 2", "regulator"),
        ("nucleo-f446re", F4, "CLOCK_HZ > 168000000", "0", "regulator"),
        ("nucleo-l476rg", L4, "PLL_M = 4", "PLL_M = 2", "PLL is out of range"),
        ("nucleo-l476rg", L4, "STATE = 16000000", "STATE = 30000000", "wait states are too few"),
        ("stm32", "stm32_flash/flash.c", "command | CR_STRT", "command", "without erasing"),
        ("stm32", "stm32_flash/flash.c", "0xCDEF89ABu", "0xCDEF89ACu", "wrong key"),
        ("stm32", "stm32_flash/flash.c", " | CR_PG;", ";", "outside programming mode"),
        ("microbit-v2", "nrf52/port.c", "UART_PSEL_RXD = RX_PIN", "UART_PSEL_RXD = 8", SILENT),
        ("microbit-v2", "nrf52/port.c", "UART_START_RX = 1;", "", SILENT),
        ("pico", RP2, "CLK_PERI_CTRL = CLK_ENABLE;", "", SILENT),
        ("pico", RP2, "restart_blocks((uint32_t)RESET_UART0 << uart);", "", SILENT),
        ("pico", RP2, "CLOCK_HZ / 1000000", "CLOCK_HZ / 500000", "PLL is out of range"),
        ("pico", "rp2040/flash.c", "SSI_BAUDR = 2", "SSI_BAUDR = 1", "flash cannot be read"),
        ("pico", "rp2040/flash.c", "transfer(READ_QUAD, STAY_IN_QUAD);", "", "chip expects"),
        ("pico", "rp2_common/rp2.h", "job->flush_cache(0, 0, 0, 0);", "", "flush the cache"),
        ("pico", RP2, "100, 5, 5", "100, 5, 4", "not 48 MHz"),
        ("pico2", RP2, "PAD(port->tx) = PAD_INPUT_PULL_UP;", "", SILENT),
        ("pico2", "rp2350/flash.c", "0x10210142u", "0x11210142u", "no image definition"),
        ("nucleo-l4r5zi", L4, "(!BOOSTS || boost())", "(BOOSTS || boost())", "regulator"),
        ("nucleo-l4r5zi", L4, " | CFGR_HALF_RATE)", ")", "in one step"),
        ("nucleo-h743zi", H7, "SCALE_1 = 3", "SCALE_1 = 2", "regulator"),
        ("nucleo-h743zi", H7, "HALF_AHB | ", "", "AHB is overclocked"),
        ("nucleo-h743zi", "stm32h7/flash.c", "|= CR_START", "|= 0", "without erasing"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_in_a_port(tmp_path, monkeypatch, clock, name, file, old, new, message):
    ports = shutil.copytree(BOARDS_DIR, tmp_path / "boards")
    source = (ports / file).read_text()
    assert old in source
    (ports / file).write_text(source.replace(old, new))
    monkeypatch.setattr(link, "BOARDS_DIR", ports)
    board = load_board(name)
    flash = to_bin(flash_segments(link.link_firmware(board, small_case(1).image)))
    with pytest.raises(edgeq.EdgeqError, match=message):
        agent = Agent(open_port("emu", board, lambda: flash, timed=False))
        agent.store(small_case(2).image, lambda *_: None)


def test_ram_ends_where_the_chips_does():
    """The firmware is for a chip with 128 KiB, and runs on one with 96."""
    flash = firmware_for(small_case(1).image, "nucleo-f411re").flash

    port = open_port("emu", load_board("nucleo-f411re"), lambda: flash, timed=False)

    beyond = (96 * 1024).to_bytes(4, "little") + b"data"
    Agent(port).link.request("WRITE", beyond)
    port.board.chip = dataclasses.replace(port.board.chip, ram_kib=96)
    port.board.reset()
    with pytest.raises(edgeq.EdgeqError, match="UNMAPPED"):
        Agent(port).link.request("WRITE", beyond)


def test_the_pico_does_not_boot_with_a_wrong_boot2_crc():
    flash = bytearray(firmware_for(small_case(1).image, "pico").flash)
    flash[200] ^= 1
    with pytest.raises(edgeq.EdgeqError, match="valid CRC"):
        open_port("emu", load_board("pico"), lambda: bytes(flash), timed=False)


def test_a_hang_or_ctrl_c_stops_the_core(monkeypatch):
    """The firmware is a vector table and a branch to itself."""
    flash, board = struct.pack("<2IH", 0x20001000, 0x08000009, 0xE7FE), load_board("stm32")
    monkeypatch.setattr("edgeq.device.emulator.machine.BUSY_SECONDS", 0.2)
    with pytest.raises(edgeq.EdgeqError, match="still busy"):
        open_port("emu", board, lambda: flash, timed=False)

    code = f"""
import signal, threading
from edgeq.device.ports import open_port
from edgeq.hardware.board import load_board
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
open_port("emu", load_board("stm32"), lambda: {flash!r}, timed=True)"""
    done = call(sys.executable, "-c", code, timeout=60)
    assert done.stderr.endswith("KeyboardInterrupt\n")
    assert "Exception ignored" not in done.stderr
