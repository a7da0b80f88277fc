/* The direct convolution: from a tile's sums to codes. */
#include "direct.h"

#if EQ_ARM_DSP

/* Does what eq_codes_of() does, from the last channel down, with each record loaded once for three
 * pixels.
 *
 *   r0 sums   r1 records   r2 where codes go   r3 its start   r4-r6 thresholds   r7-r9 sums
 *   r10, r11, ip misses   lr a difference   [sp] the records at the end of this qword */
#define MISS(misses, sum, limit)                                                                  \
    "sub lr, " #sum ", " #limit "\n add " #misses ", " #misses ", lr, lsr #31\n"
#define PIXEL(misses, sum)                                                                        \
    "lsl " #misses ", " #misses ", #2\n" MISS(misses, sum, r4) MISS(misses, sum, r5)              \
    MISS(misses, sum, r6)
#define CHANNEL                                                                                   \
    "ldr r4, [r1, #-12]!\n ldr r7, [r0, #-12]!\n ldr r5, [r1, #4]\n ldr r8, [r0, #4]\n"           \
    "ldr r6, [r1, #8]\n ldr r9, [r0, #8]\n" PIXEL(r10, r7) PIXEL(r11, r8) PIXEL(ip, r9)

typedef char the_assembly_knows_this_size[EQ_BATCH_QWORDS == 8 ? 1 : -1];

static EQ_ASSEMBLY void threshold_qwords(EQ_UNUSED const int32_t *sums_end,
                                         EQ_UNUSED const int32_t *records_end,
                                         EQ_UNUSED uint32_t *codes_end, EQ_UNUSED uint32_t *codes)
{
    __asm__("push {r3-r11, lr}\n"
            "1: sub r4, r1, #16 * 12\n str r4, [sp]\n"
            "2: .rept 2\n" CHANNEL ".endr\n ldr r4, [sp]\n cmp r1, r4\n bne 2b\n"
            "subs r2, #4\n mvn r4, r10\n mvn r5, r11\n mvn r6, ip\n"
            "str r4, [r2]\n str r5, [r2, #32]\n str r6, [r2, #64]\n cmp r2, r3\n bne 1b\n"
            "pop {r3-r11, pc}");
}

#endif

void eq_threshold_tile(const int32_t *sums, const int32_t *records, uint32_t count,
                       uint32_t codes[EQ_TILE_PIXELS][EQ_BATCH_QWORDS])
{
    uint32_t done = 0;
#if EQ_ARM_DSP
    if ((done = count - count % EQ_QWORD_CODES)) {
        EQ_CALL(threshold_qwords)(sums + EQ_TILE_PIXELS * done, records + 3 * done,
                                  codes[0] + done / EQ_QWORD_CODES, codes[0]);
    }
#endif
    for (; done < count; done += EQ_QWORD_CODES) {
        for (uint32_t i = 0; i < EQ_TILE_PIXELS; i++) {
            codes[i][done / EQ_QWORD_CODES] =
                eq_codes_of(sums + EQ_TILE_PIXELS * done + i, EQ_TILE_PIXELS, records + 3 * done,
                            eq_min(count - done, EQ_QWORD_CODES));
        }
    }
}
