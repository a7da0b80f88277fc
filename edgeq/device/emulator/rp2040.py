"""The RP2040's addresses, its boot, and its interface to a Winbond flash chip."""

from collections import deque

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.registers import BoardFault
from edgeq.device.emulator.rp2 import USB_REGIONS, Rp2, Rp2Map
from edgeq.device.emulator.stalls import Cache, FlashTiming
from edgeq.firmware.flash_files import boot2_crc
from edgeq.hardware.chips import MHZ, Chip, Pins

_SSI = 0x1800_0000
_CTRLR0, _CTRLR1, _SSIENR, _BAUDR, _SR, _DR, _SAMPLE_DELAY, _SPI_CTRLR0 = (
    _SSI + offset for offset in (0x00, 0x04, 0x08, 0x14, 0x28, 0x60, 0xF0, 0xF4)
)
_QSPI_PADS = range(0x4002_0004, 0x4002_0018, 4)
_BOOT2_ADDRESS = 0x2004_1F00
_BYTES, _ENTERING_QUAD = 0x7_0000, (0x5F_0300, 0x2221)
_PLAIN, _QUAD = (0x1F_0300, 0x0300_0218), (0x5F_0300, 0xA000_2022)
_READS = {_PLAIN: (8 + 24 + 64, 50), _QUAD: (8 + 4 + 16, 104)}
"""By CTRLR0 and SPI_CTRLR0: the flash's clocks for one line of the cache, and their highest MHz."""


class Rp2040(Rp2):
    REGIONS = ((0x4000_0000, 0x4_0000), (_SSI, 0x1000), *USB_REGIONS)
    LAYOUT = Rp2Map(
        clocks=0x4000_8000,
        resets=0x4000_C000,
        io=0x4001_4000,
        pads=0x4001_C000,
        xosc=0x4002_4000,
        pll_sys=0x4002_8000,
        pll_usb=0x4002_C000,
        uarts=(0x4003_4000, 0x4003_8000),
        usb_clock=0x54,
        reset_bits=(5, 8, 12, 13, 22, 23, 24),
        uart_interrupt=20,
        undivided=1 << 8,
        sys_ctrl=0,
        pad=0x56,
    )
    FLASH_ANSWERS = ((0x9F, 0xEF), (0x35, 0x02))
    """The flash chip's answer to a command: its maker, and that its quad mode is enabled."""

    def __init__(self, chip: Chip, flash: FlashMemory, cable: Pins) -> None:
        super().__init__(chip, flash, cable)
        self._command: int | None = None
        self._answers: deque[int] = deque()
        self._expects_quad = False

    def reset_values(self) -> dict[int, int]:
        zeroed = dict.fromkeys([_CTRLR0, _CTRLR1, _SPI_CTRLR0, _SAMPLE_DELAY], 0)
        left_by_rom = {_SSIENR: 1, _BAUDR: 6, _SR: 0x4, **dict.fromkeys(_QSPI_PADS, 0x52)}
        return super().reset_values() | zeroed | left_by_rom

    def boot_stage(self) -> tuple[int, bytes]:
        code = bytes(self.flash.data[:256])
        if boot2_crc(code[:252]) != int.from_bytes(code[252:], "little"):
            raise BoardFault("the ROM found no second boot stage with a valid CRC")
        return _BOOT2_ADDRESS, code

    @property
    def _mode(self) -> tuple[int, int]:
        return self.values[_CTRLR0], self.values[_SPI_CTRLR0]

    @property
    def _is_mapped(self) -> bool:
        wanted = _QUAD if self._expects_quad else _PLAIN
        return (self._mode, self.values[_SSIENR], self.values[_CTRLR1]) == (wanted, 1, 0)

    def check_started(self) -> None:
        super().check_started()
        if not self._is_mapped:
            raise BoardFault("it did not map the flash with a read that the flash chip expects")
        divider = self.values[_BAUDR]
        if divider % 2 or self.core_hz() > _READS[self._mode][1] * MHZ * divider:
            raise BoardFault(f"the flash cannot be read at the core's clock / {divider}")

    def flash_timing(self) -> FlashTiming:
        """Code and data share 16 KiB, in two ways of 8-byte lines."""
        cache = Cache(sets=1024, ways=2)
        return FlashTiming(8, _READS[self._mode][0] * self.values[_BAUDR], cache, cache, False)

    def read(self, address: int) -> int:
        if address == _DR:
            return self._answers.popleft() if self._answers else 0
        return super().read(address)

    def write(self, address: int, value: int) -> None:
        if address == _DR:
            self._send_to_flash(value)
        elif address == _SSIENR:
            if not self.rom.is_flash_mapped and self._is_mapped:
                self._expects_quad = False  # the ROM has reset the flash chip, and left the rest
            super().write(address, value)
            self.rom.is_flash_mapped |= self._is_mapped
        elif address & ~0xFFF != _SSI or not self.values[_SSIENR]:
            super().write(address, value)

    def _send_to_flash(self, frame: int) -> None:
        """Each transfer is a command and one more frame."""
        command, self._command = self._command, frame if self._command is None else None
        if self._expects_quad or not self.values[_SSIENR]:
            raise BoardFault("it sent a command that the flash chip cannot take now")
        if command is None:
            return
        if self.values[_CTRLR0] == _BYTES:
            self._answers += [0xFF, dict(self.FLASH_ANSWERS).get(command, 0xFF)]
        else:
            self._expects_quad = (self._mode, command, frame) == (_ENTERING_QUAD, 0xEB, 0xA0)
