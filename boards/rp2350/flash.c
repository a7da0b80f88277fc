/* The RP2350's boot ROM, which has already found the fastest way to read the flash. Constants are
 * those of pico-sdk's bootrom_constants.h and picobin.h. */
#include "rp2.h"

enum {
    ROM_LOOKUP = 0x16, ARM_SECURE_FUNCTION = 4,
    BOOT_RAM = 0x400E0000, MAPPING_WORDS = 64,
    REBOOT_TO_BOOTSEL = 0x002, REBOOT_NEVER_RETURNS = 0x100, REBOOT_DELAY_MS = 10
};

/* The ROM starts only an image that has this block within its first 4 KiB: a start marker, the
 * image's type (a secure Arm program for this chip), the last item, no next block, an end marker. */
__attribute__((section(".image_def"), used)) static const uint32_t image_definition[] = {
    0xFFFFDED3u, 0x10210142u, 0x000001FFu, 0, 0xAB123579u};

RAM_CODE static void map_flash_after(const flash_job *job, const uint32_t *mapping_code)
{
    call_rom(job);
    ((void (*)(void))((uint32_t)mapping_code + 1))();
}

/* The ROM leaves the code that maps the flash again in its own RAM, where code cannot run. */
void chip_run_flash_job(const flash_job *job)
{
    uint32_t mapping_code[MAPPING_WORDS];
    for (uint32_t i = 0; i < MAPPING_WORDS; i++) {
        mapping_code[i] = REGISTER(BOOT_RAM + 4 * i);
    }
    rp2_run_in_ram(map_flash_after, job, mapping_code);
}

void chip_start_flash(void) {}

rom_function chip_rom_function(uint32_t code)
{
    return (rom_function)((rom_function)rom_pointer(ROM_LOOKUP))(code, ARM_SECURE_FUNCTION, 0, 0);
}

void chip_enter_boot_rom(void)
{
    const rom_function reboot = chip_rom_function(ROM_CODE('R', 'B'));
    reboot(REBOOT_TO_BOOTSEL | REBOOT_NEVER_RETURNS, REBOOT_DELAY_MS, 0, 0);
}
