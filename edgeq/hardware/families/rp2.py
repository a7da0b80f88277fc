"""The RP2040 and the RP2350. Pins are those of pico-sdk's regs/io_bank0.h."""

from dataclasses import replace

from edgeq.hardware.chips import KIB, Chip, Family, Pins, uart
from edgeq.hardware.cores import CORES, CORTEX_M0PLUS


def _pin_number(name: str) -> int:
    return int(name.removeprefix("GP"))


_RP2040 = Family(
    name="rp2040",
    core=CORTEX_M0PLUS,
    folders=("cortex_m", "rp2_common", "rp2040"),
    flash_start=0x1000_0000,
    sector_kib=(4,),
    min_mhz=63,
    default_pins={"uart0": Pins("GP0", "GP1")},
    pin_number=_pin_number,
    drive_file="firmware.uf2",
    write_bytes=256,
    has_boot2=True,
    uf2_family=0xE48B_FF56,
)
_RP2350 = replace(
    _RP2040,
    name="rp2350",
    core=CORES["cortex-m33"],
    folders=("cortex_m", "rp2_common", "rp2350"),
    min_mhz=78,
    mhz_step=6,
    has_boot2=False,
    uf2_family=0xE48B_FF59,
    code_bytes=96 * KIB,
)

_UARTS = {
    "uart0": uart("GP0 GP12 GP16 GP28", "GP1 GP13 GP17 GP29"),
    "uart1": uart("GP4 GP8 GP20 GP24", "GP5 GP9 GP21 GP25"),
}

CHIPS = [
    Chip("rp2040", _RP2040, 133, 16384, 264, _UARTS),
    Chip("rp2350", _RP2350, 150, 16384, 520, _UARTS),
]
