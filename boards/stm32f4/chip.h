/* The STM32F4. Addresses and bits are those of ST's stm32f401xe.h and stm32f446xx.h
 * (cmsis_device_f4); the F411 shares them. */
#ifndef CHIP_H
#define CHIP_H

#include "port.h"

#define RCC_GPIO_ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(APB1ENR)
#define DBGMCU_CR REGISTER(0xE0042004)
#define FLASH_ACR REGISTER(0x40023C00)
#define FLASH_KEYR REGISTER(0x40023C04)
#define FLASH_SR REGISTER(0x40023C0C)
#define FLASH_CR REGISTER(0x40023C10)

/* Each serial port is an stm32_uart. Only the F446 has USART3, UART4 and UART5. */
#define USART1 {0x40011000, APB2ENR, 4, 2, 7, 37, 0}
#define USART2 {0x40004400, APB1ENR, 17, 1, 7, 38, 0}
#define USART3 {0x40004800, APB1ENR, 18, 1, 7, 39, 0}
#define UART4 {0x40004C00, APB1ENR, 19, 1, 8, 52, 0}
#define UART5 {0x40005000, APB1ENR, 20, 1, 8, 53, 0}
#define USART6 {0x40011400, APB2ENR, 5, 2, 8, 71, 0}

enum {
    HSI_HZ = 16000000, ACR_PREFETCH_AND_CACHES = 7 << 8,
    GPIOA = 0x40020000, APB1ENR = 0x40023840, APB2ENR = 0x40023844,
    USART_STATUS = 0x00, USART_RDR = 0x04, USART_TDR = 0x04, USART_BRR = 0x08, USART_CR1 = 0x0C,
    CR1_UE = 1 << 13, CR3_SETTINGS = 0,
    SR_ERRORS = 0x1F2, CR_SER = 1 << 1, CR_SNB = 3,
    CR_PROGRAM_SIZE = 2 << 8 /* flash takes 32 bits at a time, which needs 2.7 V */
};

/* Every pin of an STM32F4 has its supply from reset. */
static inline void supply_pin(uint32_t pin) { (void)pin; }

/* The FLASH_CR value that erases the sector starting at `offset`, or 0 if none starts there.
 * Sectors are four of 16 KiB, one of 64 KiB, and then 128 KiB each. */
static inline uint32_t erase_command(uint32_t offset, uint32_t *bytes)
{
    const uint32_t sector = offset < 0x10000 ? offset / 0x4000 : 4 + offset / 0x20000;
    *bytes = sector < 4 ? 0x4000 : sector == 4 ? 0x10000 : 0x20000;
    return offset % *bytes ? 0 : CR_PROGRAM_SIZE | CR_SER | sector << CR_SNB;
}

#endif
