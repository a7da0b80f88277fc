/* Erases and programs the model's slot, through the boot ROM. It reports no failure: the image's
 * CRC shows one. */
#include "rp2.h"

enum {
    FLASH_START = 0x10000000, SECTOR_BYTES = 4096, BLOCK_BYTES = 65536, BLOCK_ERASE_COMMAND = 0xD8,
    RAM_CODE_BYTES = 512 /* firmware.ld checks this */
};

extern const uint32_t link_ram_code_start[], link_ram_code_end[];

void rp2_run_in_ram(ram_function function, const flash_job *job, const uint32_t *extra)
{
    volatile uint32_t copy[RAM_CODE_BYTES / 4];
    const uint32_t start = (uint32_t)link_ram_code_start;
    for (uint32_t i = 0; i < ((uint32_t)link_ram_code_end - start) / 4; i++) {
        copy[i] = link_ram_code_start[i];
    }
    __asm__ volatile("dsb; isb" ::: "memory");
    ((ram_function)((uint32_t)copy + (uint32_t)function - start))(job, extra);
    (void)copy[0]; /* the copy must outlive the call */
}

static void change_flash(uint32_t code, const uint8_t *start, uint32_t a, uint32_t b, uint32_t c)
{
    const flash_job job = {chip_rom_function(ROM_CODE('I', 'F')),
                           chip_rom_function(ROM_CODE('E', 'X')),
                           chip_rom_function(code),
                           chip_rom_function(ROM_CODE('F', 'C')),
                           {(uint32_t)start - FLASH_START, a, b, c}};
    chip_run_flash_job(&job);
}

const uint8_t *port_erase(const uint8_t *start)
{
    if ((uint32_t)start % SECTOR_BYTES) {
        return 0;
    }
    change_flash(ROM_CODE('R', 'E'), start, SECTOR_BYTES, BLOCK_BYTES, BLOCK_ERASE_COMMAND);
    return start + SECTOR_BYTES;
}

bool port_program(const uint8_t *start, const uint32_t *words, uint32_t bytes)
{
    change_flash(ROM_CODE('R', 'P'), start, (uint32_t)words, bytes, 0);
    return true;
}
