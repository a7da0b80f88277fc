"""What the emulated STM32 families share: the GPIO ports, the USARTs and the flash controller."""

import abc
from dataclasses import dataclass
from typing import ClassVar

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.peripherals import Peripherals
from edgeq.device.emulator.registers import BoardFault, field
from edgeq.device.emulator.stalls import Cache, FlashTiming
from edgeq.hardware.chips import MHZ, Chip, Pins

HSI_HZ = 16 * MHZ
_MODER, _PUPDR, _AFRL, _AFRH = 0x00, 0x0C, 0x20, 0x24
_RXNE, _TC_TXE = 1 << 5, 3 << 6
_RE_TE, _RXNEIE, _PARITY = 3 << 2, 1 << 5, 1 << 10
_KEYS = [0x4567_0123, 0xCDEF_89AB]
_PG, _ERASE, _START, _LOCK = 1 << 0, 1 << 1, 1 << 16, 1 << 31
_WRPERR = 1 << 4
_GPIO_PORTS, _BLOCK_BYTES, _ALTERNATE = "ABCDEFG", 0x400, 2
DEBUG_REGION, _DBGMCU_CR = (0xE004_2000, 0x1000), 0xE004_2004


@dataclass(frozen=True)
class Usart:
    base: int
    interrupt: int
    clock_enable: tuple[int, int]
    """The register and the bit that give the USART its clock."""
    bus: int
    """The USART's bus: 0 for APB1, or 1 for APB2."""
    function: int
    """The alternate function that joins a pin to the USART."""
    divisor_scale: int = 1
    """An LPUART's divisor counts in 256ths."""


@dataclass(frozen=True)
class RegisterMap:
    """A family's addresses. Those of a USART's registers are offsets from its base."""

    gpioa: int
    gpio_enable: int
    usarts: dict[str, Usart]
    status: int
    rdr: int
    tdr: int
    brr: int
    cr1: int
    ue_bit: int
    cfgr: int
    prescaler_shifts: tuple[int, int]
    flash_acr: int
    flash_keyr: int
    flash_sr: int
    flash_cr: int


class Stm32(Peripherals):
    LAYOUT: ClassVar[RegisterMap]
    FLASH_LINE_AND_DATA_CACHE: ClassVar[tuple[int, int]]
    """The bytes of one read of flash, and of the cache for data."""

    def __init__(self, chip: Chip, flash: FlashMemory, cable: Pins) -> None:
        layout = self.LAYOUT
        self._usarts = {layout.usarts[name].base: layout.usarts[name] for name in chip.uarts}
        self._gates = {base: usart.clock_enable for base, usart in self._usarts.items()}
        for bit, port in enumerate(_GPIO_PORTS):
            self._gates[self.gpio_base(port)] = layout.gpio_enable, bit
        self._keys_given = 0
        self._on_cable: Usart | None = None
        super().__init__(chip, flash, cable)

    def gpio_base(self, port: str) -> int:
        return self.LAYOUT.gpioa + _BLOCK_BYTES * _GPIO_PORTS.index(port)

    def reset_values(self) -> dict[int, int]:
        layout = self.LAYOUT
        zeroed = [layout.gpio_enable, layout.cfgr, layout.flash_acr, layout.flash_sr, _DBGMCU_CR]
        for port in _GPIO_PORTS:
            zeroed += [self.gpio_base(port) + offset for offset in (_MODER, _PUPDR, _AFRL, _AFRH)]
        for usart in self._usarts.values():
            offsets = layout.status, layout.brr, layout.cr1, layout.cr1 + 4, layout.cr1 + 8
            zeroed += [usart.clock_enable[0], *(usart.base + offset for offset in offsets)]
        return dict.fromkeys(zeroed, 0) | {layout.flash_cr: _LOCK}

    @abc.abstractmethod
    def wait_states_needed(self, core_hz: float) -> int: ...

    @abc.abstractmethod
    def sector_in(self, flash_cr: int) -> int: ...

    @abc.abstractmethod
    def program(self, offset: int, data: bytes) -> None: ...

    def settle(self, address: int, value: int) -> int:
        """The value of a clock register once its ready flags have followed, which is at once."""
        return value & ~0xC | (value & 3) << 2 if address == self.LAYOUT.cfgr else value

    def read(self, address: int) -> int:
        base, offset = address & -_BLOCK_BYTES, address % _BLOCK_BYTES
        if usart := self._usarts.get(base):
            has_byte = usart is self._on_cable and self.received
            if offset == self.LAYOUT.status:
                return _TC_TXE | (_RXNE if has_byte else 0)
            if offset == self.LAYOUT.rdr:
                return self.next_byte() if has_byte else 0
        return super().read(address)

    def write(self, address: int, value: int) -> None:
        layout, base = self.LAYOUT, address & -_BLOCK_BYTES
        if (gate := self._gates.get(base)) and not field(self.values[gate[0]], gate[1], 1):
            return
        if base in self._usarts and address == base + layout.tdr:
            if self._usarts[base] is self._on_cable:
                self.send(value)
        elif address in (layout.flash_keyr, layout.flash_sr, layout.flash_cr):
            self._control_flash(address, value)
        else:
            super().write(address, self.settle(address, value))
            self._check_clocks()

    def flash_timing(self) -> FlashTiming | None:
        """Both families cache 1 KiB of code. A cache that is switched off keeps one line."""
        acr, (line_bytes, data_bytes) = (
            self.values[self.LAYOUT.flash_acr],
            self.FLASH_LINE_AND_DATA_CACHE,
        )
        code, data = (
            Cache(1, size // line_bytes if field(acr, bit, 1) else 1)
            for size, bit in ((1024, 9), (data_bytes, 10))
        )
        return FlashTiming(line_bytes, field(acr, 0, 4), code, data, bool(field(acr, 8, 1)))

    def _bus_hz(self, bus: int) -> float:
        return self.core_hz() / apb_divider(
            self.values[self.LAYOUT.cfgr], self.LAYOUT.prescaler_shifts[bus]
        )

    def _check_clocks(self) -> None:
        core_hz, wait_states = self.core_hz(), field(self.values[self.LAYOUT.flash_acr], 0, 4)
        rates = {"the core": core_hz, "APB1": self._bus_hz(0), "APB2": self._bus_hz(1)}
        for (name, hz), mhz in zip(
            rates.items(), (self.chip.max_mhz, *self.chip.bus_mhz), strict=True
        ):
            if hz > mhz * MHZ:
                raise BoardFault(f"{name} is overclocked, at {hz / MHZ:g} MHz")
        if wait_states < self.wait_states_needed(core_hz):
            raise BoardFault(
                f"{wait_states} flash wait states are too few for {core_hz / MHZ:g} MHz"
            )

    def alternate_function(self, pin: str) -> int | None:
        """The alternate function of a pin such as PB6, or None if it is in another mode."""
        base, number = self.gpio_base(pin[1]), int(pin[2:])
        if field(self.values[base + _MODER], 2 * number, 2) != _ALTERNATE:
            return None
        return field(self.values[base + _AFRH] << 32 | self.values[base + _AFRL], 4 * number, 4)

    def _routed_usart(self) -> Usart | None:
        """The USART that the pins' set-up joins to both wires of the cable."""
        functions = {self.alternate_function(pin) for pin in (self.cable.tx, self.cable.rx)}
        for name, uart in self.chip.uarts.items():
            if uart.reaches(self.cable) and functions == {self.LAYOUT.usarts[name].function}:
                return self.LAYOUT.usarts[name]
        return None

    def cable_baud(self) -> float:
        usart = self._on_cable = self._routed_usart()
        if usart is None:
            return 0
        layout = self.LAYOUT
        enabled, divisor = _RE_TE | 1 << layout.ue_bit, self.values[usart.base + layout.brr]
        if self.values[usart.base + layout.cr1] & (enabled | _PARITY) != enabled or not divisor:
            return 0
        return self._bus_hz(usart.bus) * usart.divisor_scale / divisor

    def receive_interrupt(self) -> int | None:
        usart = self._on_cable
        if usart and self.values[usart.base + self.LAYOUT.cr1] & _RXNEIE:
            return usart.interrupt
        return None

    def takes_last_key(self, key: int, is_locked: bool) -> bool:
        """Whether `key` completes the sequence that unlocks a flash controller."""
        if not is_locked or key != _KEYS[self._keys_given]:
            raise BoardFault("it gave the flash controller a wrong key")
        self._keys_given = (self._keys_given + 1) % len(_KEYS)
        return self._keys_given == 0

    def _control_flash(self, address: int, value: int) -> None:
        layout, values = self.LAYOUT, self.values
        if address == layout.flash_sr:
            values[address] &= ~value
        elif address == layout.flash_keyr:
            if self.takes_last_key(value, bool(values[layout.flash_cr] & _LOCK)):
                values[layout.flash_cr] = 0
        elif not values[address] & _LOCK:
            values[address] = value & ~_START
            if value & (_START | _ERASE | _PG) == _START | _ERASE:
                sector = self.sector_in(value)
                self.flash.erase(sector)
                if sector in self.flash.protected_sectors:
                    values[layout.flash_sr] |= _WRPERR

    def write_flash(self, address: int, size: int, value: int) -> None:
        if self.values[self.LAYOUT.flash_cr] & (_LOCK | _ERASE | _PG) != _PG or size != 4:
            raise BoardFault(f"it wrote to flash at {address:#010x} outside programming mode")
        offset = address - self.flash.start
        if self.flash.is_protected(offset):
            self.values[self.LAYOUT.flash_sr] |= _WRPERR
        self.program(offset, (value % 2**32).to_bytes(4, "little"))


def apb_divider(register: int, shift: int) -> int:
    return 1 << max(field(register, shift, 3) - 3, 0)


def check_pll(
    vco_input: float, vco: float, inputs: tuple[float, float], outputs: tuple[int, int]
) -> None:
    """Raises BoardFault unless the PLL's two rates are within their limits, given in MHz."""
    if not (inputs[0] <= vco_input / MHZ <= inputs[1] and outputs[0] <= vco / MHZ <= outputs[1]):
        raise BoardFault(
            f"the PLL is out of range, at {vco_input / MHZ:g} MHz in and {vco / MHZ:g} MHz out"
        )
