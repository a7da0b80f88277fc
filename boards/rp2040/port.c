/* The RP2040 with a 12 MHz crystal, and its UARTs on the board's pins. Addresses and bits are
 * those of pico-sdk's hardware/regs headers. The flash cache is on from reset. */
#include "eq_protocol.h"
#include "port.h"

#define CLK_REF_CTRL REGISTER(0x40008030)
#define CLK_REF_SELECTED REGISTER(0x40008038)
#define CLK_SYS_CTRL REGISTER(0x4000803C)
#define CLK_SYS_SELECTED REGISTER(0x40008044)
#define CLK_PERI_CTRL REGISTER(0x40008048)
#define RESETS_RESET REGISTER(0x4000C000)
#define RESETS_DONE REGISTER(0x4000C008)
#define GPIO_CTRL(pin) REGISTER(0x40014004 + 8 * (pin))
#define PAD(pin) REGISTER(0x4001C004 + 4 * (pin))
#define XOSC_CTRL REGISTER(0x40024000)
#define XOSC_STATUS REGISTER(0x40024004)
#define XOSC_STARTUP REGISTER(0x4002400C)
#define PLL_CS REGISTER(0x40028000)
#define PLL_PWR REGISTER(0x40028004)
#define PLL_FBDIV REGISTER(0x40028008)
#define PLL_PRIM REGISTER(0x4002800C)
#define UART(uart, offset) REGISTER(0x40034000 + 0x4000 * (uart) + (offset))
#define UART_DR(uart) UART(uart, 0x00)
#define UART_FR(uart) UART(uart, 0x18)
#define UART_IBRD(uart) UART(uart, 0x24)
#define UART_FBRD(uart) UART(uart, 0x28)
#define UART_LCR_H(uart) UART(uart, 0x2C)
#define UART_CR(uart) UART(uart, 0x30)
#define UART_IMSC(uart) UART(uart, 0x38)

#define READY 0x80000000u /* the crystal is stable, or the PLL is locked */

enum {
    CRYSTAL_HZ = 12000000,
    XOSC_ON = 0xFAB << 12 | 0xAA0, XOSC_DELAY = 64 * 47, /* 64 ms: some crystals start slowly */
    CRYSTAL_WAIT = 50 * SHORT_WAIT,
    REF_FROM_XOSC = 2, SYS_FROM_PLL = 1, PERI_ENABLE = 1 << 11,
    RESET_IO = 1 << 5, RESET_PADS = 1 << 8, RESET_PLL = 1 << 12, RESET_UART0 = 1 << 22,
    PWR_PD = 1 << 0, PWR_POSTDIVPD = 1 << 3, PWR_VCOPD = 1 << 5,
    PRIM_BY_12 = 6 << 16 | 2 << 12,
    UART0 = 0, UART1 = 1, FUNCTION_UART = 2, PAD_INPUT_PULL_UP = 0x5A,
    FR_RX_EMPTY = 1 << 4, FR_TX_FULL = 1 << 5, LCR_8_BITS_FIFO = 0x70, CR_ON = 0x301,
    IMSC_RX_AND_TIMEOUT = 1 << 4 | 1 << 6, UART0_IRQ = 20
};

typedef struct {
    uint8_t uart, tx, rx;
} console;

#define CONSOLE(uart, tx, rx) {uart, tx, rx},
static const console consoles[] = {CONSOLES};
enum { CONSOLE_COUNT = sizeof consoles / sizeof *consoles };

static uint32_t last_uart; /* the UART that the last byte came from */

static bool restart_blocks(uint32_t blocks)
{
    RESETS_RESET |= blocks;
    RESETS_RESET &= ~blocks;
    return core_wait(&RESETS_DONE, blocks, blocks, SHORT_WAIT);
}

/* A SELECTED register has one bit for each source. */
static bool select_clock(volatile uint32_t *control, volatile uint32_t *selected, uint32_t source)
{
    *control = source;
    return core_wait(selected, 7, 1u << source, SHORT_WAIT);
}

static void use_crystal(void)
{
    XOSC_STARTUP = XOSC_DELAY;
    XOSC_CTRL = XOSC_ON;
    if (core_wait(&XOSC_STATUS, READY, READY, CRYSTAL_WAIT)) {
        select_clock(&CLK_REF_CTRL, &CLK_REF_SELECTED, REF_FROM_XOSC);
    }
    select_clock(&CLK_SYS_CTRL, &CLK_SYS_SELECTED, 0);
}

/* The core's clock is 12 MHz x FBDIV / 12. The oscillator's range allows an FBDIV of 63 to 133. */
static bool use_pll(void)
{
    if (!restart_blocks(RESET_PLL)) {
        return false;
    }
    PLL_CS = 1;
    PLL_FBDIV = CLOCK_HZ / 1000000;
    PLL_PWR &= ~(uint32_t)(PWR_PD | PWR_VCOPD);
    if (!core_wait(&PLL_CS, READY, READY, SHORT_WAIT)) {
        return false;
    }
    PLL_PRIM = PRIM_BY_12;
    PLL_PWR &= ~(uint32_t)PWR_POSTDIVPD;
    return select_clock(&CLK_SYS_CTRL, &CLK_SYS_SELECTED, SYS_FROM_PLL);
}

static void open_console(const console *port, uint32_t clock_hz)
{
    const uint32_t uart = port->uart;
    const uint32_t divisor = (4 * clock_hz + EQ_BAUD / 2) / EQ_BAUD; /* it counts 64ths */
    restart_blocks((uint32_t)RESET_UART0 << uart);
    UART_IBRD(uart) = divisor / 64;
    UART_FBRD(uart) = divisor % 64;
    UART_LCR_H(uart) = LCR_8_BITS_FIFO; /* this write also latches the divisor */
    UART_IMSC(uart) = IMSC_RX_AND_TIMEOUT;
    UART_CR(uart) = CR_ON;
    PAD(port->rx) = PAD_INPUT_PULL_UP;
    GPIO_CTRL(port->tx) = FUNCTION_UART;
    GPIO_CTRL(port->rx) = FUNCTION_UART;
    core_wake_on(UART0_IRQ + uart);
}

uint32_t port_init(void)
{
    use_crystal();
    const uint32_t clock_hz = use_pll() ? CLOCK_HZ : CRYSTAL_HZ;
    CLK_PERI_CTRL = PERI_ENABLE;
    restart_blocks(RESET_IO | RESET_PADS);
    for (uint32_t i = 0; i < CONSOLE_COUNT; i++) {
        open_console(&consoles[i], clock_hz);
    }
    return clock_hz;
}

uint8_t port_receive(void)
{
    for (;;) {
        for (uint32_t i = 0; i < CONSOLE_COUNT; i++) {
            last_uart = consoles[i].uart;
            if (!(UART_FR(last_uart) & FR_RX_EMPTY)) {
                return (uint8_t)UART_DR(last_uart);
            }
        }
        core_sleep();
    }
}

void port_send(uint8_t byte)
{
    core_wait(&UART_FR(last_uart), FR_TX_FULL, 0, SHORT_WAIT);
    UART_DR(last_uart) = byte;
}
