"""The STM32L4. Pins are those of ST's STM32_open_pin_data, and ROM facts those of its AN2606."""

from dataclasses import replace

from edgeq.hardware.chips import KIB, Chip, Family, Pins, SerialRom, uart
from edgeq.hardware.cores import CORTEX_M4
from edgeq.hardware.families import stm32

FAMILY = Family(
    name="stm32l4",
    core=CORTEX_M4,
    folders=("cortex_m", "stm32_common", "stm32_flash", "stm32l4"),
    flash_start=stm32.FLASH_START,
    sector_kib=(2,),
    min_mhz=16,
    default_pins=stm32.DEFAULT_PINS,
    pin_number=stm32.pin_number,
    drive_file="firmware.bin",
    write_bytes=8,
    size_register=0x1FFF_75E0,
)
_PLUS = replace(
    FAMILY, name="stm32l4plus", sector_kib=(4,), min_mhz=32, mhz_step=2, code_bytes=96 * KIB
)

_L476_UARTS = {
    "usart1": uart("PA9 PB6 PG9", "PA10 PB7 PG10"),
    "usart2": uart("PA2 PD5", "PA3 PD6"),
    "usart3": uart("PB10 PC4 PC10 PD8", "PB11 PC5 PC11 PD9"),
    "uart4": uart("PA0 PC10", "PA1 PC11"),
    "uart5": uart("PC12", "PD2"),
    "lpuart1": uart("PB11 PC1 PG7", "PB10 PC0 PG8"),
}
_L476_ROM = Pins("PA9", "PA10"), Pins("PA2", "PA3"), Pins("PC10", "PC11")

CHIPS = [
    Chip("stm32l476xg", FAMILY, 80, 1024, 96, _L476_UARTS, (80, 80), SerialRom(0x415, _L476_ROM)),
    Chip("stm32l4r5xi", _PLUS, 120, 2048, 640, _L476_UARTS, (120, 120)),
]
