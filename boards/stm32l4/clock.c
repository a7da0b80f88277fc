/* The STM32L476's clock tree. chip.h names the source. At reset the regulator allows 80 MHz. */
#include "stm32.h"

#define RCC_CR REGISTER(0x40021000)
#define RCC_CFGR REGISTER(0x40021008)
#define RCC_PLLCFGR REGISTER(0x4002100C)
#define RCC_CCIPR REGISTER(0x40021088)

enum {
    CR_HSION = 1 << 8, CR_HSIRDY = 1 << 10, CR_PLLON = 1 << 24, CR_PLLRDY = 1 << 25,
    CFGR_SW_HSI = 1, CFGR_SW_PLL = 3, CFGR_SWS = 2,
    PLLCFGR_HSI = 2, PLLCFGR_M = 4, PLLCFGR_N = 8, PLLCFGR_REN = 1 << 24, PLLCFGR_R = 25,
    ACR_LATENCY = 7
};

/* The core's clock is 16 MHz / 4 x N / 4, with N from 16 to 86. */
enum { PLL_M = 4, PLL_N = CLOCK_HZ / 1000000, PLL_R = 4, WAIT_STATES = (CLOCK_HZ - 1) / 16000000 };

/* The buses always run at the core's rate. */
static bool switch_to(uint32_t source)
{
    RCC_CFGR = source;
    return core_wait(&RCC_CFGR, 3 << CFGR_SWS, source << CFGR_SWS, SHORT_WAIT);
}

static bool use_hsi(void)
{
    RCC_CR |= CR_HSION;
    bool ready = core_wait(&RCC_CR, CR_HSIRDY, CR_HSIRDY, SHORT_WAIT) && switch_to(CFGR_SW_HSI);
    RCC_CR &= ~(uint32_t)CR_PLLON;
    return core_wait(&RCC_CR, CR_PLLRDY, 0, SHORT_WAIT) && ready;
}

static bool use_pll(void)
{
    RCC_PLLCFGR = PLLCFGR_HSI | (PLL_M - 1) << PLLCFGR_M | PLL_N << PLLCFGR_N | PLLCFGR_REN |
                  (PLL_R / 2 - 1) << PLLCFGR_R;
    RCC_CR |= CR_PLLON;
    FLASH_ACR = WAIT_STATES | ACR_PREFETCH_AND_CACHES;
    return core_wait(&RCC_CR, CR_PLLRDY, CR_PLLRDY, SHORT_WAIT) &&
           core_wait(&FLASH_ACR, ACR_LATENCY, WAIT_STATES, SHORT_WAIT) && switch_to(CFGR_SW_PLL);
}

void stm32_start_clocks(stm32_clocks *clocks)
{
    const bool fast = use_hsi() && use_pll();
    if (!fast) {
        use_hsi();
    }
    RCC_CCIPR = 0; /* the ROM bootloader may have moved a USART off its bus's clock */
    clocks->core_hz = clocks->apb1_hz = clocks->apb2_hz = fast ? CLOCK_HZ : HSI_HZ;
}
