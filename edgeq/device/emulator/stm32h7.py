"""The STM32H743's regulator, clock tree and flash controllers, after ST's stm32h743xx.h."""

from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.registers import BoardFault, field
from edgeq.device.emulator.stm32 import RegisterMap, Stm32, Usart, apb_divider, check_pll
from edgeq.hardware.chips import MHZ, Chip, Pins

_RCC, _PWR, _FLASH, _GPIOA, _DEBUG = 0x5802_4400, 0x5802_4800, 0x5200_2000, 0x5802_0000, 0x5C00_1000
_CR, _CFGR, _D1CFGR, _D2CFGR, _D3CFGR = (_RCC + x for x in (0x00, 0x10, 0x18, 0x1C, 0x20))
_PLLCKSELR, _PLLCFGR, _PLL1DIVR, _D2CCIP2R = (_RCC + x for x in (0x28, 0x2C, 0x30, 0x54))
_APB1LENR, _APB2ENR = _RCC + 0xE8, _RCC + 0xF0
_CSR1, _CR3, _D3CR, _READY = _PWR + 0x04, _PWR + 0x0C, _PWR + 0x18, 1 << 13
_HSI_HZ = 64 * MHZ
_SCALE_MHZ = 0, 200, 300, 400
"""The core's highest clock at each setting of VOS."""
_BANKS, _BANK_BYTES, _BANK_SECTORS, _WORD_BYTES = (_FLASH, _FLASH + 0x100), 2**20, 8, 32
_KEYR, _FLASH_CR, _SR, _CCR = 0x04, 0x0C, 0x10, 0x14
_LOCK, _PG, _SER, _START, _WRPERR = 1 << 0, 1 << 1, 1 << 2, 1 << 7, 1 << 17


class Stm32h7(Stm32):
    REGIONS = ((0x4000_0000, 0x2_0000), (_FLASH, 0x1000), (_GPIOA, 0x5000), (_DEBUG, 0x1000))
    LAYOUT = RegisterMap(
        gpioa=_GPIOA,
        gpio_enable=_RCC + 0xE0,
        usarts={
            "usart1": Usart(0x4001_1000, 37, (_APB2ENR, 4), 1, 7),
            "usart2": Usart(0x4000_4400, 38, (_APB1LENR, 17), 0, 7),
            "usart3": Usart(0x4000_4800, 39, (_APB1LENR, 18), 0, 7),
        },
        status=0x1C,
        rdr=0x24,
        tdr=0x28,
        brr=0x0C,
        cr1=0x00,
        ue_bit=0,
        cfgr=_CFGR,
        prescaler_shifts=(4, 8),
        flash_acr=_FLASH,
        flash_keyr=_FLASH + _KEYR,
        flash_sr=_FLASH + _SR,
        flash_cr=_FLASH + _FLASH_CR,
    )

    def __init__(self, chip: Chip, flash: FlashMemory, cable: Pins) -> None:
        super().__init__(chip, flash, cable)
        self._word = bytearray()
        self._word_start = 0

    def reset_values(self) -> dict[int, int]:
        zeroed = dict.fromkeys([_D1CFGR, _D2CFGR, _D3CFGR, _D2CCIP2R, _DEBUG + 4], 0)
        clocks = {_CR: 0x25, _PLLCKSELR: 0x0202_0200, _PLLCFGR: 0x01FF_0000, _PLL1DIVR: 0x0101_0280}
        power = {_CSR1: 1 << 14, _CR3: 0x6, _D3CR: 1 << 14, _FLASH: 0x37}
        banks = {bank + at: x for bank in _BANKS for at, x in ((_FLASH_CR, 0x31), (_SR, 0))}
        modes = {self.gpio_base(port): 0xFFFF_FFFF for port in "CDEFG"}
        modes |= {self.gpio_base("A"): 0xABFF_FFFF, self.gpio_base("B"): 0xFFFF_FEBF}
        return super().reset_values() | zeroed | clocks | power | banks | modes

    def settle(self, address: int, value: int) -> int:
        if address == _CR:
            return value & ~(1 << 2 | 1 << 25) | (value & 1) << 2 | (value & 1 << 24) << 1
        if address == _CFGR:
            return value & ~0x38 | (value & 7) << 3
        if address == _CR3 and value & 7 == 2:
            self.values[_CSR1] |= _READY
        if address == _D3CR:
            return value | _READY if self.values[_CSR1] & _READY else self.values[address]
        return value

    def core_hz(self) -> float:
        values = self.values
        source, hsi_hz = field(values[_CFGR], 0, 3), _HSI_HZ / (1 << field(values[_CR], 3, 2))
        if source == 0:
            return hsi_hz
        is_on = field(values[_CR], 24, 1) and field(values[_PLLCFGR], 16, 1)
        if source != 3 or field(values[_PLLCKSELR], 0, 2) or not is_on:
            raise BoardFault("it switched to a clock that is not running")
        vco_input = hsi_hz / max(field(values[_PLLCKSELR], 4, 6), 1)
        vco, lowest = (
            vco_input * (field(values[_PLL1DIVR], 0, 9) + 1),
            1 << field(values[_PLLCFGR], 2, 2),
        )
        check_pll(vco_input, vco, (max(lowest, 2), 2 * lowest), (192, 836))
        hz = vco / (field(values[_PLL1DIVR], 9, 7) + 1)
        if _SCALE_MHZ[field(values[_D3CR], 14, 2)] * MHZ < hz <= self.chip.max_mhz * MHZ:
            raise BoardFault(f"the regulator is set too low for {hz / MHZ:g} MHz")
        return hz

    def _ahb_hz(self) -> float:
        hz: float = self.core_hz() / (1 << max(field(self.values[_D1CFGR], 0, 4) - 7, 0))
        if hz > 200 * MHZ:
            raise BoardFault(f"AHB is overclocked, at {hz / MHZ:g} MHz")
        return hz

    def _bus_hz(self, bus: int) -> float:
        return self._ahb_hz() / apb_divider(self.values[_D2CFGR], self.LAYOUT.prescaler_shifts[bus])

    def wait_states_needed(self, core_hz: float) -> int:
        """These are the limits at the lowest voltage, which are safe at any."""
        return sum(self._ahb_hz() > mhz * MHZ for mhz in (45, 90, 135, 180))

    def flash_timing(self) -> None:
        """The Cortex-M7 has no cycle model to add stalls to."""

    def write(self, address: int, value: int) -> None:
        bank, register = address & ~0xFF, address & 0xFF
        if bank not in _BANKS or register not in (_KEYR, _FLASH_CR, _CCR):
            super().write(address, value)
        elif register == _CCR:
            self.values[bank + _SR] &= ~value
        elif register == _KEYR:
            if self.takes_last_key(value, bool(self.values[bank + _FLASH_CR] & _LOCK)):
                self.values[bank + _FLASH_CR] &= ~_LOCK
        elif not self.values[address] & _LOCK:
            self.values[address] = value & ~_START
            if value & (_START | _SER | _PG) == _START | _SER:
                sector = _BANK_SECTORS * _BANKS.index(bank) + self.sector_in(value)
                self.flash.erase(sector)
                self.values[bank + _SR] |= _WRPERR * (sector in self.flash.protected_sectors)

    def sector_in(self, flash_cr: int) -> int:
        return field(flash_cr, 8, 3)

    def write_flash(self, address: int, size: int, value: int) -> None:
        offset = address - self.flash.start
        bank = _BANKS[offset // _BANK_BYTES]
        if self.values[bank + _FLASH_CR] & (_LOCK | _SER | _PG) != _PG or size != 4:
            raise BoardFault(f"it wrote to flash at {address:#010x} outside programming mode")
        self.values[bank + _SR] |= _WRPERR * self.flash.is_protected(offset)
        self.program(offset, (value % 2**32).to_bytes(4, "little"))

    def program(self, offset: int, data: bytes) -> None:
        """Flash takes 32 bytes at a time, once they are all there."""
        if not self._word:
            self._word_start = offset - offset % _WORD_BYTES
        if offset != self._word_start + len(self._word):
            raise BoardFault("it programmed flash in something other than aligned 32-byte words")
        self._word += data
        if len(self._word) == _WORD_BYTES:
            word, self._word = bytes(self._word), bytearray()
            self.flash.program(self._word_start, word)
