"""The nRF52. Pins are those of Nordic's nrf52833_peripherals.h."""

from edgeq.hardware.chips import Chip, Family, Pins, Uart
from edgeq.hardware.cores import CORTEX_M4


def _pin_number(name: str) -> int:
    """Each GPIO port has room for 32 pins, so P1.08 is pin 40."""
    return 32 * int(name[1]) + int(name[3:])


FAMILY = Family(
    name="nrf52",
    core=CORTEX_M4,
    folders=("cortex_m", "nrf52"),
    flash_start=0,
    sector_kib=(4,),
    min_mhz=64,
    default_pins={"uart0": Pins("P0.06", "P1.08")},
    pin_number=_pin_number,
    drive_file="firmware.hex",
)

# The UART reaches every GPIO. P0.09 and P0.10 are none: they belong to the NFC antenna until the
# chip's lasting configuration is rewritten, which edgeq never does.
_GPIOS = tuple(f"P{pin // 32}.{pin % 32:02}" for pin in range(32 + 10) if pin not in (9, 10))

CHIPS = [Chip("nrf52833", FAMILY, 64, 512, 128, {"uart0": Uart(_GPIOS, _GPIOS)})]
