/* The STM32H743's regulator, clock tree and caches. chip.h names the source; the core's registers
 * are those of Arm's CMSIS core_cm7.h. */
#include "stm32.h"

#define RCC(offset) REGISTER(0x58024400 + (offset))
#define RCC_CR RCC(0x00)
#define RCC_CFGR RCC(0x10)
#define RCC_D1CFGR RCC(0x18)
#define RCC_D2CFGR RCC(0x1C)
#define RCC_D3CFGR RCC(0x20)
#define RCC_PLLCKSELR RCC(0x28)
#define RCC_PLLCFGR RCC(0x2C)
#define RCC_PLL1DIVR RCC(0x30)
#define RCC_D2CCIP2R RCC(0x54)
#define PWR_CSR1 REGISTER(0x58024804)
#define PWR_CR3 REGISTER(0x5802480C)
#define PWR_D3CR REGISTER(0x58024818)
#define FLASH_ACR REGISTER(0x52002000)
#define SCB_CCR REGISTER(0xE000ED14)
#define SCB_CSSELR REGISTER(0xE000ED84)
#define SCB_ICIALLU REGISTER(0xE000EF50)
#define SCB_DCISW REGISTER(0xE000EF60)
#define DWT_LAR REGISTER(0xE0001FB0)
#define DWT_KEY 0xC5ACCE55u

enum {
    CR_HSION = 1 << 0, CR_HSIRDY = 1 << 2, CR_HSIDIV = 3 << 3, CR_PLLON = 1 << 24,
    CR_PLLRDY = 1 << 25, CFGR_SW_HSI = 0, CFGR_SW_PLL = 3, CFGR_SWS = 3,
    HALF_AHB = 8, HALF_APB = 4 << 4, HALF_APB2 = 4 << 8,
    PLL_INPUT_4_TO_8_MHZ = 2 << 2, PLL_P_ON = 1 << 16, PLL_P_Q_R_BY_2 = 1 << 9 | 1 << 16 | 1 << 24,
    CR3_LDO_ONLY = 1 << 1, CR3_SUPPLY = 7, VOLTAGE_READY = 1 << 13, SCALE_1 = 3 << 14,
    ACR_SETTINGS = 4 | 2 << 4, /* 4 wait states, and the programming delay for up to 200 MHz */
    CCR_DATA_CACHE = 1 << 16, CCR_CODE_CACHE = 1 << 17, CACHE_SETS = 128, CACHE_WAYS = 4
};

/* The core's clock is 64 MHz / 16 x N / 2. AHB runs at half of that, and each APB at a quarter. */
enum { PLL_M = 16, PLL_N = CLOCK_HZ / 2000000 };

static bool switch_to(uint32_t source)
{
    RCC_CFGR = source;
    return core_wait(&RCC_CFGR, 7 << CFGR_SWS, source << CFGR_SWS, SHORT_WAIT);
}

static bool use_hsi(void)
{
    RCC_CR |= CR_HSION;
    bool ready = core_wait(&RCC_CR, CR_HSIRDY, CR_HSIRDY, SHORT_WAIT) && switch_to(CFGR_SW_HSI);
    RCC_CR &= ~(uint32_t)CR_PLLON;
    ready = core_wait(&RCC_CR, CR_PLLRDY, 0, SHORT_WAIT) && ready;
    RCC_CR &= ~(uint32_t)CR_HSIDIV;
    return ready;
}

/* The regulator takes a new scale only after software has confirmed how the core is supplied. */
static bool raise_voltage(void)
{
    PWR_CR3 = (PWR_CR3 & ~(uint32_t)CR3_SUPPLY) | CR3_LDO_ONLY;
    if (!core_wait(&PWR_CSR1, VOLTAGE_READY, VOLTAGE_READY, SHORT_WAIT)) {
        return false;
    }
    PWR_D3CR = SCALE_1;
    (void)PWR_D3CR; /* the write must arrive before the flag means anything */
    return core_wait(&PWR_D3CR, VOLTAGE_READY, VOLTAGE_READY, SHORT_WAIT);
}

static bool use_pll(void)
{
    RCC_PLLCKSELR = PLL_M << 4;
    RCC_PLLCFGR = PLL_INPUT_4_TO_8_MHZ | PLL_P_ON;
    RCC_PLL1DIVR = (PLL_N - 1) | PLL_P_Q_R_BY_2;
    RCC_CR |= CR_PLLON;
    FLASH_ACR = ACR_SETTINGS;
    return core_wait(&RCC_CR, CR_PLLRDY, CR_PLLRDY, SHORT_WAIT) &&
           core_wait(&FLASH_ACR, 0x3F, ACR_SETTINGS, SHORT_WAIT) && switch_to(CFGR_SW_PLL);
}

/* A cache holds rubbish after a reset. One that is already on may hold the only copy of data. */
static void start_caches(void)
{
    SCB_ICIALLU = 0;
    if (!(SCB_CCR & CCR_DATA_CACHE)) {
        SCB_CSSELR = 0;
        __asm__ volatile("dsb" ::: "memory");
        for (uint32_t line = 0; line < CACHE_SETS * CACHE_WAYS; line++) {
            SCB_DCISW = line / CACHE_WAYS << 5 | line % CACHE_WAYS << 30;
        }
    }
    __asm__ volatile("dsb; isb" ::: "memory");
    SCB_CCR |= CCR_DATA_CACHE | CCR_CODE_CACHE;
    __asm__ volatile("dsb; isb" ::: "memory");
}

void stm32_start_clocks(stm32_clocks *clocks)
{
    const bool is_on_hsi = use_hsi();
    RCC_D1CFGR = HALF_AHB | HALF_APB;
    RCC_D2CFGR = HALF_APB | HALF_APB2;
    RCC_D3CFGR = HALF_APB;
    const bool fast = raise_voltage() && is_on_hsi && use_pll();
    if (!fast) {
        use_hsi();
    }
    RCC_D2CCIP2R = 0; /* the ROM bootloader may have moved a USART off its bus's clock */
    start_caches();
    DWT_LAR = DWT_KEY; /* a Cortex-M7 ignores writes to its cycle counter until this */
    clocks->core_hz = fast ? CLOCK_HZ : HSI_HZ;
    clocks->apb1_hz = clocks->apb2_hz = clocks->core_hz / 4;
}
