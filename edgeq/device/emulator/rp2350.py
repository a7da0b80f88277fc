"""The RP2350's addresses, and what its boot ROM asks of an image and leaves behind."""

import struct

from edgeq.device.emulator.registers import BoardFault
from edgeq.device.emulator.rp2 import USB_REGIONS, Rp2, Rp2Map
from edgeq.device.emulator.rp2_rom import entry_of

_BOOT_RAM = 0x400E_0000
_MAPPING_CODE = 0x4700_4800, entry_of("map")
"""`ldr r0, [pc]` and `bx r0`, and then the address that they go to."""
_EXECUTABLE, _SECURE, _FOR_RP2350 = 1, 2 << 4, 1 << 12
_IMAGE_DEFINITION = struct.pack(
    "<IBBHBHBII",
    0xFFFF_DED3,
    0x42,
    1,
    _EXECUTABLE | _SECURE | _FOR_RP2350,
    0xFF,
    1,
    0,
    0,
    0xAB12_3579,
)
"""The least block that the ROM starts, after pico-sdk's picobin.h."""


class Rp2350(Rp2):
    REGIONS = ((0x4000_0000, 0x8_0000), (_BOOT_RAM, 0x1000), *USB_REGIONS)
    LAYOUT = Rp2Map(
        clocks=0x4001_0000,
        resets=0x4002_0000,
        io=0x4002_8000,
        pads=0x4003_8000,
        xosc=0x4004_8000,
        pll_sys=0x4005_0000,
        pll_usb=0x4005_8000,
        uarts=(0x4007_0000, 0x4007_8000),
        usb_clock=0x60,
        reset_bits=(6, 9, 14, 15, 26, 27, 28),
        uart_interrupt=33,
        undivided=1 << 16,
        sys_ctrl=0x41,
        pad=0x116,
    )

    def reset_values(self) -> dict[int, int]:
        code = {_BOOT_RAM + 4 * i: word for i, word in enumerate([*_MAPPING_CODE, *[0] * 62])}
        return super().reset_values() | code

    def boot_stage(self) -> None:
        if self.flash.data.find(_IMAGE_DEFINITION, 0, 4096) % 4:
            raise BoardFault("the ROM found no image definition in the first 4 KiB of flash")
