"""The STM32F4's clock tree and register map, after ST's stm32f401xe.h and stm32f446xx.h."""

from edgeq.device.emulator.registers import BoardFault, field
from edgeq.device.emulator.stm32 import DEBUG_REGION, HSI_HZ, RegisterMap, Stm32, Usart, check_pll
from edgeq.hardware.chips import MHZ

_RCC, _FLASH, _PWR_CR, _PWR_CSR = 0x4002_3800, 0x4002_3C00, 0x4000_7000, 0x4000_7004
_CR, _PLLCFGR, _CFGR = _RCC, _RCC + 0x04, _RCC + 0x08
_APB1ENR, _APB2ENR = _RCC + 0x40, _RCC + 0x44
_OVERDRIVE = 3 << 16
# Each chip's highest MHz at each setting of VOS, and at the top one with over-drive.
_VOLTAGE_LIMITS = {
    "stm32f401xe": (0, 60, 84, 0, 0),
    "stm32f411xe": (0, 64, 84, 100, 0),
    "stm32f446xe": (0, 120, 144, 168, 180),
}
_WAIT_STATE_MHZ = {"stm32f411xe": (30, 64, 90)}


class Stm32f4(Stm32):
    REGIONS = ((0x4000_0000, 0x3_0000), DEBUG_REGION)
    FLASH_LINE_AND_DATA_CACHE = 16, 128
    LAYOUT = RegisterMap(
        gpioa=0x4002_0000,
        gpio_enable=_RCC + 0x30,
        usarts={
            "usart1": Usart(0x4001_1000, 37, (_APB2ENR, 4), 1, 7),
            "usart2": Usart(0x4000_4400, 38, (_APB1ENR, 17), 0, 7),
            "usart3": Usart(0x4000_4800, 39, (_APB1ENR, 18), 0, 7),
            "uart4": Usart(0x4000_4C00, 52, (_APB1ENR, 19), 0, 8),
            "uart5": Usart(0x4000_5000, 53, (_APB1ENR, 20), 0, 8),
            "usart6": Usart(0x4001_1400, 71, (_APB2ENR, 5), 1, 8),
        },
        status=0x00,
        rdr=0x04,
        tdr=0x04,
        brr=0x08,
        cr1=0x0C,
        ue_bit=13,
        cfgr=_CFGR,
        prescaler_shifts=(10, 13),
        flash_acr=_FLASH,
        flash_keyr=_FLASH + 0x04,
        flash_sr=_FLASH + 0x0C,
        flash_cr=_FLASH + 0x10,
    )

    def reset_values(self) -> dict[int, int]:
        own = {_CR: 0x83, _PLLCFGR: 0x2400_3010, _PWR_CR: 2 << 14, _PWR_CSR: 0}
        debug_pins = {self.gpio_base("A"): 0xA800_0000, self.gpio_base("B"): 0x280}
        return super().reset_values() | own | debug_pins

    def settle(self, address: int, value: int) -> int:
        if address == _CR:
            return value & ~(1 << 1 | 1 << 25) | (value & (1 | 1 << 24)) << 1
        if address == _PWR_CR:
            if not field(self.values[_APB1ENR], 28, 1):
                return self.values[address]
            self.values[_PWR_CSR] = value & _OVERDRIVE
        return super().settle(address, value)

    def core_hz(self) -> float:
        source, pll = field(self.values[_CFGR], 0, 2), self.values[_PLLCFGR]
        if source == 0:
            return HSI_HZ
        if source != 2 or field(pll, 22, 1) or not field(self.values[_CR], 24, 1):
            raise BoardFault("it switched to a clock that is not running")
        vco_input = HSI_HZ / max(field(pll, 0, 6), 1)
        vco = vco_input * field(pll, 6, 9)
        check_pll(
            vco_input, vco, (0.95, 2.1), (192 if self.chip.name == "stm32f401xe" else 100, 432)
        )
        hz = vco / (2 + 2 * field(pll, 16, 2))
        power = self.values[_PWR_CR]
        level = field(power, 14, 2) + (power & _OVERDRIVE == _OVERDRIVE)
        if hz <= self.chip.max_mhz * MHZ and hz > _VOLTAGE_LIMITS[self.chip.name][level] * MHZ:
            raise BoardFault(f"the regulator is set too low for {hz / MHZ:g} MHz")
        return hz

    def wait_states_needed(self, core_hz: float) -> int:
        edges = _WAIT_STATE_MHZ.get(self.chip.name, (30, 60, 90, 120, 150))
        return sum(core_hz > mhz * MHZ for mhz in edges)

    def sector_in(self, flash_cr: int) -> int:
        return field(flash_cr, 3, 5)

    def program(self, offset: int, data: bytes) -> None:
        if offset % 4 or field(self.values[self.LAYOUT.flash_cr], 8, 2) != 2:
            raise BoardFault("it programmed flash with the wrong size or alignment")
        self.flash.program(offset, data)
