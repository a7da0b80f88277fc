/* The board's serial ports, on its pins. These bits are the same in ST's headers of all the
 * families. Pin 16 x N + M is pin M of the Nth GPIO port, counted from port A. */
#include "eq_protocol.h"
#include "stm32.h"

#define GPIO(pin, offset) REGISTER(GPIOA + (pin) / 16 * 0x400 + (offset))
#define GPIO_MODER(pin) GPIO(pin, 0x00)
#define GPIO_PUPDR(pin) GPIO(pin, 0x0C)
#define GPIO_AFR(pin) GPIO(pin, 0x20 + (pin) % 16 / 8 * 4)

enum {
    MODE_ALTERNATE = 2, PULL_UP = 1,
    STATUS_OVERRUN = 1 << 3, STATUS_RXNE = 1 << 5, STATUS_TXE = 1 << 7,
    CR1_RE = 1 << 2, CR1_TE = 1 << 3, CR1_RXNEIE = 1 << 5,
    DBG_SLEEP = 1 << 0
};

typedef struct {
    stm32_uart uart;
    uint8_t tx, rx;
} console;

#define CONSOLE(uart, tx, rx) {uart, tx, rx},
static const console consoles[] = {CONSOLES};
enum { CONSOLE_COUNT = sizeof consoles / sizeof *consoles };

static uint32_t last_uart; /* the base address of the port that the last byte came from */

static void set_field(volatile uint32_t *reg, uint32_t index, uint32_t bits, uint32_t value)
{
    *reg = (*reg & ~(((1u << bits) - 1) << index * bits)) | value << index * bits;
}

static void start_clock(volatile uint32_t *enables, uint32_t bit)
{
    *enables |= 1u << bit;
    __asm__ volatile("dsb" ::: "memory"); /* erratum: a clock takes a moment to reach its block */
}

/* The pull-up keeps a port with nothing attached quiet. */
static void join_pin(uint32_t pin, uint32_t function)
{
    supply_pin(pin);
    start_clock(&RCC_GPIO_ENR, pin / 16);
    set_field(&GPIO_AFR(pin), pin % 8, 4, function);
    set_field(&GPIO_PUPDR(pin), pin % 16, 2, PULL_UP);
    set_field(&GPIO_MODER(pin), pin % 16, 2, MODE_ALTERNATE);
}

/* Returns (bus_hz << shift) / EQ_BAUD, rounded, without leaving 32 bits. */
static uint32_t baud_divisor(uint32_t bus_hz, uint32_t shift)
{
    return (bus_hz / EQ_BAUD << shift) + ((bus_hz % EQ_BAUD << shift) + EQ_BAUD / 2) / EQ_BAUD;
}

static void open_console(const console *port, const stm32_clocks *clocks)
{
    const stm32_uart *uart = &port->uart;
    const uint32_t bus_hz = uart->bus == 1 ? clocks->apb1_hz : clocks->apb2_hz;
    start_clock(&REGISTER(uart->clock_register), uart->clock_bit);
    join_pin(port->tx, uart->function);
    join_pin(port->rx, uart->function);
    REGISTER(uart->base + USART_CR1) = 0;
    REGISTER(uart->base + USART_CR1 + 4) = 0;
    REGISTER(uart->base + USART_CR1 + 8) = CR3_SETTINGS;
    REGISTER(uart->base + USART_BRR) = baud_divisor(bus_hz, uart->divisor_shift);
    REGISTER(uart->base + USART_CR1) = CR1_UE | CR1_TE | CR1_RE | CR1_RXNEIE;
    core_wake_on(uart->interrupt);
}

uint32_t port_init(void)
{
    stm32_clocks clocks;
    stm32_start_clocks(&clocks);
    DBGMCU_CR |= DBG_SLEEP; /* a probe can then attach while the core waits for a byte */
    for (uint32_t i = 0; i < CONSOLE_COUNT; i++) {
        open_console(&consoles[i], &clocks);
    }
    return clocks.core_hz;
}

/* Reading the status and then the data also clears an F4's overrun, which would otherwise keep
 * the interrupt line raised. */
uint8_t port_receive(void)
{
    for (;;) {
        for (uint32_t i = 0; i < CONSOLE_COUNT; i++) {
            last_uart = consoles[i].uart.base;
            if (REGISTER(last_uart + USART_STATUS) & (STATUS_RXNE | STATUS_OVERRUN)) {
                return (uint8_t)REGISTER(last_uart + USART_RDR);
            }
        }
        core_sleep();
    }
}

void port_send(uint8_t byte)
{
    core_wait(&REGISTER(last_uart + USART_STATUS), STATUS_TXE, STATUS_TXE, SHORT_WAIT);
    REGISTER(last_uart + USART_TDR) = byte;
}
