"""The STM32H7. Pins are those of ST's STM32_open_pin_data that have alternate function 7."""

from edgeq.hardware.chips import KIB, Chip, Family, uart
from edgeq.hardware.cores import CORES
from edgeq.hardware.families import stm32

FAMILY = Family(
    name="stm32h7",
    core=CORES["cortex-m7"],
    folders=("cortex_m", "stm32_common", "stm32h7"),
    flash_start=stm32.FLASH_START,
    sector_kib=(128,),
    min_mhz=96,
    mhz_step=2,
    default_pins=stm32.DEFAULT_PINS,
    pin_number=stm32.pin_number,
    drive_file="firmware.bin",
    write_bytes=32,
    ram_start=0x2400_0000,
    code_bytes=128 * KIB,
)

_UARTS = {
    "usart1": uart("PA9 PB6", "PA10 PB7"),
    "usart2": uart("PA2 PD5", "PA3 PD6"),
    "usart3": uart("PB10 PC10 PD8", "PB11 PC11 PD9"),
}

# Only later revisions reach 480 MHz.
CHIPS = [Chip("stm32h743xi", FAMILY, 400, 2048, 512, _UARTS, (100, 100))]
