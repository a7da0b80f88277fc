"""The RP2040. Pins are those of pico-sdk's regs/io_bank0.h."""

from edgeq.hardware.chips import Chip, Family, Pins, uart
from edgeq.hardware.cores import CORTEX_M0PLUS


def _pin_number(name: str) -> int:
    return int(name.removeprefix("GP"))


FAMILY = Family(
    name="rp2040",
    core=CORTEX_M0PLUS,
    folders=("cortex_m", "rp2040"),
    flash_start=0x1000_0000,
    sector_kib=(4,),
    min_mhz=63,
    default_pins={"uart0": Pins("GP0", "GP1")},
    pin_number=_pin_number,
    drive_file="firmware.uf2",
    has_boot2=True,
)

_UARTS = {
    "uart0": uart("GP0 GP12 GP16 GP28", "GP1 GP13 GP17 GP29"),
    "uart1": uart("GP4 GP8 GP20 GP24", "GP5 GP9 GP21 GP25"),
}

CHIPS = [Chip("rp2040", FAMILY, 133, 16384, 264, _UARTS)]
