"""A board that edgeq has a port for, and finding any board by its name or its file."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field

from edgeq.csource import BOARDS_DIR
from edgeq.errors import EdgeqError
from edgeq.files import PathLike, read_file
from edgeq.hardware.board_file import adapter_wiring
from edgeq.hardware.chips import Chip, Family, Pins
from edgeq.hardware.consoles import consoles_problem
from edgeq.hardware.cores import Core
from edgeq.hardware.families import CHIPS
from edgeq.hardware.fpga_board import FPGA_DIR, FpgaBoard, fpga_board_names
from edgeq.hardware.mcu_board import PORTABLE_DIR, McuBoard, PortableBoard, portable_board_names
from edgeq.text import decoded

_Names = Annotated[list[str], Meta(min_length=1, description="a list of strings, with one or more")]
_PINS_FORM = (
    'a line like pins.usart1 = { tx = "PB6", rx = "PB7" } for each console, with nothing but tx '
    "and rx in the braces"
)


class Board(McuBoard, frozen=True, kw_only=True):
    """A board that runs edgeq's own firmware. docs/boards.md explains the keys."""

    EXAMPLE = BOARDS_DIR / "stm32.toml"

    chips: _Names
    consoles: _Names
    pins: Annotated[dict[str, Pins], Meta(description=_PINS_FORM)] = field(default_factory=dict)
    drive_ids: Annotated[list[str], Meta(description="a list of strings")] = field(
        default_factory=list
    )

    def value_problem(self) -> str | None:
        if unknown := [name for name in self.chips if name not in CHIPS]:
            return (
                f"names the chip {unknown[0]!r}. Use one of: {', '.join(CHIPS)}. For any other, "
                f"start from a copy of {PortableBoard.EXAMPLE}."
            )
        chips, family = self.all_chips, self.family
        if any(chip.family is not family for chip in chips):
            return "names chips of different families. Write one file for each family."
        limits = {
            "clock_mhz": range(
                family.min_mhz, min(chip.max_mhz for chip in chips) + 1, family.mhz_step
            ),
            "flash_kib": range(64, min(chip.flash_kib for chip in chips) + 1, 4),
            "ram_kib": range(8, min(chip.ram_kib for chip in chips) + 1, 4),
        }
        if problem := self._limit_problem(limits):
            return problem
        if family.sectors(self.flash_bytes)[-1].stop != self.flash_bytes:
            return f"has flash_kib = {self.flash_kib}, which ends inside a sector. Use a whole one."
        return consoles_problem(self.consoles, self.pins, chips)

    @property
    def all_chips(self) -> list[Chip]:
        """The chips that the firmware must suit. The emulated board has the first."""
        return [CHIPS[name] for name in self.chips]

    @property
    def family(self) -> Family:
        return CHIPS[self.chips[0]].family

    @property
    def core(self) -> Core:
        return self.family.core

    @property
    def chip_name(self) -> str:
        return self.chips[0]

    @property
    def code_bytes(self) -> int:
        return self.family.code_bytes

    @property
    def reserved_ram_bytes(self) -> int:
        return self.family.reserved_ram_bytes

    @property
    def console_pins(self) -> dict[str, Pins]:
        """The pins of each console, by the name of its UART, in the file's order."""
        known = {**self.family.default_pins, **self.pins}
        return {name: known[name] for name in self.consoles}

    @property
    def cable_pins(self) -> Pins:
        """The pins of the first console, which the cable or the board's own USB port is on."""
        return self.console_pins[self.consoles[0]]

    @property
    def rom_pins(self) -> list[Pins]:
        """The pins on which a ROM bootloader listens, whichever of its chips the board has."""
        each = [chip.rom.pins if chip.rom else () for chip in self.all_chips]
        return [pins for pins in each[0] if all(pins in listed for listed in each)]

    @property
    def methods(self) -> list[str]:
        """The routes by which the board can be flashed."""
        is_open = {"agent": self.family.write_bytes, "rom": self.rom_pins, "drive": self.drive_ids}
        return [method for method, needs in is_open.items() if needs]

    def wiring(self, pins: Pins | None = None) -> str:
        """How to attach an adapter: by default to the last console, the one that is free."""
        pins = pins or self.console_pins[self.consoles[-1]]
        return adapter_wiring(pins.tx, pins.rx)


AnyBoard = Board | PortableBoard | FpgaBoard


def board_names() -> list[str]:
    """The names of the boards that run edgeq's own firmware."""
    return sorted(path.stem for path in BOARDS_DIR.glob("*.toml"))


def all_board_names() -> list[str]:
    return board_names() + portable_board_names() + fpga_board_names()


def is_board_file(name: PathLike) -> bool:
    return str(name).lower().endswith(".toml")


def unknown_name(kind: str, name: str, choices: list[str]) -> EdgeqError:
    close = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return EdgeqError(
        f"Unknown {kind} {name!r}.{hint} Choose one of {', '.join(choices)}, or give your own "
        "board's .toml file."
    )


def board_from_fields(name: str, fields: dict[str, Any], title: str) -> AnyBoard:
    if "fpga" in fields:
        return FpgaBoard.from_fields(name, fields, title)
    if "cpu" in fields and "chips" not in fields:
        return PortableBoard.from_fields(name, fields, title)
    return Board.from_fields(name, fields, title)


def load_any_board(name: PathLike) -> AnyBoard:
    """One of edgeq's boards by its name, or a user's by the path of its file."""
    if not is_board_file(name) and name not in all_board_names():
        raise unknown_name("board", str(name), all_board_names())
    shipped = (folder / f"{name}.toml" for folder in (BOARDS_DIR, PORTABLE_DIR, FPGA_DIR))
    path = Path(name) if is_board_file(name) else next(filter(Path.is_file, shipped))
    try:
        fields = tomllib.loads(decoded(read_file(path, "board file")))
    except ValueError as error:
        raise EdgeqError(f"The board file {path} is not TOML: {error}. Correct it.") from None
    return board_from_fields(path.stem, fields, str(path))


def load_mcu_board(name: PathLike) -> Board | PortableBoard:
    """The board, which must have a microcontroller."""
    board = load_any_board(name)
    if isinstance(board, FpgaBoard):
        raise EdgeqError(
            f"{board.name} has an FPGA, and this is for microcontrollers. Choose one of "
            f"{', '.join(board_names())}."
        )
    return board


def load_board(name: PathLike) -> Board:
    """The board, which must run edgeq's own firmware."""
    board = load_mcu_board(name)
    if isinstance(board, PortableBoard):
        raise EdgeqError(
            f"This needs edgeq's own firmware, and there is none for {board.name}. Choose one of "
            f"{', '.join(board_names())}."
        )
    return board


def load_fpga_board(name: PathLike) -> FpgaBoard:
    """The board, which must have an FPGA."""
    board = load_any_board(name)
    if not isinstance(board, FpgaBoard):
        raise EdgeqError(
            f"{board.name} has a microcontroller, and this is for FPGAs. Choose one of "
            f"{', '.join(fpga_board_names())}."
        )
    return board
