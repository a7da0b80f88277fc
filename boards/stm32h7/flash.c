/* Erases and programs the model's slot. chip.h names the source. Each of the two banks has eight
 * sectors and a controller of its own, and the core stalls while it reads from a busy one. */
#include "stm32.h"

#define BANK(address, offset) \
    REGISTER(0x52002000 + ((uint32_t)(address) - FLASH_START) / BANK_BYTES * 0x100 + (offset))
#define FLASH_KEYR(address) BANK(address, 0x04)
#define FLASH_CR(address) BANK(address, 0x0C)
#define FLASH_SR(address) BANK(address, 0x10)
#define FLASH_CCR(address) BANK(address, 0x14)
#define SCB_DCIMVAC REGISTER(0xE000EF5C)
#define KEY_1 0x45670123u
#define KEY_2 0xCDEF89ABu

enum {
    FLASH_START = 0x08000000, BANK_BYTES = 0x100000, SECTOR_BYTES = 0x20000, CACHE_LINE_BYTES = 32,
    CR_LOCK = 1 << 0, CR_PG = 1 << 1, CR_SER = 1 << 2, CR_BY_32_BITS = 2 << 4, CR_START = 1 << 7,
    CR_SNB = 8, SR_BUSY_OR_QUEUED = 1 << 0 | 1 << 2, SR_ERRORS = 0x6E0000
};

static void begin(const uint8_t *start, uint32_t command)
{
    if (FLASH_CR(start) & CR_LOCK) {
        FLASH_KEYR(start) = KEY_1;
        FLASH_KEYR(start) = KEY_2;
    }
    FLASH_CCR(start) = SR_ERRORS;
    FLASH_CR(start) = CR_BY_32_BITS | command;
    __asm__ volatile("dsb; isb" ::: "memory");
}

/* Waits for the controller, locks it, and drops the changed bytes from the data cache. An erase
 * takes up to 4 s, which at this clock is several long waits. */
static bool finish(const uint8_t *start, uint32_t bytes)
{
    bool is_done = false;
    __asm__ volatile("dsb; isb" ::: "memory");
    for (uint32_t tries = 0; tries < 4 && !is_done; tries++) {
        is_done = core_wait(&FLASH_SR(start), SR_BUSY_OR_QUEUED, 0, LONG_WAIT);
    }
    const bool succeeded = is_done && !(FLASH_SR(start) & SR_ERRORS);
    FLASH_CR(start) = CR_BY_32_BITS | CR_LOCK;
    for (uint32_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES) {
        SCB_DCIMVAC = (uint32_t)start + offset;
    }
    __asm__ volatile("dsb; isb" ::: "memory");
    return succeeded;
}

const uint8_t *port_erase(const uint8_t *start)
{
    if ((uint32_t)start % SECTOR_BYTES) {
        return 0;
    }
    begin(start, CR_SER | (uint32_t)start % BANK_BYTES / SECTOR_BYTES << CR_SNB);
    FLASH_CR(start) |= CR_START;
    return finish(start, SECTOR_BYTES) ? start + SECTOR_BYTES : 0;
}

bool port_program(const uint8_t *start, const uint32_t *words, uint32_t bytes)
{
    for (const uint8_t *end = start + bytes; start != end; start += WRITE_BYTES) {
        begin(start, CR_PG);
        for (uint32_t offset = 0; offset < WRITE_BYTES; offset += 4) {
            REGISTER((uint32_t)start + offset) = *words++;
        }
        if (!finish(start, WRITE_BYTES)) {
            return false;
        }
    }
    return true;
}
