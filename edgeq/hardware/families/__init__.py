"""The microcontrollers that edgeq has a port for, with one module for each family."""

from edgeq.hardware.chips import Chip
from edgeq.hardware.families import nrf52, rp2040, stm32f4, stm32l4

CHIPS: dict[str, Chip] = {
    chip.name: chip for module in (stm32f4, stm32l4, nrf52, rp2040) for chip in module.CHIPS
}
