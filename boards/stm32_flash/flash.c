/* Erases and programs the model's slot. These bits are the same in ST's stm32f446xx.h and
 * stm32l476xx.h. The core stalls while the bank that it runs from is busy. */
#include "stm32.h"

#define KEY_1 0x45670123u
#define KEY_2 0xCDEF89ABu
#define CR_LOCK 0x80000000u

enum { CR_PG = 1 << 0, CR_STRT = 1 << 16, SR_BSY = 1 << 16 };
enum { ACR_DCEN = 1 << 10, ACR_DCRST = 1 << 12 };

/* The data cache must not keep what is about to change, and on the L4 it must be off. */
static void unlock(void)
{
    FLASH_ACR &= ~(uint32_t)ACR_DCEN;
    if (FLASH_CR & CR_LOCK) {
        FLASH_KEYR = KEY_1;
        FLASH_KEYR = KEY_2;
    }
    FLASH_SR = SR_ERRORS;
}

static bool succeeds(void)
{
    __asm__ volatile("dsb" ::: "memory");
    return core_wait(&FLASH_SR, SR_BSY, 0, LONG_WAIT) && !(FLASH_SR & SR_ERRORS);
}

static void lock(void)
{
    FLASH_CR = CR_LOCK;
    FLASH_ACR |= ACR_DCRST;
    FLASH_ACR &= ~(uint32_t)ACR_DCRST;
    FLASH_ACR |= ACR_DCEN;
}

const uint8_t *port_erase(const uint8_t *start)
{
    uint32_t bytes;
    const uint32_t command = erase_command((uint32_t)start - 0x08000000, &bytes);
    if (!command) {
        return 0;
    }
    unlock();
    FLASH_CR = command;
    FLASH_CR = command | CR_STRT;
    const bool erased = succeeds();
    lock();
    return erased ? start + bytes : 0;
}

bool port_program(const uint8_t *start, const uint32_t *words, uint32_t bytes)
{
    bool written = true;
    unlock();
    FLASH_CR = CR_PROGRAM_SIZE | CR_PG;
    for (uint32_t i = 0; i < bytes / 4 && written; i++) {
        REGISTER((uint32_t)start + 4 * i) = words[i];
        __asm__ volatile("isb" ::: "memory"); /* keeps the halves of a double word in order */
        written = (i + 1) % (WRITE_BYTES / 4) || succeeds();
    }
    lock();
    return written;
}
