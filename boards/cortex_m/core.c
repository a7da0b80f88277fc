/* Start-up, waiting and the stack's depth for a Cortex-M core.
 * Registers are those of Arm's CMSIS core_cm4.h. */
#include "port.h"

#define SCB_VTOR REGISTER(0xE000ED08)
#define SCB_AIRCR REGISTER(0xE000ED0C)
#define SCB_CPACR REGISTER(0xE000ED88)
#define NVIC_ISER(word) REGISTER(0xE000E100 + 4 * (word))
#define NVIC_ICER(word) REGISTER(0xE000E180 + 4 * (word))
#define NVIC_ICPR(word) REGISTER(0xE000E280 + 4 * (word))
#define AIRCR_SYSTEM_RESET (0x05FAu << 16 | 1u << 2)

#define STACK_PAINT 0x5AC3A53Cu

#ifdef __ARM_ARCH_6M__
enum { NVIC_WORDS = 1 };
#else
enum { NVIC_WORDS = 8 };
#endif

extern uint32_t link_stack_bottom[], link_stack_top[], link_bss_start[], link_bss_end[];
void core_reset(void);

static uint32_t wake_lines[NVIC_WORDS];

/* After a fault the board restarts, and the agent tells the host so. */
void core_restart(void)
{
    SCB_AIRCR = AIRCR_SYSTEM_RESET;
    for (;;) {
    }
}

void port_on_nmi(void) __attribute__((weak, alias("core_restart")));

/* No peripheral interrupt is ever taken, so the table ends with SysTick. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack_top;
    void (*handlers[15])(void);
} vectors = {
    link_stack_top,
    {core_reset, port_on_nmi, core_restart, core_restart, core_restart, core_restart, 0, 0, 0, 0,
     core_restart, core_restart, 0, core_restart, timer_on_systick},
};

void core_reset(void)
{
    /* A ROM bootloader that jumps here may leave its own vectors and interrupts in place. */
    SCB_VTOR = (uint32_t)&vectors;
#ifdef __ARM_FP
    SCB_CPACR |= 0xFu << 20; /* full access to the FPU, which is coprocessors 10 and 11 */
    __asm__ volatile("dsb; isb" ::: "memory");
#endif
    for (uint32_t word = 0; word < NVIC_WORDS; word++) {
        NVIC_ICER(word) = 0xFFFFFFFFu;
    }
    for (uint32_t *word = link_bss_start; word != link_bss_end; word++) {
        *word = 0;
    }
    volatile uint32_t *in_use;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = link_stack_bottom; word < in_use; word++) {
        *word = STACK_PAINT;
    }
    firmware_main();
}

uint32_t core_peak_stack(void)
{
    const volatile uint32_t *word = link_stack_bottom;
    while (word < link_stack_top && *word == STACK_PAINT) {
        word++;
    }
    return (uint32_t)link_stack_top - (uint32_t)word;
}

bool core_wait(volatile uint32_t *reg, uint32_t mask, uint32_t value, uint32_t tries)
{
    while (tries--) {
        if ((*reg & mask) == value) {
            return true;
        }
    }
    return false;
}

void core_wake_on(uint32_t line)
{
    wake_lines[line / 32] |= 1u << line % 32;
}

static void write_wake_lines(volatile uint32_t *registers)
{
    for (uint32_t word = 0; word < NVIC_WORDS; word++) {
        if (wake_lines[word]) {
            registers[word] = wake_lines[word];
        }
    }
}

void core_sleep(void)
{
    /* An enabled, pending interrupt ends WFI even while interrupts are masked. A line that is
     * still raised stays pending when cleared. The NOPs are ST's remedy for an STM32F4 erratum
     * that skips instructions after a wake-up under a debugger. */
    __asm__ volatile("cpsid i" ::: "memory");
    write_wake_lines(&NVIC_ICPR(0));
    write_wake_lines(&NVIC_ISER(0));
    __asm__ volatile("dsb; wfi; nop; nop; nop" ::: "memory");
    write_wake_lines(&NVIC_ICER(0));
    __asm__ volatile("dsb; isb; cpsie i" ::: "memory");
}
