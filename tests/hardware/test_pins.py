"""A board on a known chip, with its console on other pins, is one TOML file."""

import itertools

import pytest

import edgeq
from edgeq.device.agent import Agent
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.flashing.connection import EmulatedConnection
from edgeq.device.ports import SETTINGS, no_port
from edgeq.hardware.board import load_board
from edgeq.hardware.chips import Pins
from edgeq.hardware.families import CHIPS
from testkit.boards import flasher_for, running_board, small_case

pytestmark = pytest.mark.slow
CASE = small_case(1)


def board_file(folder, chip, consoles):
    """`consoles` gives the TX and RX pins of each UART."""
    lines = [f'chips = ["{chip}"]', f"clock_mhz = {CHIPS[chip].max_mhz}", "flash_kib = 256"]
    lines += ["ram_kib = 96", f"consoles = {list(consoles)}"]
    lines += [f'pins.{x} = {{ tx = "{tx}", rx = "{rx}" }}' for x, (tx, rx) in consoles.items()]
    if not CHIPS[chip].rom:
        lines.append('drive_ids = ["MINE"]')
    path = folder / "mine.toml"
    path.write_text("\n".join(lines))
    return path


def answers_on(virtual, tx, rx):
    """Whether the firmware answers a cable on these pins, whatever the board's file says."""
    virtual.peripherals.cable = Pins(tx, rx)
    try:
        Agent(EmulatedPort(virtual, **SETTINGS))
    except edgeq.EdgeqError as error:
        assert "No edgeq firmware answers" in str(error)
        return False
    return True


@pytest.mark.parametrize(
    ("chip", "uart", "tx", "rx"),
    [
        ("stm32f411xe", "usart6", "PA11", "PC7"),
        ("stm32l476xg", "lpuart1", "PG7", "PG8"),
        ("nrf52833", "uart0", "P1.02", "P0.29"),
        ("rp2040", "uart1", "GP20", "GP9"),
    ],
)
def test_build_flash_and_bench(tmp_path, clock, chip, uart, tx, rx):
    path = board_file(tmp_path, chip, {uart: (tx, rx)})
    folder, board = tmp_path / "out", load_board(path)
    edgeq.build(board=path, output=folder)
    path.unlink()
    for method in board.methods:
        assert edgeq.flash(folder, port="emu", method=method).verified
    assert edgeq.bench(folder, port="emu").verified
    assert f"adapter's RX to {tx}, its TX to {rx}" in no_port(board)

    usual = next(iter(board.family.default_pins.values()))
    virtual = VirtualBoard.running(board, (folder / "firmware.bin").read_bytes())
    assert answers_on(virtual, tx, rx)
    assert not answers_on(virtual, rx, tx)
    assert not answers_on(virtual, usual.tx, usual.rx)


def wirings(chip):
    """Sets of consoles with no pin twice, which between them have every pin of every UART."""
    waiting = [
        (name, (uart.tx[i % len(uart.tx)], uart.rx[i % len(uart.rx)]))
        for name, uart in CHIPS[chip].uarts.items()
        for i in range(max(len(uart.tx), len(uart.rx)))
    ]
    while waiting:
        consoles = {}
        for name, pins in list(waiting):
            if name not in consoles and set(pins).isdisjoint(itertools.chain(*consoles.values())):
                consoles[name] = pins
                waiting.remove((name, pins))
        yield consoles


@pytest.mark.parametrize(
    "chip", ["stm32f411xe", "stm32f446xe", "stm32l476xg", "stm32h743xi", "rp2040"]
)
def test_every_pin_of_every_uart(tmp_path_factory, clock, chip):
    for consoles in wirings(chip):
        virtual = running_board(board_file(tmp_path_factory.mktemp(chip), chip, consoles), CASE)
        assert [pins for pins in consoles.values() if not answers_on(virtual, *pins)] == []


def by_rom(path, cable):
    virtual = VirtualBoard(load_board(path))
    virtual.cable = Pins(*cable)
    virtual.start_bootloader(move_cable=False)
    # The board would move its cable to a console when it starts. A user has not done that yet.
    exchange = virtual.exchange
    virtual.exchange = lambda *sent: exchange(*sent) if virtual.cable == Pins(*cable) else b""
    flasher = flasher_for(path, CASE, EmulatedConnection(virtual, path.parent))
    flasher.connection.pause = lambda: None
    assert (flasher.flash(["rom"]), flasher.verified) == ("rom", True)
    return " ".join(flasher.notes)


def test_the_rom_keeps_its_own_pins_when_its_uart_is_moved(tmp_path, clock):
    path = board_file(tmp_path, "stm32f401xe", {"usart1": ("PB6", "PB7")})
    with pytest.raises(edgeq.EdgeqError, match=r"not listen on PB6/PB7.*RX to PA9, its TX to PA10"):
        by_rom(path, ("PB6", "PB7"))
    assert "RX to PB6, its TX to PB7" in by_rom(path, ("PA9", "PA10"))


def test_a_console_on_the_roms_other_pins(tmp_path, clock):
    path = board_file(tmp_path, "stm32f446xe", {"usart3": ("PB10", "PB11")})
    assert "To talk to the firmware" not in by_rom(path, ("PB10", "PB11"))
    assert "RX to PB10, its TX to PB11" in by_rom(path, ("PA9", "PA10"))
