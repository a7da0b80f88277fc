/* The STM32L4's clock tree. chip.h names the source. At reset the regulator allows 80 MHz. */
#include "stm32.h"

#define RCC_CR REGISTER(0x40021000)
#define RCC_CFGR REGISTER(0x40021008)
#define RCC_PLLCFGR REGISTER(0x4002100C)
#define RCC_CCIPR REGISTER(0x40021088)
#define PWR_CR5 REGISTER(0x40007080)

enum {
    CR_HSION = 1 << 8, CR_HSIRDY = 1 << 10, CR_PLLON = 1 << 24, CR_PLLRDY = 1 << 25,
    CFGR_SW_HSI = 1, CFGR_SW_PLL = 3, CFGR_SWS = 2, CFGR_HALF_RATE = 8 << 4,
    PLLCFGR_HSI = 2, PLLCFGR_M = 4, PLLCFGR_N = 8, PLLCFGR_REN = 1 << 24, PLLCFGR_R = 25,
    ACR_LATENCY = 7, CR5_NO_BOOST = 1 << 8
};

/* The core's clock is 16 MHz / 4 x N / R, with N from 16 to 86. */
#ifdef FAMILY_STM32L4PLUS
enum { PLL_R = 2, HZ_PER_WAIT_STATE = 20000000 };
#else
enum { PLL_R = 4, HZ_PER_WAIT_STATE = 16000000 };
#endif
enum { PLL_M = 4, PLL_N = CLOCK_HZ / 1000000 * PLL_R / 4 };
enum { WAIT_STATES = (CLOCK_HZ - 1) / HZ_PER_WAIT_STATE, BOOSTS = CLOCK_HZ > 80000000 };

/* The buses always run at the core's rate. */
static bool switch_to(uint32_t source)
{
    RCC_CFGR = source;
    return core_wait(&RCC_CFGR, 3 << CFGR_SWS, source % 4 << CFGR_SWS, SHORT_WAIT);
}

/* Above 80 MHz the regulator boosts, and the core spends a microsecond at half its rate. */
static bool boost(void)
{
    REGISTER(APB1ENR1) |= APB1_PWR;
    __asm__ volatile("dsb" ::: "memory");
    PWR_CR5 &= ~(uint32_t)CR5_NO_BOOST;
    const bool is_on_pll = switch_to(CFGR_SW_PLL | CFGR_HALF_RATE);
    for (volatile uint32_t wait = 0; wait < 60; wait++) {
    }
    return is_on_pll;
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
           core_wait(&FLASH_ACR, ACR_LATENCY, WAIT_STATES, SHORT_WAIT) && (!BOOSTS || boost()) &&
           switch_to(CFGR_SW_PLL);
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
