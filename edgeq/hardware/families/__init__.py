"""The microcontrollers that edgeq has a port for, with one module for each family."""

from edgeq.hardware.chips import Chip
from edgeq.hardware.families import nrf52, rp2, stm32f4, stm32h7, stm32l4

_MODULES = stm32f4, stm32l4, stm32h7, nrf52, rp2
CHIPS: dict[str, Chip] = {chip.name: chip for module in _MODULES for chip in module.CHIPS}
