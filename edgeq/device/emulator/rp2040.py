"""The RP2040's boot, resets, clocks, pins and UARTs, after pico-sdk's hardware/regs headers."""

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.peripherals import Peripherals
from edgeq.device.emulator.registers import BoardFault, field
from edgeq.firmware.flash_files import boot2_crc
from edgeq.hardware.chips import MHZ, Chip, Pins

_SSI = 0x1800_0000
_CTRLR0, _CTRLR1, _SSIENR, _BAUDR, _SPI_CTRLR0 = (_SSI + x for x in (0x00, 0x04, 0x08, 0x14, 0xF4))
_REF_CTRL, _REF_SELECTED = 0x4000_8030, 0x4000_8038
_SYS_CTRL, _SYS_SELECTED, _PERI_CTRL = 0x4000_803C, 0x4000_8044, 0x4000_8048
_RESET, _RESET_DONE = 0x4000_C000, 0x4000_C008
_IO, _PADS, _XOSC, _PLL = 0x4001_4000, 0x4001_C000, 0x4002_4000, 0x4002_8000
_UART0, _UART1 = _UARTS = 0x4003_4000, 0x4003_8000
_XOSC_STATUS, _XOSC_STARTUP = _XOSC + 0x4, _XOSC + 0xC
_PLL_PWR, _PLL_FBDIV, _PLL_PRIM = _PLL + 0x4, _PLL + 0x8, _PLL + 0xC
_DR, _FR, _IBRD, _FBRD, _LCR_H, _CR, _IMSC = 0x00, 0x18, 0x24, 0x28, 0x2C, 0x30, 0x38
_GPIOS, _FUNCTION_UART = 30, 2
_RESET_BITS = {_IO: 5, _PADS: 8, _PLL: 12, _UART0: 22, _UART1: 23}
_CRYSTAL_HZ, _RING_HZ = 12 * MHZ, 6.5 * MHZ
_BOOT2_ADDRESS = 0x2004_1F00


def _control(pin: int) -> int:
    return _IO + 4 + 8 * pin


def _pad(pin: int) -> int:
    return _PADS + 4 + 4 * pin


class Rp2040(Peripherals):
    REGIONS = ((0x4000_0000, 0x4_0000), (_SSI, 0x1000))

    def __init__(self, chip: Chip, flash: FlashMemory, cable: Pins) -> None:
        super().__init__(chip, flash, cable)
        self._latched_divisors = dict.fromkeys(_UARTS, 0)
        self._on_cable: int | None = None

    def reset_values(self) -> dict[int, int]:
        zeroed = [_CTRLR0, _CTRLR1, _SPI_CTRLR0, _REF_CTRL, _SYS_CTRL, _PERI_CTRL, _XOSC]
        zeroed += [_XOSC_STARTUP, _PLL_FBDIV]
        zeroed += [uart + offset for uart in _UARTS for offset in (_IBRD, _FBRD, _LCR_H, _IMSC)]
        return dict.fromkeys(zeroed, 0) | {
            **{_SSIENR: 1, _BAUDR: 6, _RESET: 0x01DF_FDBF},  # the ROM leaves these so
            **{_PLL: 1, _PLL_PWR: 0x2D, _PLL_PRIM: 0x7_7000},
            **{uart + _CR: 0x300 for uart in _UARTS},
            **{_control(pin): 0x1F for pin in range(_GPIOS)},
            **{_pad(pin): 0x56 for pin in range(_GPIOS)},
        }

    def boot_stage(self) -> tuple[int, bytes]:
        code = bytes(self.flash.data[:256])
        if boot2_crc(code[:252]) != int.from_bytes(code[252:], "little"):
            raise BoardFault("the ROM found no second boot stage with a valid CRC")
        return _BOOT2_ADDRESS, code

    def check_started(self) -> None:
        wanted = {_SSIENR: 1, _CTRLR0: 0x001F_0300, _SPI_CTRLR0: 0x0300_0218, _CTRLR1: 0}
        if any(self.values[address] != value for address, value in wanted.items()):
            raise BoardFault("the second boot stage did not map the flash with read command 03h")
        divider = self.values[_BAUDR]
        if divider % 2 or self.core_hz() > 50 * MHZ * divider:
            raise BoardFault(f"the flash cannot be read at the core's clock / {divider}")

    def read(self, address: int) -> int:
        base, offset = address & ~0xFFF, address & 0xFFF
        has_byte = base == self._on_cable and self.received
        if base in _UARTS and offset == _FR:
            return 0x80 if has_byte else 0x90
        if base in _UARTS and offset == _DR:
            return self.next_byte() if has_byte else 0
        if address == _RESET_DONE:
            return ~self.values[_RESET] & 0x01FF_FFFF
        if address in (_REF_SELECTED, _SYS_SELECTED):
            return 1 << field(self.values[address - 8], 0, 2)
        if address == _XOSC_STATUS:
            return self._crystal_runs() << 31
        if address == _PLL:
            return self.values[_PLL] | (self._vco_hz() > 0) << 31
        return super().read(address)

    def _is_held(self, address: int) -> bool:
        bit = _RESET_BITS.get(address & ~0xFFF)
        return bit is not None and bool(field(self.values[_RESET], bit, 1))

    def write(self, address: int, value: int) -> None:
        is_busy_ssi = address & ~0xFFF == _SSI and address != _SSIENR and self.values[_SSIENR]
        if self._is_held(address) or is_busy_ssi:
            return
        if address in _UARTS:
            if address == self._on_cable:
                self.send(value)
            return
        super().write(address, value)
        if address == _RESET:
            self.values |= {at: x for at, x in self.reset_values().items() if self._is_held(at)}
        elif (uart := address - _LCR_H) in _UARTS:
            self._latched_divisors[uart] = (
                64 * self.values[uart + _IBRD] + self.values[uart + _FBRD]
            )
        if self.core_hz() > self.chip.max_mhz * MHZ:
            raise BoardFault(f"the core is overclocked, at {self.core_hz() / MHZ:g} MHz")

    def _crystal_runs(self) -> bool:
        return self.values[_XOSC] == 0xFAB_AA0

    def _vco_hz(self) -> float:
        if self.values[_PLL_PWR] & 0x21 or not self._crystal_runs():
            return 0
        vco = _CRYSTAL_HZ / max(field(self.values[_PLL], 0, 6), 1) * self.values[_PLL_FBDIV]
        if not 750 * MHZ <= vco <= 1600 * MHZ:
            raise BoardFault(f"the PLL is out of range, at {vco / MHZ:g} MHz")
        return vco

    def core_hz(self) -> float:
        values = self.values
        divider = field(values[_PLL_PRIM], 16, 3) * field(values[_PLL_PRIM], 12, 3)
        if values[_SYS_CTRL] == 1 and self._vco_hz() and divider and not values[_PLL_PWR] & 8:
            return self._vco_hz() / divider
        if values[_SYS_CTRL] == 0 and values[_REF_CTRL] == 0:
            return _RING_HZ
        if values[_SYS_CTRL] == 0 and values[_REF_CTRL] == 2 and self._crystal_runs():
            return _CRYSTAL_HZ
        raise BoardFault("it switched to a clock that is not running")

    def _routed_uart(self) -> int | None:
        """The address of the UART that the pins' set-up joins to both wires of the cable."""
        tx, rx = (int(pin.removeprefix("GP")) for pin in (self.cable.tx, self.cable.rx))
        # The pins come in fours, TX and RX first, which belong to UART 0, 1, 1, 0, 0, 1, 1 and 0.
        sender, receiver = (_UARTS[(pin // 4 + 1) // 2 % 2] for pin in (tx, rx))
        is_routed = (
            (tx % 4, rx % 4, sender) == (0, 1, receiver)
            and self.values[_control(tx)] == self.values[_control(rx)] == _FUNCTION_UART
            and field(self.values[_pad(rx)], 6, 1)
            and not field(self.values[_pad(tx)], 7, 1)
        )
        return sender if is_routed else None

    def cable_baud(self) -> float:
        uart = self._on_cable = self._routed_uart()
        if uart is None or not self._latched_divisors[uart]:
            return 0
        is_set_up = (
            self.values[_PERI_CTRL] == 1 << 11
            and self.values[uart + _CR] == 0x301
            and self.values[uart + _LCR_H] & ~0x10 == 0x60
        )
        return 4 * self.core_hz() / self._latched_divisors[uart] if is_set_up else 0

    def receive_interrupt(self) -> int | None:
        """With the UART's FIFO on, a few bytes raise only the time-out interrupt."""
        if (uart := self._on_cable) is None:
            return None
        bit = 6 if field(self.values[uart + _LCR_H], 4, 1) else 4
        return 20 + _UARTS.index(uart) if field(self.values[uart + _IMSC], bit, 1) else None
