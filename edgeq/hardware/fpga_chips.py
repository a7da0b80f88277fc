"""The FPGAs that edgeq knows: the size of the engine on each, and the clocks that they can make."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

ICE40, ECP5 = "ice40", "ecp5"


@dataclass(frozen=True)
class Engine:
    """The parameters of eq_core.v."""

    lanes: int
    address_bits: int
    row_bits: int
    ram_latency: int
    uses_dsp: int
    runs_graphs: int = 0
    """Whether it has adds, groups, dilation and moves, and may write the bank that it reads."""
    is_double: int = 0
    """Whether it has a twin for a second pixel, pairs of 8-bit products, and a prefetch."""

    @property
    def spi_half_cycles(self) -> int:
        """Half a period of the flash's clock, which is then about 16 MHz at the engine's Fmax."""
        return 1 + self.ram_latency

    @property
    def word_bytes(self) -> int:
        return self.lanes // 4

    @property
    def row_words(self) -> int:
        return self.lanes // 2

    @property
    def words(self) -> int:
        """The words of the main memory."""
        return 1 << self.address_bits

    @property
    def memory_bytes(self) -> int:
        return self.words * self.word_bytes

    @property
    def rows(self) -> int:
        """The rows of the weight memory."""
        return 1 << self.row_bits

    @property
    def geometry(self) -> int:
        """The sizes, in one word, on which an image must agree with the engine."""
        return self.lanes | self.address_bits << 8 | self.row_bits << 16


@dataclass(frozen=True)
class Pll:
    input_divider: int
    multiplier: int
    output_divider: int
    mhz: Fraction


@dataclass(frozen=True)
class FpgaChip:
    title: str
    family: str
    device: str
    """The device as nextpnr's option names it."""
    engine: Engine

    def plls(self, oscillator_mhz: Fraction) -> Iterator[Pll]:
        """Every legal setting, with the fastest phase detector first.

        The ranges are those of icepll and ecppll, but with LiteX's 10 MHz as the least for an
        ECP5's phase detector, which may not lock below that. An iCE40 takes its feedback before
        the output's divider, and an ECP5 behind it.
        """
        for divider in range(1, 17):
            detector = oscillator_mhz / divider
            if self.family == ICE40 and 10 <= detector <= 133:
                for multiplier in range(1, 129):
                    if 533 <= detector * multiplier <= 1066:
                        for last in (2, 4, 8, 16, 32, 64):
                            yield Pll(divider, multiplier, last, detector * multiplier / last)
            elif self.family == ECP5 and 10 <= detector <= 400:
                for multiplier in range(1, 81):
                    if 10 <= (mhz := detector * multiplier) <= 400:
                        yield Pll(divider, multiplier, round(600 / mhz), mhz)


FPGA_CHIPS = {
    "ice40up5k": FpgaChip("iCE40 UP5K", ICE40, "up5k", Engine(16, 15, 8, 1, 1)),
    # The 25F's 28 multipliers are too few for 32 lanes.
    "lfe5u-25f": FpgaChip("ECP5 25F", ECP5, "25k", Engine(32, 12, 9, 3, 0, runs_graphs=1)),
    "lfe5u-85f": FpgaChip(
        "ECP5 85F", ECP5, "85k", Engine(32, 15, 9, 3, 1, runs_graphs=1, is_double=1)
    ),
}
