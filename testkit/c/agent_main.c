/* The portable agent of an export named net, with no C library: on QEMU's mps2-an500 through its
 * first UART, or under qemu-riscv32 through Linux's system calls. */
#include "net_agent.h"

#ifdef __riscv

static long transfer(long call, long file, const uint8_t *data, size_t bytes)
{
    register long result __asm__("a0") = file;
    register const uint8_t *place __asm__("a1") = data;
    register size_t count __asm__("a2") = bytes;
    register long number __asm__("a7") = call;
    __asm__ volatile("ecall" : "+r"(result) : "r"(place), "r"(count), "r"(number) : "memory");
    return result;
}

static void open_port(void) {}
static void write_bytes(const uint8_t *data, size_t bytes) { transfer(64, 1, data, bytes); }

static uint8_t read_byte(void)
{
    uint8_t byte = 0;
    transfer(63, 0, &byte, 1);
    return byte;
}

static uint32_t ticks(void)
{
    uint32_t count;
    __asm__ volatile(".insn i 0x73, 2, %0, x0, -1024" : "=r"(count)); /* rdcycle */
    return count;
}

#else

#define UART ((volatile uint32_t *)0x40004000) /* data, state, control, interrupts, divider */
#define COUNTER (*(volatile uint32_t *)0x40028018)

void _start(void);
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x20400000, _start};

static void open_port(void)
{
    UART[4] = 16;
    UART[2] = 3;
}

static void write_bytes(const uint8_t *data, size_t bytes)
{
    while (bytes--) {
        while (UART[1] & 1) {
        }
        UART[0] = *data++;
    }
}

static uint8_t read_byte(void)
{
    while (!(UART[1] & 2)) {
    }
    return (uint8_t)UART[0];
}

static uint32_t ticks(void) { return COUNTER; }

#endif

void _start(void)
{
    static const uint8_t banner[] = "rst:0x1 (POWERON)\r\n\xC0\xDB";
    open_port();
    write_bytes(banner, sizeof banner - 1);
    net_agent_start(write_bytes, ticks, 25000000, NET_AGENT_CORE_HZ);
    for (;;) {
        net_agent_feed(read_byte());
    }
}
