/* The STM32F4's clock tree. chip.h names the sources. The build also defines APB1_MAX_HZ and
 * APB2_MAX_HZ, the chip's limits for its two buses. */
#include "stm32.h"

#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define PWR_CR REGISTER(0x40007000)
#define PWR_CSR REGISTER(0x40007004)

enum {
    CR_HSION = 1 << 0, CR_HSIRDY = 1 << 1, CR_PLLON = 1 << 24, CR_PLLRDY = 1 << 25,
    CFGR_SW = 3, CFGR_SW_PLL = 2, CFGR_SWS = 3 << 2, CFGR_SWS_PLL = 2 << 2,
    CFGR_PPRE1 = 10, CFGR_PPRE2 = 13,
    PLLCFGR_FIELDS = 0x0F437FFF, PLLCFGR_N = 6, PLLCFGR_P = 16, PLLCFGR_Q = 24,
    APB1_PWR = 1 << 28, PWR_VOS = 14, PWR_OVERDRIVE = 1 << 16, PWR_OVERDRIVE_SWITCH = 1 << 17,
    ACR_LATENCY = 7
};

#define HALVINGS(limit) (CLOCK_HZ <= (limit) ? 0 : CLOCK_HZ <= 2 * (limit) ? 1 : 2)
#define PRESCALER(halvings) ((halvings) ? 3 + (halvings) : 0)

/* The core's clock is 16 MHz / 16 x N / P, with N from 192 to 432.
 * Q keeps the USB clock at or under 48 MHz. */
enum {
    PLL_M = 16,
    PLL_P = CLOCK_HZ <= 108000000 ? 4 : 2,
    PLL_N = CLOCK_HZ / 1000000 * PLL_P,
    PLL_Q = (PLL_N + 47) / 48,
    VOLTAGE_SCALE = CLOCK_HZ <= 84000000 ? 2 : 3,
    NEEDS_OVERDRIVE = CLOCK_HZ > 168000000,
    WAIT_STATES = (CLOCK_HZ - 1) / 30000000, /* this holds from 2.7 V up */
    APB1_HALVINGS = HALVINGS(APB1_MAX_HZ),
    APB2_HALVINGS = HALVINGS(APB2_MAX_HZ)
};

static bool use_hsi(void)
{
    RCC_CR |= CR_HSION;
    bool ready = core_wait(&RCC_CR, CR_HSIRDY, CR_HSIRDY, SHORT_WAIT);
    RCC_CFGR &= ~(uint32_t)CFGR_SW;
    ready &= core_wait(&RCC_CFGR, CFGR_SWS, 0, SHORT_WAIT);
    RCC_CFGR = 0;
    RCC_CR &= ~(uint32_t)CR_PLLON;
    return core_wait(&RCC_CR, CR_PLLRDY, 0, SHORT_WAIT) && ready;
}

/* Sets one of PWR_CR's two over-drive bits, whose ready flag is the same bit of PWR_CSR. */
static bool power_up(uint32_t bit)
{
    PWR_CR |= bit;
    return core_wait(&PWR_CSR, bit, bit, SHORT_WAIT);
}

static bool use_pll(void)
{
    RCC_APB1ENR |= APB1_PWR;
    __asm__ volatile("dsb" ::: "memory");
    PWR_CR = (PWR_CR & ~(3u << PWR_VOS)) | VOLTAGE_SCALE << PWR_VOS; /* the PLL must be off */
    RCC_PLLCFGR = (RCC_PLLCFGR & ~(uint32_t)PLLCFGR_FIELDS) | PLL_M | PLL_N << PLLCFGR_N |
                  (PLL_P / 2 - 1) << PLLCFGR_P | PLL_Q << PLLCFGR_Q;
    RCC_CR |= CR_PLLON;
    if (NEEDS_OVERDRIVE && !(power_up(PWR_OVERDRIVE) && power_up(PWR_OVERDRIVE_SWITCH))) {
        return false;
    }
    FLASH_ACR = WAIT_STATES | ACR_PREFETCH_AND_CACHES;
    if (!core_wait(&RCC_CR, CR_PLLRDY, CR_PLLRDY, SHORT_WAIT) ||
        !core_wait(&FLASH_ACR, ACR_LATENCY, WAIT_STATES, SHORT_WAIT)) {
        return false;
    }
    RCC_CFGR = PRESCALER(APB1_HALVINGS) << CFGR_PPRE1 | PRESCALER(APB2_HALVINGS) << CFGR_PPRE2;
    RCC_CFGR |= CFGR_SW_PLL;
    return core_wait(&RCC_CFGR, CFGR_SWS, CFGR_SWS_PLL, SHORT_WAIT);
}

void stm32_start_clocks(stm32_clocks *clocks)
{
    if (use_hsi() && use_pll()) {
        clocks->core_hz = CLOCK_HZ;
        clocks->apb1_hz = CLOCK_HZ >> APB1_HALVINGS;
        clocks->apb2_hz = CLOCK_HZ >> APB2_HALVINGS;
    } else {
        use_hsi();
        clocks->core_hz = clocks->apb1_hz = clocks->apb2_hz = HSI_HZ;
    }
}
