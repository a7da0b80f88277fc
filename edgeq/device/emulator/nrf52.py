"""The nRF52833's crystal, GPIO and UART0, after Nordic's nrf52833.h."""

from edgeq.device.emulator.peripherals import Peripherals
from edgeq.device.emulator.registers import field
from edgeq.hardware.chips import MHZ

_START_CRYSTAL, _CRYSTAL_STARTED, _ICACHECNF = 0x4000_0000, 0x4000_0100, 0x4001_E540
_UART = 0x4000_2000
_START_RX, _START_TX, _RX_READY, _TX_READY = _UART, _UART + 0x008, _UART + 0x108, _UART + 0x11C
_INTENSET, _ENABLE, _PSEL_TXD, _PSEL_RXD = (
    _UART + 0x304,
    _UART + 0x500,
    _UART + 0x50C,
    _UART + 0x514,
)
_RXD, _TXD, _BAUDRATE, _CONFIG = _UART + 0x518, _UART + 0x51C, _UART + 0x524, _UART + 0x56C
_GPIO_PORTS, _OUTSET, _PIN_CNF = {0x5000_0000: 32, 0x5000_0300: 10}, 0x508, 0x700
_REVISION, _UICR_APPROTECT, APPROTECT_DISABLE = 0x1000_0134, 0x1000_1208, 0x4000_0558
UNPROTECTED = 0x5A
"""The value of APPROTECT that leaves the debug port open."""


def _selection(pin: str) -> int:
    """The value of a PSEL register that connects a pin such as P1.08."""
    port, number = pin.removeprefix("P").split(".")
    return int(port) << 5 | int(number)


class Nrf52(Peripherals):
    """A chip of a revision that has the hardened debug port."""

    REGIONS = ((0x1000_0000, 0x2000), (0x4000_0000, 0x2_0000), (0x5000_0000, 0x1000))

    def reset_values(self) -> dict[int, int]:
        zeroed = [_START_CRYSTAL, _CRYSTAL_STARTED, _ICACHECNF, _START_RX, _START_TX, _RX_READY]
        zeroed += [_TX_READY, _INTENSET, _ENABLE, _BAUDRATE, _CONFIG, APPROTECT_DISABLE]
        values = dict.fromkeys(zeroed, 0) | {_REVISION: 2, _UICR_APPROTECT: UNPROTECTED}
        for base, pins in _GPIO_PORTS.items():
            values[base + _OUTSET] = 0
            values |= {base + _PIN_CNF + 4 * pin: 2 for pin in range(pins)}
        return values | {_PSEL_TXD: 0xFFFF_FFFF, _PSEL_RXD: 0xFFFF_FFFF}

    def core_hz(self) -> float:
        return 64 * MHZ

    def _pin_config(self, selection: int) -> int:
        return self.values[list(_GPIO_PORTS)[selection >> 5] + _PIN_CNF + 4 * (selection & 31)]

    def read(self, address: int) -> int:
        if address == _RX_READY:
            return int(bool(self.received))
        return self.next_byte() if address == _RXD else super().read(address)

    def write(self, address: int, value: int) -> None:
        if address == _TXD:
            self.send(value)
            self.values[_TX_READY] = 1
        elif address not in (_START_RX, _START_TX) or self.values[_ENABLE] == 4:
            super().write(address, value)
            self.values[_CRYSTAL_STARTED] |= address == _START_CRYSTAL

    def cable_baud(self) -> float:
        tx, rx = _selection(self.cable.tx), _selection(self.cable.rx)
        wanted = {_ENABLE: 4, _START_RX: 1, _START_TX: 1, _CONFIG: 0}
        wanted |= {_PSEL_TXD: tx, _PSEL_RXD: rx}
        is_set_up = (
            all(self.values[address] == value for address, value in wanted.items())
            and field(self._pin_config(tx), 0, 1) == 1
            and field(self._pin_config(rx), 0, 2) == 0
        )
        return self.values[_BAUDRATE] * 16e6 / 2**32 if is_set_up else 0

    def receive_interrupt(self) -> int | None:
        return 2 if field(self.values[_INTENSET], 2, 1) else None
