/* The clocks of an RP2040 or RP2350 with a 12 MHz crystal, and its UARTs on the board's pins.
 * These offsets and bits are the same in both chips' hardware/regs headers of pico-sdk. The flash
 * cache is on from reset. */
#include "eq_protocol.h"
#include "rp2.h"

#define CLK_REF_CTRL REGISTER(CLOCKS + 0x30)
#define CLK_REF_DIV REGISTER(CLOCKS + 0x34)
#define CLK_REF_SELECTED REGISTER(CLOCKS + 0x38)
#define CLK_SYS_CTRL REGISTER(CLOCKS + 0x3C)
#define CLK_SYS_DIV REGISTER(CLOCKS + 0x40)
#define CLK_SYS_SELECTED REGISTER(CLOCKS + 0x44)
#define CLK_PERI_CTRL REGISTER(CLOCKS + 0x48)
#define CLK_USB_CTRL REGISTER(CLOCKS + CLK_USB_OFFSET)
#define CLK_USB_DIV REGISTER(CLOCKS + CLK_USB_OFFSET + 4)
#define RESETS_RESET REGISTER(RESETS)
#define RESETS_DONE REGISTER(RESETS + 0x8)
#define GPIO_CTRL(pin) REGISTER(IO_BANK + 4 + 8 * (pin))
#define PAD(pin) REGISTER(PADS_BANK + 4 + 4 * (pin))
#define XOSC_CTRL REGISTER(XOSC)
#define XOSC_STATUS REGISTER(XOSC + 0x4)
#define XOSC_STARTUP REGISTER(XOSC + 0xC)
#define PLL_CS(pll) REGISTER(pll)
#define PLL_PWR(pll) REGISTER((pll) + 0x4)
#define PLL_FBDIV(pll) REGISTER((pll) + 0x8)
#define PLL_PRIM(pll) REGISTER((pll) + 0xC)
#define UART(uart, offset) REGISTER(FIRST_UART + UART_SPACING * (uart) + (offset))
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
    REF_FROM_XOSC = 2, SYS_FROM_PLL = 1, CLK_ENABLE = 1 << 11,
    PWR_PD = 1 << 0, PWR_POSTDIVPD = 1 << 3, PWR_VCOPD = 1 << 5,
    UART0 = 0, UART1 = 1, USB_PORT = 2, FUNCTION_UART = 2,
    PAD_INPUT_PULL_UP = 0x5A, /* this also ends the isolation of an RP2350's pad */
    FR_RX_EMPTY = 1 << 4, FR_TX_FULL = 1 << 5, LCR_8_BITS_FIFO = 0x70, CR_ON = 0x301,
    IMSC_RX_AND_TIMEOUT = 1 << 4 | 1 << 6
};

typedef struct {
    uint8_t uart, tx, rx;
} console;

#define CONSOLE(uart, tx, rx) {uart, tx, rx},
static const console consoles[] = {CONSOLES};
enum { CONSOLE_COUNT = sizeof consoles / sizeof *consoles };

static uint32_t last_port; /* the UART that the last byte came from, or USB_PORT */
static enum { USB_OFF, USB_POWERED, USB_STARTED } usb_state;

static bool restart_blocks(uint32_t blocks)
{
    RESETS_RESET |= blocks;
    RESETS_RESET &= ~blocks;
    return core_wait(&RESETS_DONE, blocks, blocks, SHORT_WAIT);
}

/* The two low bits of `source` choose it, and a SELECTED register has one bit for each choice. */
static bool select_clock(volatile uint32_t *control, volatile uint32_t *selected, uint32_t source)
{
    *control = source;
    return core_wait(selected, 15, 1u << source % 4, SHORT_WAIT);
}

/* The core leaves its auxiliary source before the choice of that source changes, or it would see a
 * glitch. */
static void use_crystal(void)
{
    select_clock(&CLK_SYS_CTRL, &CLK_SYS_SELECTED, CLK_SYS_CTRL & ~(uint32_t)SYS_FROM_PLL);
    CLK_SYS_CTRL = 0;
    XOSC_STARTUP = XOSC_DELAY;
    XOSC_CTRL = XOSC_ON;
    if (core_wait(&XOSC_STATUS, READY, READY, CRYSTAL_WAIT) &&
        select_clock(&CLK_REF_CTRL, &CLK_REF_SELECTED, REF_FROM_XOSC)) {
        CLK_REF_DIV = CLK_UNDIVIDED;
        CLK_SYS_DIV = CLK_UNDIVIDED;
    }
}

/* Its output is 12 MHz x `multiplier` / `first` / `second`. */
static bool start_pll(uint32_t pll, uint32_t multiplier, uint32_t first, uint32_t second)
{
    if (!restart_blocks(pll == PLL_SYS ? RESET_PLL_SYS : RESET_PLL_USB)) {
        return false;
    }
    PLL_CS(pll) = 1;
    PLL_FBDIV(pll) = multiplier;
    PLL_PWR(pll) &= ~(uint32_t)(PWR_PD | PWR_VCOPD);
    if (!core_wait(&PLL_CS(pll), READY, READY, SHORT_WAIT)) {
        return false;
    }
    PLL_PRIM(pll) = first << 16 | second << 12;
    PLL_PWR(pll) &= ~(uint32_t)PWR_POSTDIVPD;
    return true;
}

static bool use_pll(void)
{
    return start_pll(PLL_SYS, CLOCK_HZ / 1000000 * SYS_POSTDIV / 6, SYS_POSTDIV, 2) &&
           select_clock(&CLK_SYS_CTRL, &CLK_SYS_SELECTED, SYS_FROM_PLL);
}

/* The controller needs 48 MHz, and a core that is faster than that. */
static bool power_usb(void)
{
    CLK_USB_CTRL = 0;
    if (!start_pll(PLL_USB, 100, 5, 5)) {
        return false;
    }
    CLK_USB_DIV = CLK_UNDIVIDED;
    CLK_USB_CTRL = CLK_ENABLE;
    return restart_blocks(RESET_USB);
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
    GPIO_CTRL(port->tx) = FUNCTION_UART;
    GPIO_CTRL(port->rx) = FUNCTION_UART;
    PAD(port->tx) = PAD_INPUT_PULL_UP;
    PAD(port->rx) = PAD_INPUT_PULL_UP;
    core_wake_on(UART0_IRQ + uart);
}

uint32_t port_init(void)
{
    chip_start_flash();
    use_crystal();
    const uint32_t clock_hz = use_pll() ? CLOCK_HZ : CRYSTAL_HZ;
    CLK_PERI_CTRL = CLK_ENABLE;
    restart_blocks(RESET_IO | RESET_PADS);
    for (uint32_t i = 0; i < CONSOLE_COUNT; i++) {
        open_console(&consoles[i], clock_hz);
    }
    usb_state = clock_hz == CLOCK_HZ && power_usb() ? USB_POWERED : USB_OFF;
    return clock_hz;
}

uint8_t port_receive(void)
{
    /* The host sees the device only now, as checking a large model would keep it waiting. */
    if (usb_state == USB_POWERED) {
        usb_start();
        usb_state = USB_STARTED;
    }
    for (;;) {
        for (uint32_t i = 0; i < CONSOLE_COUNT; i++) {
            last_port = consoles[i].uart;
            if (!(UART_FR(last_port) & FR_RX_EMPTY)) {
                return (uint8_t)UART_DR(last_port);
            }
        }
        const int byte = usb_state == USB_STARTED ? usb_receive() : -1;
        if (byte >= 0) {
            last_port = USB_PORT;
            return (uint8_t)byte;
        }
        core_sleep();
    }
}

void port_send(uint8_t byte)
{
    if (last_port == USB_PORT) {
        usb_send(byte);
        return;
    }
    core_wait(&UART_FR(last_port), FR_TX_FULL, 0, SHORT_WAIT);
    UART_DR(last_port) = byte;
}
