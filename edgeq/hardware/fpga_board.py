"""A board with an FPGA."""

from collections import Counter
from fractions import Fraction
from functools import cached_property
from typing import Annotated

from msgspec import Meta, field

from edgeq.csource import BOARDS_DIR
from edgeq.hardware.board_file import BoardFile, adapter_wiring
from edgeq.hardware.chips import KIB, MHZ
from edgeq.hardware.fpga_chips import FPGA_CHIPS, ICE40, Engine, FpgaChip, Pll

FPGA_DIR = BOARDS_DIR / "fpga"
SLOT_ADDRESS, SLOT_BITS = 0x300000, 19
"""The model's place in the flash: behind the largest bitstream, and within 4 MiB."""

_PINS = ("oscillator", "rx", "tx", "ready", "flash_cs_n", "flash_copi", "flash_cipo")
_CLOCK_TOLERANCE_MHZ = 0.01
_FAST_BAUDS, _BAUD_TOLERANCE = (3_000_000, 2_000_000, 1_500_000), 0.02
"""FTDI's bridges make these exactly. eq_uart_rx.v could not tell a slower one from 115,200."""

# These names go into commands and constraint files, so they must stay single words.
_WORD = "letters, digits and underscores, in quotes"
_Word = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_]+\Z", description=f"a name of {_WORD}")]
_Pins = Annotated[list[_Word], Meta(description=f"a list of pins, each in {_WORD}")]
_Mhz = Annotated[int | float, Meta(description="a number of MHz, without quotes")]


class FpgaBoard(BoardFile, frozen=True, kw_only=True, dict=True):
    """A board with an FPGA. docs/fpga.md explains the keys."""

    EXAMPLE = FPGA_DIR / "icebreaker.toml"

    fpga: Annotated[str, Meta(description="a string")]
    package: _Word
    oscillator_mhz: _Mhz
    clock_mhz: _Mhz
    loader_board: _Word
    pins: Annotated[
        dict[str, _Word], Meta(description=f"the file's last table, with each pin in {_WORD}")
    ]
    high_pins: _Pins = field(default_factory=list)
    max_baud: Annotated[int, Meta(ge=0, description="a whole number, without quotes")] = 0

    def value_problem(self) -> str | None:
        if self.fpga not in FPGA_CHIPS:
            return f"names the FPGA {self.fpga!r}. Use one of: {', '.join(FPGA_CHIPS)}."
        # An ECP5 reaches the flash's clock through its configuration logic, and not by a pin.
        pins = [*_PINS, "flash_sck"] if self.chip.family == ICE40 else _PINS
        if set(self.pins) != set(pins):
            return f"has the pins {list(self.pins)}. Give exactly these: {', '.join(pins)}."
        used = Counter([*self.pins.values(), *self.high_pins])
        if twice := [pin for pin, count in used.items() if count > 1]:
            return f"uses the pin {twice[0]} twice. Give each signal a pin of its own."
        for key, least, most in ("oscillator_mhz", 10, 133), ("clock_mhz", 16, 275):
            if not least <= getattr(self, key) <= most:
                return f"has {key} = {getattr(self, key)}, out of range. Use {least} to {most}."
        if abs(self.pll.mhz - self.clock_mhz) > _CLOCK_TOLERANCE_MHZ:
            nearest = round(float(self.pll.mhz), 2)
            return f"has clock_mhz = {self.clock_mhz}, which the PLL cannot make. Use {nearest}."
        return None

    @property
    def chip(self) -> FpgaChip:
        return FPGA_CHIPS[self.fpga]

    @property
    def engine(self) -> Engine:
        return self.chip.engine

    @property
    def processor(self) -> str:
        """The name of what runs the model, for tables."""
        return self.chip.title

    @property
    def flash_kib(self) -> int:
        """The size of the model's slot."""
        return (1 << SLOT_BITS) // KIB

    @property
    def ram_kib(self) -> int:
        """The size of the engine's main memory."""
        return self.engine.memory_bytes // KIB

    @cached_property
    def pll(self) -> Pll:
        settings = self.chip.plls(Fraction(self.oscillator_mhz))
        return min(settings, key=lambda pll: abs(pll.mhz - Fraction(self.clock_mhz)))

    @property
    def clock_hz(self) -> int:
        return round(self.pll.mhz * MHZ)

    @property
    def fast_baud(self) -> int | None:
        """The second rate of the UART: the fastest that both the bridge and the clock allow."""
        for baud in _FAST_BAUDS:
            cycles = self.clock_hz / baud
            if baud <= self.max_baud and abs(round(cycles) / cycles - 1) <= _BAUD_TOLERANCE:
                return baud
        return None

    @property
    def methods(self) -> list[str]:
        """The routes by which the board can be flashed."""
        if self.chip.family == ICE40:
            return ["agent", "openfpgaloader", "iceprog"]
        return ["agent", "openfpgaloader"]

    def wiring(self) -> str:
        """How to attach an adapter."""
        return adapter_wiring(f"pin {self.pins['tx']}", f"pin {self.pins['rx']}")


def fpga_board_names() -> list[str]:
    return sorted(path.stem for path in FPGA_DIR.glob("*.toml"))
