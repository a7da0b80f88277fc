/* Losing power while flash is written can leave a double word that raises an NMI when it is read.
 * Carrying on lets the image's CRC refuse the model, where a restart would only read it again. */
#include "chip.h"

#ifdef FAMILY_STM32L4PLUS
#define ECCR_DOUBLE_ERROR 0xA0000000u /* one bit for each half of a 128-bit read */
#else
#define ECCR_DOUBLE_ERROR 0x80000000u
#endif

void port_on_nmi(void)
{
    if (!(FLASH_ECCR & ECCR_DOUBLE_ERROR)) {
        core_restart();
    }
    FLASH_ECCR = ECCR_DOUBLE_ERROR;
    __asm__ volatile("dsb" ::: "memory");
}
