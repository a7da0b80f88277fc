/* The nRF52833, with UART0 on the board's pins. Addresses and bits are those of Nordic's
 * nrf52833.h and nrf52833_bitfields.h. The core always runs at 64 MHz. */
#include "eq_protocol.h"
#include "port.h"

#define CLOCK_START_CRYSTAL REGISTER(0x40000000)
#define CLOCK_CRYSTAL_STARTED REGISTER(0x40000100)
#define FICR_REVISION REGISTER(0x10000134)
#define UICR_APPROTECT REGISTER(0x10001208)
#define APPROTECT_DISABLE REGISTER(0x40000558)
#define NVMC_ICACHECNF REGISTER(0x4001E540)
#define UART_START_RX REGISTER(0x40002000)
#define UART_START_TX REGISTER(0x40002008)
#define UART_RX_READY REGISTER(0x40002108)
#define UART_TX_READY REGISTER(0x4000211C)
#define UART_INTENSET REGISTER(0x40002304)
#define UART_ENABLE REGISTER(0x40002500)
#define UART_PSEL_TXD REGISTER(0x4000250C)
#define UART_PSEL_RXD REGISTER(0x40002514)
#define UART_RXD REGISTER(0x40002518)
#define UART_TXD REGISTER(0x4000251C)
#define UART_BAUDRATE REGISTER(0x40002524)
#define UART_CONFIG REGISTER(0x4000256C)
#define GPIO(pin, offset) REGISTER(0x50000000 + (pin) / 32 * 0x300 + (offset))
#define GPIO_OUTSET(pin) GPIO(pin, 0x508)
#define GPIO_PIN_CNF(pin) GPIO(pin, 0x700 + (pin) % 32 * 4)

/* The chip has one UART, so the board has one console. */
#define CONSOLE(uart, tx, rx) enum { TX_PIN = tx, RX_PIN = rx };
CONSOLES

enum {
    PIN_OUTPUT = 3, PIN_INPUT_PULL_UP = 3 << 2,
    UART_ON = 4, BAUD_115200 = 0x01D7E000, INTEN_RX_READY = 1 << 2, UART_IRQ = 2,
    CRYSTAL_WAIT = 50 * SHORT_WAIT
};
typedef char the_baud_rate_matches[EQ_BAUD == 115200 ? 1 : -1];

uint32_t port_init(void)
{
    /* After the first revision, the debug port stays locked unless firmware repeats the setting
     * that the UICR has, as Nordic's system_nrf52_approtect.h does. */
    if (FICR_REVISION != 0) {
        APPROTECT_DISABLE = UICR_APPROTECT;
    }

    /* Without the crystal the core runs at the same rate, less accurately. */
    CLOCK_CRYSTAL_STARTED = 0;
    CLOCK_START_CRYSTAL = 1;
    core_wait(&CLOCK_CRYSTAL_STARTED, 1, 1, CRYSTAL_WAIT);
    NVMC_ICACHECNF = 1;

    GPIO_OUTSET(TX_PIN) = 1u << TX_PIN % 32;
    GPIO_PIN_CNF(TX_PIN) = PIN_OUTPUT;
    GPIO_PIN_CNF(RX_PIN) = PIN_INPUT_PULL_UP;
    UART_ENABLE = 0;
    UART_PSEL_TXD = TX_PIN;
    UART_PSEL_RXD = RX_PIN;
    UART_BAUDRATE = BAUD_115200;
    UART_CONFIG = 0;
    UART_INTENSET = INTEN_RX_READY;
    UART_ENABLE = UART_ON;
    UART_START_RX = 1;
    UART_START_TX = 1;
    core_wake_on(UART_IRQ);
    return CLOCK_HZ;
}

uint8_t port_receive(void)
{
    while (!UART_RX_READY) {
        core_sleep();
    }
    UART_RX_READY = 0; /* the read below raises the event again if another byte is waiting */
    return (uint8_t)UART_RXD;
}

void port_send(uint8_t byte)
{
    UART_TX_READY = 0;
    UART_TXD = byte;
    core_wait(&UART_TX_READY, 1, 1, SHORT_WAIT);
}
