/* The STM32H743xI. Addresses and bits are those of ST's stm32h743xx.h. */
#ifndef CHIP_H
#define CHIP_H

#include "port.h"

#define RCC_GPIO_ENR REGISTER(0x580244E0)
#define DBGMCU_CR REGISTER(0x5C001004)

/* Each serial port is an stm32_uart. */
#define USART1 {0x40011000, APB2ENR, 4, 2, 7, 37, 0}
#define USART2 {0x40004400, APB1LENR, 17, 1, 7, 38, 0}
#define USART3 {0x40004800, APB1LENR, 18, 1, 7, 39, 0}

enum {
    HSI_HZ = 64000000,
    GPIOA = 0x58020000, APB1LENR = 0x580244E8, APB2ENR = 0x580244F0,
    USART_CR1 = 0x00, USART_BRR = 0x0C, USART_STATUS = 0x1C, USART_RDR = 0x24, USART_TDR = 0x28,
    CR1_UE = 1 << 0, CR3_SETTINGS = 1 << 12 /* OVRDIS: an overrun sets no flag to clear */
};

/* Every pin of an STM32H743 has its supply from reset. */
static inline void supply_pin(uint32_t pin) { (void)pin; }

#endif
