"""What the STM32 families share."""

from edgeq.hardware.chips import Pins

FLASH_START = 0x0800_0000
DEFAULT_PINS = {"usart1": Pins("PA9", "PA10"), "usart2": Pins("PA2", "PA3")}


def pin_number(name: str) -> int:
    """Each GPIO port has 16 pins, so PB6 is pin 22."""
    return 16 * (ord(name[1]) - ord("A")) + int(name[2:])
