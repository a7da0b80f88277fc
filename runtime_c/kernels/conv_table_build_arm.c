/* Table kn2row: building tables, in Thumb-2. conv_table_build.c is its portable form. */
#include "conv_table.h"
#include "gray_walk.h"

#if EQ_BY_PLANE

/* The first twelve instructions do what eq_quads_of() does. A plane takes 300 cycles.
 *
 *   r0 table   r1 sum   r2-r6 channels   r7 tables   r8-r11 quads   ip the end   lr a mask */
#define CHANNEL(to, quad, bit) "and " #to ", lr, " #quad ", lsr #" #bit "\n"
#define SWAP(even, odd)                                                                           \
    "eor r1, " #odd ", " #even ", lsr #8\n uxtb16 r1, r1\n"                                       \
    "eor " #even ", " #even ", r1, lsl #8\n eor " #odd ", " #odd ", r1\n"

EQ_ASSEMBLY void eq_table_build(EQ_UNUSED uint32_t *entries, EQ_UNUSED uint32_t planes,
                                EQ_UNUSED uint32_t tables)
{
    __asm__("push {r4-r11, lr}\n add ip, r0, r1, lsl #9\n mov r7, r2\n mov lr, #0x03030303\n"
            "1: ldm r0, {r2-r5}\n pkhbt r8, r2, r4, lsl #16\n pkhtb r10, r4, r2, asr #16\n"
            "pkhbt r9, r3, r5, lsl #16\n pkhtb r11, r5, r3, asr #16\n" SWAP(r8, r9) SWAP(r10, r11)
            "and r2, lr, r8\n" CHANNEL(r3, r8, 2) CHANNEL(r4, r8, 4) CHANNEL(r5, r8, 6)
            "and r6, lr, r9\n movs r1, #0\n" EQ_WALK_32 "adds r0, #128\n cmp r7, #2\n blo 2f\n"
            CHANNEL(r2, r9, 2) CHANNEL(r3, r9, 4) CHANNEL(r4, r9, 6) "and r5, lr, r10\n"
            CHANNEL(r6, r10, 2) "movs r1, #0\n" EQ_WALK_32 "cmp r7, #2\n beq 2f\n adds r0, #128\n"
            CHANNEL(r2, r10, 4) CHANNEL(r3, r10, 6) "and r4, lr, r11\n"
            CHANNEL(r5, r11, 2) CHANNEL(r6, r11, 4) "movs r1, #0\n add r8, r0, #256\n"
            "3:" EQ_WALK_32 "adds r0, #128\n" CHANNEL(r1, r11, 6) "cmp r0, r8\n bne 3b\n"
            "cmp r0, ip\n bne 1b\n pop {r4-r11, pc}\n"
            "2: add r0, #384\n cmp r0, ip\n bne 1b\n pop {r4-r11, pc}");
}

#endif
