"""What the emulated RP2040 and RP2350 share, after pico-sdk's hardware/regs headers: resets,
clocks, pins, UARTs, and a USB controller with no host on it."""

from dataclasses import dataclass
from typing import ClassVar

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.peripherals import Peripherals
from edgeq.device.emulator.registers import BoardFault, field
from edgeq.device.emulator.rp2_rom import Rp2Rom
from edgeq.hardware.chips import MHZ, Chip, Pins

_REF_CTRL, _SYS_CTRL, _PERI_CTRL, _DIV, _SELECTED = 0x30, 0x3C, 0x48, 0x4, 0x8
_PLL_PWR, _PLL_FBDIV, _PLL_PRIM = 0x4, 0x8, 0xC
_DR, _FR, _IBRD, _FBRD, _LCR_H, _CR, _IMSC = 0x00, 0x18, 0x24, 0x28, 0x2C, 0x30, 0x38
_GPIOS, _FUNCTION_UART, _CLOCK_ON = 30, 2, 1 << 11
_CRYSTAL_HZ, _RING_HZ = 12 * MHZ, 6.5 * MHZ
_DPRAM, _USB = 0x5010_0000, 0x5011_0000
USB_REGIONS = (_DPRAM, 0x1000), (_USB, 0x1000)
_USB_ATTACHED = {0x40: 1, 0x4C: 0x2001_0000, 0x74: 0x9, 0x78: 0xC, 0x90: 0x1_1010}
"""MAIN_CTRL, SIE_CTRL, USB_MUXING, USB_PWR and INTE, once a host can see and wake the device."""
_USB_STATUS = 0x50, 0x58


@dataclass(frozen=True)
class Rp2Map:
    """A chip's addresses, and its values after a reset."""

    clocks: int
    resets: int
    io: int
    pads: int
    xosc: int
    pll_sys: int
    pll_usb: int
    uarts: tuple[int, int]
    usb_clock: int
    """The offset of CLK_USB_CTRL."""
    reset_bits: tuple[int, ...]
    """The bits that hold the pins, the pads, both PLLs, both UARTs and USB in reset."""
    uart_interrupt: int
    undivided: int
    sys_ctrl: int
    pad: int


class Rp2(Peripherals):
    LAYOUT: ClassVar[Rp2Map]
    rom: Rp2Rom

    def __init__(self, chip: Chip, flash: FlashMemory, cable: Pins) -> None:
        at = self.LAYOUT
        blocks = at.io, at.pads, at.pll_sys, at.pll_usb, *at.uarts, _USB
        self._reset_bits = dict(zip(blocks, at.reset_bits, strict=True))
        self._latched_divisors = dict.fromkeys(at.uarts, 0)
        self._on_cable: int | None = None
        super().__init__(chip, flash, cable)
        self.rom = Rp2Rom(flash, is_rp2350=chip.name == "rp2350")

    def _control(self, pin: int) -> int:
        return self.LAYOUT.io + 4 + 8 * pin

    def _pad(self, pin: int) -> int:
        return self.LAYOUT.pads + 4 + 4 * pin

    def reset_values(self) -> dict[int, int]:
        at = self.LAYOUT
        zeroed = [at.clocks + offset for offset in (_REF_CTRL, _PERI_CTRL, at.usb_clock)]
        zeroed += [at.xosc, at.xosc + 0xC, *(_USB + x for x in (*_USB_ATTACHED, *_USB_STATUS))]
        zeroed += [uart + offset for uart in at.uarts for offset in (_IBRD, _FBRD, _LCR_H, _IMSC)]
        pll = {0: 1, _PLL_PWR: 0x2D, _PLL_FBDIV: 0, _PLL_PRIM: 0x7_7000}
        return dict.fromkeys(zeroed, 0) | {
            at.resets: sum(1 << bit for bit in at.reset_bits),
            at.clocks + _SYS_CTRL: at.sys_ctrl,
            **{at.clocks + x + _DIV: at.undivided for x in (_REF_CTRL, _SYS_CTRL, at.usb_clock)},
            **{base + offset: x for base in (at.pll_sys, at.pll_usb) for offset, x in pll.items()},
            **{uart + _CR: 0x300 for uart in at.uarts},
            **{self._control(pin): 0x1F for pin in range(_GPIOS)},
            **{self._pad(pin): at.pad for pin in range(_GPIOS)},
        }

    def check_started(self) -> None:
        """Firmware of release 0.1 leaves USB in reset."""
        at = self.LAYOUT
        if self._is_held(_USB):
            return
        clock = self.values[at.clocks + at.usb_clock], self.values[at.clocks + at.usb_clock + _DIV]
        if (*clock, self._pll_hz(at.pll_usb)) != (_CLOCK_ON, at.undivided, 48 * MHZ):
            raise BoardFault("the USB controller's clock is not 48 MHz")
        if any(self.values[_USB + offset] != value for offset, value in _USB_ATTACHED.items()):
            raise BoardFault("the USB controller is not set up as a device")

    def read(self, address: int) -> int:
        at, base, offset = self.LAYOUT, address & ~0xFFF, address & 0xFFF
        has_byte = base == self._on_cable and self.received
        if base in at.uarts and offset == _FR:
            return 0x80 if has_byte else 0x90
        if base in at.uarts and offset == _DR:
            return self.next_byte() if has_byte else 0
        if address == at.resets + 0x8:
            return ~self.values[at.resets] & 0x1FFF_FFFF
        if base == at.clocks and offset - _SELECTED in (_REF_CTRL, _SYS_CTRL):
            return 1 << field(self.values[address - _SELECTED], 0, 2)
        if address == at.xosc + 0x4:
            return self._crystal_runs() << 31
        if address in (at.pll_sys, at.pll_usb):
            return self.values[address] | (self._vco_hz(address) > 0) << 31
        return super().read(address)

    def _is_held(self, address: int) -> bool:
        bit = self._reset_bits.get(address & ~0xFFF)
        return bit is not None and bool(field(self.values[self.LAYOUT.resets], bit, 1))

    def write(self, address: int, value: int) -> None:
        at = self.LAYOUT
        if self._is_held(address) or address & ~0xFFF == _DPRAM:
            return
        if address in at.uarts:
            if address == self._on_cable:
                self.send(value)
            return
        before = Peripherals.read(self, address)
        if address == at.clocks + _SYS_CTRL and before & 1 and (before ^ value) >> 5:
            raise BoardFault("it changed the auxiliary clock while the core ran from it")
        super().write(address, value)
        if address == at.resets:
            self.values |= {k: x for k, x in self.reset_values().items() if self._is_held(k)}
        elif (uart := address - _LCR_H) in at.uarts:
            self._latched_divisors[uart] = (
                64 * self.values[uart + _IBRD] + self.values[uart + _FBRD]
            )
        if self.core_hz() > self.chip.max_mhz * MHZ:
            raise BoardFault(f"the core is overclocked, at {self.core_hz() / MHZ:g} MHz")

    def _crystal_runs(self) -> bool:
        return self.values[self.LAYOUT.xosc] == 0xFAB_AA0

    def _vco_hz(self, pll: int) -> float:
        if self.values[pll + _PLL_PWR] & 0x21 or not self._crystal_runs():
            return 0
        vco = _CRYSTAL_HZ / max(field(self.values[pll], 0, 6), 1) * self.values[pll + _PLL_FBDIV]
        if not 750 * MHZ <= vco <= 1600 * MHZ:
            raise BoardFault(f"the PLL is out of range, at {vco / MHZ:g} MHz")
        return vco

    def _pll_hz(self, pll: int) -> float:
        prim, is_off = self.values[pll + _PLL_PRIM], self.values[pll + _PLL_PWR] & 8
        divider = field(prim, 16, 3) * field(prim, 12, 3)
        return self._vco_hz(pll) / divider if divider and not is_off else 0

    def core_hz(self) -> float:
        at = self.LAYOUT
        source, reference = (self.values[at.clocks + x] for x in (_SYS_CTRL, _REF_CTRL))
        if source == 1 and (hz := self._pll_hz(at.pll_sys)):
            return hz
        if source == 0x41 or (source % 2 == 0 and reference == 0):
            return _RING_HZ
        if source % 2 == 0 and reference == 2 and self._crystal_runs():
            return _CRYSTAL_HZ
        raise BoardFault("it switched to a clock that is not running")

    def _routed_uart(self) -> int | None:
        """The address of the UART that the pins' set-up joins to both wires of the cable."""
        tx, rx = (int(pin.removeprefix("GP")) for pin in (self.cable.tx, self.cable.rx))
        # The pins come in fours, TX and RX first, which belong to UART 0, 1, 1, 0, 0, 1, 1 and 0.
        sender, receiver = (self.LAYOUT.uarts[(pin // 4 + 1) // 2 % 2] for pin in (tx, rx))
        is_routed = (
            (tx % 4, rx % 4, sender) == (0, 1, receiver)
            and self.values[self._control(tx)] == self.values[self._control(rx)] == _FUNCTION_UART
            and self.values[self._pad(rx)] & 0x140 == 0x40  # its input is on, and not isolated
            and not self.values[self._pad(tx)] & 0x180  # its output is neither off nor isolated
        )
        return sender if is_routed else None

    def cable_baud(self) -> float:
        uart = self._on_cable = self._routed_uart()
        if uart is None or not self._latched_divisors[uart]:
            return 0
        is_set_up = (
            self.values[self.LAYOUT.clocks + _PERI_CTRL] == _CLOCK_ON
            and self.values[uart + _CR] == 0x301
            and self.values[uart + _LCR_H] & ~0x10 == 0x60
        )
        return 4 * self.core_hz() / self._latched_divisors[uart] if is_set_up else 0

    def receive_interrupt(self) -> int | None:
        """With the UART's FIFO on, a few bytes raise only the time-out interrupt."""
        if (uart := self._on_cable) is None:
            return None
        bit = 6 if field(self.values[uart + _LCR_H], 4, 1) else 4
        line = self.LAYOUT.uart_interrupt + self.LAYOUT.uarts.index(uart)
        return line if field(self.values[uart + _IMSC], bit, 1) else None
