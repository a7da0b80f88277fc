/* The STM32L476xG and the STM32L4R5xI. Addresses and bits are those of ST's stm32l476xx.h and
 * stm32l4r5xx.h. */
#ifndef CHIP_H
#define CHIP_H

#include "port.h"

#define RCC_GPIO_ENR REGISTER(0x4002104C)
#define PWR_CR2 REGISTER(0x40007004)
#define DBGMCU_CR REGISTER(0xE0042004)
#define FLASH_ACR REGISTER(0x40022000)
#define FLASH_KEYR REGISTER(0x40022008)
#define FLASH_SR REGISTER(0x40022010)
#define FLASH_CR REGISTER(0x40022014)
#define FLASH_ECCR REGISTER(0x40022018)
#define FLASH_OPTR REGISTER(0x40022020)

/* Each serial port is an stm32_uart. */
#define USART1 {0x40013800, APB2ENR, 14, 2, 7, 37, 0}
#define USART2 {0x40004400, APB1ENR1, 17, 1, 7, 38, 0}
#define USART3 {0x40004800, APB1ENR1, 18, 1, 7, 39, 0}
#define UART4 {0x40004C00, APB1ENR1, 19, 1, 8, 52, 0}
#define UART5 {0x40005000, APB1ENR1, 20, 1, 8, 53, 0}
#define LPUART1 {0x40008000, APB1ENR2, 0, 1, 8, 70, 8}

enum {
    HSI_HZ = 16000000, ACR_PREFETCH_AND_CACHES = 7 << 8,
    GPIOA = 0x48000000, APB1ENR1 = 0x40021058, APB1ENR2 = 0x4002105C, APB2ENR = 0x40021060,
    APB1_PWR = 1 << 28, PWR_IOSV = 1 << 9, GPIO_PORT_G = 6,
    USART_CR1 = 0x00, USART_BRR = 0x0C, USART_STATUS = 0x1C, USART_RDR = 0x24, USART_TDR = 0x28,
    CR1_UE = 1 << 0, CR3_SETTINGS = 1 << 12, /* OVRDIS: an overrun sets no flag to clear */
    SR_ERRORS = 0xC3FA, CR_PER = 1 << 1, CR_PNB = 3,
    CR_PROGRAM_SIZE = 0, OPTR_TWO_BANKS = 1 << 22
};

/* Port G has a supply of its own, VDDIO2, and is cut off until software declares that valid. */
static inline void supply_pin(uint32_t pin)
{
    if (pin / 16 == GPIO_PORT_G) {
        REGISTER(APB1ENR1) |= APB1_PWR;
        __asm__ volatile("dsb" ::: "memory");
        PWR_CR2 |= PWR_IOSV;
    }
}

/* The FLASH_CR value that erases the page starting at `offset`, or 0 if none starts there.
 * A bank has 256 pages, and the bank's bit lies just above the page number. */
static inline uint32_t erase_command(uint32_t offset, uint32_t *bytes)
{
#ifdef FAMILY_STM32L4PLUS
    *bytes = FLASH_OPTR & OPTR_TWO_BANKS ? 0x1000 : 0x2000;
#else
    *bytes = 0x800;
#endif
    return offset % *bytes ? 0 : CR_PER | offset / *bytes << CR_PNB;
}

#endif
