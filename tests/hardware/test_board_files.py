"""Reading board files: those of release 0.1, and those with mistakes."""

import json
import zipfile
from pathlib import Path

import msgspec
import pytest

import edgeq
from edgeq.hardware.board import all_board_names, board_from_fields, load_any_board, load_board
from edgeq.hardware.chips import Pins
from edgeq.hardware.fpga_board import FPGA_DIR

KEPT = Path(__file__).parents[1] / "formats"
MCU = """
chips = ["stm32f446xe"]
clock_mhz = 120
flash_kib = 256
ram_kib = 64
consoles = ["usart2"]
"""
FPGA = (FPGA_DIR / "icebreaker.toml").read_text()
CONSOLE = 'consoles = ["usart2"]'


def loaded(folder, text):
    (folder / "b.toml").write_text(text)
    return load_any_board(folder / "b.toml")


def on(uart, tx, rx):
    return f'consoles = ["{uart}"]\npins.{uart} = {{ tx = "{tx}", rx = "{rx}" }}'


@pytest.mark.parametrize(
    ("chip", "mhz", "consoles", "pins", "methods"),
    [
        ("stm32f411xe", 96, ["usart2", "usart1"], ["PA2/PA3", "PA9/PA10"], ["agent", "rom"]),
        ("stm32l476xg", 80, ["usart1", "usart1"], ["PA9/PA10"], ["agent", "rom"]),
        ("nrf52833", 64, ["uart0"], ["P0.06/P1.08"], []),
        ("rp2040", 125, ["uart0"], ["GP0/GP1"], ["agent"]),
    ],
)
def test_a_file_without_pins_has_those_of_release_0_1(tmp_path, chip, mhz, consoles, pins, methods):
    text = MCU.replace("stm32f446xe", chip).replace("120", str(mhz))
    board = loaded(tmp_path, text.replace('["usart2"]', json.dumps(consoles)))
    assert ([str(x) for x in board.console_pins.values()], board.methods) == (pins, methods)


def kept_board(name):
    report = json.loads(zipfile.ZipFile(KEPT / name).read("report.json"))
    return board_from_fields(report["board"], report["board_definition"], name)


def test_the_definitions_in_the_build_folders_of_release_0_1():
    assert kept_board("build-1.zip").console_pins == load_board("stm32").console_pins
    with_one_rate = msgspec.structs.replace(load_any_board("icebreaker"), max_baud=0)
    assert kept_board("fpga-build-1.zip") == with_one_rate


@pytest.mark.parametrize("name", all_board_names())
def test_a_definition_is_read_back_from_json(name):
    board = load_any_board(name)
    assert board_from_fields(name, json.loads(json.dumps(board.definition)), "report") == board


def test_pins_may_be_a_table_of_their_own(tmp_path):
    board = loaded(tmp_path, MCU + '[pins.usart2]\nrx = "PA3"\ntx = "PD5"\n')
    assert board.cable_pins == Pins(tx="PD5", rx="PA3")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stm32f446xe", "esp32", "names the chip 'esp32'"),
        ('"stm32f446xe"', '"stm32f446xe", "rp2040"', "different families"),
        ("120", "200", "clock_mhz = 200. Use 48 to 180"),
        ("120", '"fast"', "clock_mhz = 'fast'. Make it a whole number"),
        ("120", "true", "clock_mhz = True. Make it a whole number"),
        ("256", "300", "inside a sector"),
        ("ram_kib = 64", "", "lacks ram_kib"),
        ("ram_kib", "ram_kb", "unknown key 'ram_kb'. Did you mean 'ram_kib'"),
        ("ram_kib = 64", 'ram_kib = 64\nname = "other"', "unknown key 'name'"),
        ('["usart2"]', '"usart2"', "list of strings"),
        ('["usart2"]', "[]", "with one or more"),
        ("ram_kib = 64", 'ram_kib = 64\nusb_ids = ["ST-LINK"]', "like '0483:374b'"),
        (" = 120", "", "not TOML"),
        ("usart2", "lpuart1", "Choose from .*'uart4'.*'usart6'"),
        ("usart2", "usart6", "no pins for usart6. Add pins.usart6 = .*tx from PC6, PG14"),
        (CONSOLE, on("usart1", "PA8", "PA10"), "tx from PA9, PB6, and rx from PA10, PB7"),
        (CONSOLE, on("usart1", "PB7", "PB6"), "may be swapped"),
        (CONSOLE, on("usart1", "PC10", "PC11"), "name the console uart4 or usart3"),
        (CONSOLE, on("usart1", "PB6", "PB7").replace(', rx = "PB7"', ""), "like pins.usart1 ="),
        (CONSOLE, on("usart1", "PB6", "PB7").replace(" }", ', cts = "PA11" }'), "but tx and rx"),
        (CONSOLE, on("usart1", "PB6", "PB7").replace('["usart1"]', '["usart2"]'), "pins.usart1"),
        (
            CONSOLE,
            on("usart3", "PC10", "PC5").replace('"usart3"', '"usart3", "uart4"')
            + '\npins.uart4 = { tx = "PC10", rx = "PA1" }',
            "uses the pin PC10 twice",
        ),
    ],
)
def test_mistakes_in_a_microcontrollers_file(tmp_path, old, new, message):
    with pytest.raises(edgeq.EdgeqError, match=rf"b\.toml .*{message}"):
        loaded(tmp_path, MCU.replace(old, new))


@pytest.mark.parametrize(
    ("chips", "mhz", "console", "message"),
    [
        ('stm32f411xe", "stm32f401xe', 84, on("usart1", "PA15", "PB3"), "tx from PA9, PB6, and"),
        ("nrf52833", 64, on("uart0", "P1.10", "P0.01"), r"any two of P0.00, .*P1.09\."),
        ("nrf52833", 64, on("uart0", "P0.09", "P0.10"), "P0.08, P0.11"),
        ("nrf52833", 64, on("uart0", "P0.02", "P0.02"), "twice"),
        ("rp2040", 125, on("uart0", "GP4", "GP5"), "tx from GP0, GP12, GP16, GP28.*console uart1"),
    ],
)
def test_pins_that_a_chip_cannot_reach(tmp_path, chips, mhz, console, message):
    text = MCU.replace("stm32f446xe", chips).replace("120", str(mhz))
    with pytest.raises(edgeq.EdgeqError, match=message):
        loaded(tmp_path, text.replace(CONSOLE, console))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"ice40up5k"', '"xc7a35t"', "names the FPGA 'xc7a35t'"),
        ('"sg48"', '"sg48; rm"', "package = .*letters, digits"),
        ('"sg48"', r'"sg48\n"', "package = .*letters, digits"),
        ('rx = "6"', "rx = 6", "pins = .*in quotes"),
        ('rx = "6"', 'rx = "9"', "uses the pin 9 twice"),
        ('flash_sck = "15"', "", "Give exactly these: .*flash_sck"),
        ('flash_sck = "15"', 'flash_sck = "15"\nadapter = true', "last table"),
        ("clock_mhz = 48", "clock_mhz = nan", "clock_mhz = nan, out of range"),
        ("clock_mhz = 48", "clock_mhz = 48.1", "cannot make. Use 48"),
        ('loader_board = "ice40_generic"', "", "lacks loader_board"),
    ],
)
def test_mistakes_in_an_fpgas_file(tmp_path, old, new, message):
    with pytest.raises(edgeq.EdgeqError, match=rf"b\.toml .*{message}"):
        loaded(tmp_path, FPGA.replace(old, new))
