/* What the STM32 families share. Each family's chip.h has the addresses that differ. */
#ifndef STM32_H
#define STM32_H

#include "chip.h"

typedef struct {
    uint32_t core_hz, apb1_hz, apb2_hz;
} stm32_clocks;

/* A serial port. Each family's chip.h has the initialiser of each, under the port's name. */
typedef struct {
    uint32_t base;
    uint32_t clock_register; /* the address of the RCC register that has `clock_bit` */
    uint8_t clock_bit;
    uint8_t bus;      /* 1 for APB1, or 2 for APB2 */
    uint8_t function; /* the alternate function that joins a pin to the port */
    uint8_t interrupt;
    uint8_t divisor_shift; /* 8 for an LPUART, whose divisor counts in 256ths */
} stm32_uart;

/* Runs the core at CLOCK_HZ from the internal oscillator, so that no board's crystal matters, or
 * at HSI_HZ if the PLL does not start. */
void stm32_start_clocks(stm32_clocks *clocks);

#endif
