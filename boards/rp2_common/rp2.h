/* What the RP2040 and the RP2350 share. Each one's chip.h has the addresses that differ. */
#ifndef RP2_H
#define RP2_H

#include "chip.h"

#define INLINE static inline __attribute__((always_inline))
#define ROM_CODE(first, second) ((uint32_t)(first) | (uint32_t)(second) << 8)

/* No function that is called through this type takes more than four words. */
typedef uint32_t (*rom_function)(uint32_t, uint32_t, uint32_t, uint32_t);

/* One erase or program, as calls of the boot ROM in the order of pico-sdk's flash.c. */
typedef struct {
    rom_function connect, exit_xip, change, flush_cache;
    uint32_t arguments[4];
} flash_job;

/* Each chip gives these four. */
rom_function chip_rom_function(uint32_t code);
void chip_start_flash(void);
void chip_run_flash_job(const flash_job *job);
void chip_enter_boot_rom(void);

/* Flash cannot be read while it is changed, so one function of each chip is marked RAM_CODE, and is
 * copied to the stack to run. It must call only through pointers, and use no constant tables. */
#define RAM_CODE __attribute__((section(".ram_code"), noinline))
typedef void (*ram_function)(const flash_job *job, const uint32_t *extra);
void rp2_run_in_ram(ram_function function, const flash_job *job, const uint32_t *extra);

INLINE void call_rom(const flash_job *job)
{
    job->connect(0, 0, 0, 0);
    job->exit_xip(0, 0, 0, 0);
    job->change(job->arguments[0], job->arguments[1], job->arguments[2], job->arguments[3]);
    job->flush_cache(0, 0, 0, 0);
}

/* The ROM's pointers have 16 bits. The empty assembly keeps GCC from taking so low an address for
 * a null pointer. */
INLINE uint32_t rom_pointer(uint32_t address)
{
    __asm__("" : "+r"(address));
    return *(const uint16_t *)address;
}

/* The USB serial port. usb_receive() serves the bus, and returns the next byte or -1. */
void usb_start(void);
int usb_receive(void);
void usb_send(uint8_t byte);

#endif
