"""The STM32L4's clock tree and register map, after ST's stm32l476xx.h and stm32l4r5xx.h."""

from edgeq.device.emulator.registers import BoardFault, field
from edgeq.device.emulator.stm32 import DEBUG_REGION, HSI_HZ, RegisterMap, Stm32, Usart, check_pll
from edgeq.hardware.chips import MHZ

_RCC, _FLASH, _GPIOA = 0x4002_1000, 0x4002_2000, 0x4800_0000
_CR, _CFGR, _PLLCFGR, _CCIPR = _RCC, _RCC + 0x08, _RCC + 0x0C, _RCC + 0x88
_APB1ENR1, _APB1ENR2, _APB2ENR, _PWR_CR2 = _RCC + 0x58, _RCC + 0x5C, _RCC + 0x60, 0x4000_7004
_PWR_CR5, _OPTR = 0x4000_7080, _FLASH + 0x20
_HSION, _PLLON = 1 << 8, 1 << 24


class Stm32l4(Stm32):
    REGIONS = ((0x4000_0000, 0x3_0000), (_GPIOA, 0x2000), DEBUG_REGION)
    FLASH_LINE_AND_DATA_CACHE = 8, 256
    LAYOUT = RegisterMap(
        gpioa=_GPIOA,
        gpio_enable=_RCC + 0x4C,
        usarts={
            "usart1": Usart(0x4001_3800, 37, (_APB2ENR, 14), 1, 7),
            "usart2": Usart(0x4000_4400, 38, (_APB1ENR1, 17), 0, 7),
            "usart3": Usart(0x4000_4800, 39, (_APB1ENR1, 18), 0, 7),
            "uart4": Usart(0x4000_4C00, 52, (_APB1ENR1, 19), 0, 8),
            "uart5": Usart(0x4000_5000, 53, (_APB1ENR1, 20), 0, 8),
            "lpuart1": Usart(0x4000_8000, 70, (_APB1ENR2, 0), 0, 8, divisor_scale=256),
        },
        status=0x1C,
        rdr=0x24,
        tdr=0x28,
        brr=0x0C,
        cr1=0x00,
        ue_bit=0,
        cfgr=_CFGR,
        prescaler_shifts=(8, 11),
        flash_acr=_FLASH,
        flash_keyr=_FLASH + 0x08,
        flash_sr=_FLASH + 0x10,
        flash_cr=_FLASH + 0x14,
    )
    _first_word: tuple[int, bytes] | None = None

    def reset_values(self) -> dict[int, int]:
        own = {_CR: 0x63, _PLLCFGR: 0x1000, _CCIPR: 0, _PWR_CR2: 0}
        modes = {"A": 0xABFF_FFFF, "B": 0xFFFF_FEBF} | dict.fromkeys("CDEFG", 0xFFFF_FFFF)
        return super().reset_values() | own | {self.gpio_base(p): x for p, x in modes.items()}

    def alternate_function(self, pin: str) -> int | None:
        """Port G is cut off until IOSV in PWR_CR2 declares its supply valid."""
        if pin.startswith("PG") and not field(self.values[_PWR_CR2], 9, 1):
            return None
        return super().alternate_function(pin)

    def settle(self, address: int, value: int) -> int:
        if address == _CR:
            return value & ~(1 << 10 | 1 << 25) | (value & _HSION) << 2 | (value & _PLLON) << 1
        if address in (_PWR_CR2, _PWR_CR5) and not field(self.values[_APB1ENR1], 28, 1):
            return self.values[address]
        return super().settle(address, value)

    def core_hz(self) -> float:
        source, pll, on = field(self.values[_CFGR], 0, 2), self.values[_PLLCFGR], self.values[_CR]
        if source == 0:
            return 4 * MHZ
        if source == 1 and on & _HSION:
            return HSI_HZ
        is_fed = field(pll, 0, 2) == 2 and on & _HSION
        if source != 3 or not (is_fed and on & _PLLON and field(pll, 24, 1)):
            raise BoardFault("it switched to a clock that is not running")
        vco_input = HSI_HZ / (1 + field(pll, 4, 3))
        vco = vco_input * field(pll, 8, 7)
        check_pll(vco_input, vco, (4, 16), (64, 344))
        return vco / (2 + 2 * field(pll, 25, 2))

    def wait_states_needed(self, core_hz: float) -> int:
        return sum(core_hz > mhz * MHZ for mhz in (16, 32, 48, 64))

    def sector_in(self, flash_cr: int) -> int:
        return 256 * field(flash_cr, 11, 1) + field(flash_cr, 3, 8)

    def program(self, offset: int, data: bytes) -> None:
        """Flash takes a double word at a time, its low word first."""
        first, self._first_word = self._first_word, None
        if first is None and offset % 8 == 0:
            self._first_word = offset, data
        elif first is not None and offset == first[0] + 4:
            self.flash.program(first[0], first[1] + data)
        else:
            raise BoardFault("it programmed flash in something other than aligned double words")


class Stm32l4Plus(Stm32l4):
    """The STM32L4R5 as it is sold, with its flash in two banks."""

    _last_hz = 0.0

    def reset_values(self) -> dict[int, int]:
        return super().reset_values() | {_PWR_CR5: 1 << 8, _OPTR: 1 << 22}

    def core_hz(self) -> float:
        """Above 80 MHz the regulator must boost, and the core must first run at half the rate."""
        system_hz = super().core_hz()
        hz = system_hz / (1 << max(field(self.values[_CFGR], 4, 4) - 7, 0))
        if system_hz > 80 * MHZ and field(self.values[_PWR_CR5], 8, 1):
            raise BoardFault(f"the regulator is set too low for {system_hz / MHZ:g} MHz")
        if hz > max(80 * MHZ, 2 * self._last_hz):
            raise BoardFault(f"the core's clock rose to {hz / MHZ:g} MHz in one step")
        self._last_hz = hz
        return hz

    def wait_states_needed(self, core_hz: float) -> int:
        return sum(core_hz > mhz * MHZ for mhz in (20, 40, 60, 80, 100))
