"""The STM32F4. Pins are those of ST's STM32_open_pin_data, and ROM facts those of its AN2606."""

from edgeq.hardware.chips import Chip, Family, Pins, SerialRom, uart
from edgeq.hardware.cores import CORTEX_M4
from edgeq.hardware.families import stm32

FAMILY = Family(
    name="stm32f4",
    core=CORTEX_M4,
    folders=("cortex_m", "stm32_common", "stm32_flash", "stm32f4"),
    flash_start=stm32.FLASH_START,
    sector_kib=(16, 16, 16, 16, 64, 128),
    min_mhz=48,
    default_pins=stm32.DEFAULT_PINS,
    pin_number=stm32.pin_number,
    drive_file="firmware.bin",
    write_bytes=4,
    size_register=0x1FFF_7A22,
)

_F401_UARTS = {
    "usart1": uart("PA9 PB6", "PA10 PB7"),
    "usart2": uart("PA2 PD5", "PA3 PD6"),
    "usart6": uart("PA11 PC6", "PA12 PC7"),
}
_F411_UARTS = _F401_UARTS | {"usart1": uart("PA9 PA15 PB6", "PA10 PB3 PB7")}
_F446_UARTS = _F401_UARTS | {
    "usart3": uart("PB10 PC10 PD8", "PB11 PC5 PC11 PD9"),
    "uart4": uart("PA0 PC10", "PA1 PC11"),
    "uart5": uart("PC12 PE8", "PD2 PE7"),
    "usart6": uart("PC6 PG14", "PC7 PG9"),
}
_F401_ROM = Pins("PA9", "PA10"), Pins("PD5", "PD6")
_F446_ROM = Pins("PA9", "PA10"), Pins("PB10", "PB11"), Pins("PC10", "PC11")

CHIPS = [
    Chip("stm32f401xe", FAMILY, 84, 512, 96, _F401_UARTS, (42, 84), SerialRom(0x433, _F401_ROM)),
    Chip("stm32f411xe", FAMILY, 100, 512, 128, _F411_UARTS, (50, 100), SerialRom(0x431, _F401_ROM)),
    Chip("stm32f446xe", FAMILY, 180, 512, 128, _F446_UARTS, (45, 90), SerialRom(0x421, _F446_ROM)),
]
