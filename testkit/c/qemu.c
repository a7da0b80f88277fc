/* Starts main() on one of QEMU's MPS boards or under qemu-aarch64, and exits with its result. Files
 * go through Arm's semihosting, which both provide. */
#include "qemu.h"

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20 };
enum { MODE_RB = 1, MODE_WB = 5, APPLICATION_EXIT = 0x20026, FAULT = 255 };

int main(void);

static int ask(uintptr_t what, uintptr_t a, uintptr_t b, uintptr_t c)
{
    const uintptr_t block[3] = {a, b, c};
#ifdef __aarch64__
    register uintptr_t result __asm__("x0") = what;
    register const uintptr_t *arguments __asm__("x1") = block;
    __asm__ volatile("hlt 0xF000" : "+r"(result) : "r"(arguments) : "memory");
#else
    register uintptr_t result __asm__("r0") = what;
    register const uintptr_t *arguments __asm__("r1") = block;
    __asm__ volatile("bkpt 0xAB" : "+r"(result) : "r"(arguments) : "memory");
#endif
    return (int)result;
}

int qemu_open(const char *name, int is_for_writing)
{
    size_t length = 0;
    while (name[length]) {
        length++;
    }
    return ask(SYS_OPEN, (uintptr_t)name, is_for_writing ? MODE_WB : MODE_RB, length);
}

void qemu_read(int file, void *data, size_t bytes)
{
    ask(SYS_READ, (uintptr_t)file, (uintptr_t)data, bytes);
}

void qemu_write(int file, const void *data, size_t bytes)
{
    ask(SYS_WRITE, (uintptr_t)file, (uintptr_t)data, bytes);
}

static void leave(int status) { ask(SYS_EXIT_EXTENDED, APPLICATION_EXIT, (uintptr_t)status, 0); }

#ifdef __aarch64__

uint32_t qemu_clock(void) { return 0; }
uint32_t qemu_instructions_since(uint32_t start) { return start; }
void start(void) { leave(main()); }

#else

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define SYSTICK ((volatile uint32_t *)0xE000E010) /* control, reload, value */
#define SYSTICK_MOST 0xFFFFFFu

/* With -icount shift=0 an instruction takes a nanosecond, and SysTick counts down at CLOCK_MHZ. */
uint32_t qemu_clock(void) { return SYSTICK[2]; }

uint32_t qemu_instructions_since(uint32_t start)
{
    const uint32_t ticks = (start - qemu_clock()) & SYSTICK_MOST;
    return ticks / CLOCK_MHZ * 1000 + ticks % CLOCK_MHZ * 1000 / CLOCK_MHZ;
}

/* Whether a loop of a million instructions is counted as that. */
static int counts_instructions(void)
{
    uint32_t turns = 500000;
    const uint32_t start = qemu_clock();
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
    return qemu_instructions_since(start) - 999900 < 200;
}

static void fault(void) { leave(FAULT); }

void start(void)
{
    CPACR = 0xF00000; /* the FPU, and Helium with it */
    __asm__ volatile("dsb\n isb" : : : "memory");
    SYSTICK[1] = SYSTICK_MOST;
    SYSTICK[0] = 5; /* on, at the core's clock */
    leave(counts_instructions() ? main() : FAULT);
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))STACK_TOP, start, fault, fault};

#endif
