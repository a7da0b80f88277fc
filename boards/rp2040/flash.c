/* The RP2040's boot ROM, and how its flash is read. Registers are those of pico-sdk's regs/ssi.h
 * and regs/pads_qspi.h, and the ROM's table is that of its bootrom_constants.h.
 *
 * The second boot stage reads one bit at a time, which every flash chip can. Winbond's chips, which
 * Picos have, are then switched to four bits at twice the rate. Other makers give the commands for
 * that other meanings, so theirs stay as they are. */
#include "rp2.h"

#define SSI(offset) REGISTER(0x18000000 + (offset))
#define SSI_CTRLR0 SSI(0x00)
#define SSI_CTRLR1 SSI(0x04)
#define SSI_ENABLE SSI(0x08)
#define SSI_BAUDR SSI(0x14)
#define SSI_STATUS SSI(0x28)
#define SSI_DATA SSI(0x60)
#define SSI_SAMPLE_DELAY SSI(0xF0)
#define SSI_SPI_CTRLR0 SSI(0xF4)
#define QSPI_PAD(number) REGISTER(0x40020004 + 4 * (number)) /* the clock, then four data pins */

enum {
    ROM_TABLE = 0x14, ROM_LOOKUP = 0x18,
    STATUS_BUSY = 1 << 0, STATUS_TX_EMPTY = 1 << 2,
    EXCHANGE_BYTES = 7 << 16, READ_WORDS = 31 << 16 | 3 << 8, FOUR_BITS = 2 << 21,
    COMMAND_8_BITS = 2 << 8, ADDRESS_24_BITS = 6 << 2,
    QUAD_ADDRESS = 8 << 2 | 4 << 11, /* 24 bits of address, 8 of mode, and 4 clocks to wait */
    ADDRESS_IS_QUAD = 1, ALL_IS_QUAD = 2,
    PAD_STRONG_AND_FAST = 2 << 4 | 1, PAD_SCHMITT = 1 << 1,
    READ = 0x03, READ_MAKER = 0x9F, READ_STATUS_2 = 0x35, READ_QUAD = 0xEB,
    WINBOND = 0xEF, QUAD_ENABLED = 1 << 1,
    STAY_IN_QUAD = 0xA0 /* with this mode, the next read needs no command */
};

/* Sends two frames as one transfer. */
INLINE void transfer(uint32_t command, uint32_t argument)
{
    SSI_DATA = command;
    SSI_DATA = argument;
    for (uint32_t tries = SHORT_WAIT; tries; tries--) {
        if ((SSI_STATUS & (STATUS_BUSY | STATUS_TX_EMPTY)) == STATUS_TX_EMPTY) {
            break;
        }
    }
}

INLINE uint32_t ask(uint32_t command)
{
    transfer(command, 0);
    (void)SSI_DATA;
    return SSI_DATA;
}

RAM_CODE static void map_flash_after(const flash_job *job, const uint32_t *extra)
{
    (void)extra;
    if (job) {
        call_rom(job);
    }
    SSI_ENABLE = 0;
    SSI_BAUDR = 4; /* the plain read allows 50 MHz */
    SSI_SAMPLE_DELAY = 0;
    SSI_CTRLR0 = EXCHANGE_BYTES;
    SSI_CTRLR1 = 0;
    SSI_ENABLE = 1;
    const bool is_quad = ask(READ_MAKER) == WINBOND && ask(READ_STATUS_2) & QUAD_ENABLED;
    SSI_ENABLE = 0;
    if (is_quad) {
        QSPI_PAD(0) = PAD_STRONG_AND_FAST;
        for (uint32_t pad = 1; pad <= 4; pad++) {
            QSPI_PAD(pad) &= ~(uint32_t)PAD_SCHMITT;
        }
        SSI_BAUDR = 2;
        SSI_SAMPLE_DELAY = 1;
        SSI_CTRLR0 = READ_WORDS | FOUR_BITS;
        SSI_SPI_CTRLR0 = COMMAND_8_BITS | QUAD_ADDRESS | ADDRESS_IS_QUAD;
        SSI_ENABLE = 1;
        transfer(READ_QUAD, STAY_IN_QUAD);
        SSI_ENABLE = 0;
        SSI_SPI_CTRLR0 = (uint32_t)STAY_IN_QUAD << 24 | QUAD_ADDRESS | ALL_IS_QUAD;
    } else {
        SSI_CTRLR0 = READ_WORDS;
        SSI_SPI_CTRLR0 = READ << 24 | COMMAND_8_BITS | ADDRESS_24_BITS;
    }
    SSI_ENABLE = 1;
}

void chip_run_flash_job(const flash_job *job) { rp2_run_in_ram(map_flash_after, job, 0); }

void chip_start_flash(void) { chip_run_flash_job(0); }

rom_function chip_rom_function(uint32_t code)
{
    const rom_function look_up = (rom_function)rom_pointer(ROM_LOOKUP);
    return (rom_function)look_up(rom_pointer(ROM_TABLE), code, 0, 0);
}

void chip_enter_boot_rom(void) { chip_rom_function(ROM_CODE('U', 'B'))(0, 0, 0, 0); }
