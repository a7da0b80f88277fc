/* Table kn2row: from accumulators to codes, two 16-bit lanes at a time.
 *
 * A lane is 0x8000 + dot product, and so is a threshold. That lies within one past the channel's
 * range, so their difference fits the lane, and its top bit tells which is larger. */
#include "conv_table.h"

#define SIGNS 0x80008000u

enum { OCTET = 8 }; /* the codes that fit a 16-bit lane */

#if EQ_ARM_DSP

/* The middle threshold gives a code's upper bit, and selects the one that gives its lower bit. That
 * is 20 cycles for a channel's four lanes.
 *
 * It is for layers whose sums span less than 2^14. The top two bits of a difference are then 11 or
 * 00, and 01 or 10 where the threshold's top bit is flipped: the code less one, modulo four. An
 * octet ends when its codes have pushed a marker bit out.
 *
 *   r0 accumulators   r1 bytes between even and odd   r2 records   r3-r5 thresholds   r6, r7 lanes
 *   r8, r9 0x8000 - A   r10, r11 codes   ip a difference   lr the end of where codes go, and [sp]
 *   its start */
#define LANES(lanes, base, codes)                                                                 \
    "add " #lanes ", " #base ", " #lanes ", lsl #1\n usub16 ip, " #lanes ", r4\n sel ip, r5, r3\n" \
    "usub16 ip, " #lanes ", ip\n and ip, ip, #0xC000C000\n"                                       \
    "orrs " #codes ", ip, " #codes ", lsr #2\n"
#define CHANNEL                                                                                   \
    "ldr r4, [r2, #4]\n ldr r5, [r2, #8]\n ldr r3, [r2], #12\n ldr r6, [r0]\n ldr r7, [r0, r1]\n" \
    "add r0, r0, r1, lsl #1\n eor r5, r5, #0x80008000\n" LANES(r6, r8, r10) LANES(r7, r9, r11)
#define STORE(codes, at)                                                                          \
    "and r5, " #codes ", #0x55555555\n eor r5, " #codes ", r5, lsl #1\n eor r5, r5, #0x55555555\n" \
    "strh r5, [r3, #" #at "]\n lsrs r5, #16\n strh r5, [r3, #" #at " + 64]\n"

typedef char the_assembly_knows_this_size[EQ_BATCH_QWORDS == 8 ? 1 : -1];

static EQ_ASSEMBLY void threshold_octets(EQ_UNUSED const eq_word_sums *word,
                                         EQ_UNUSED const uint32_t *records,
                                         EQ_UNUSED uint32_t *codes, EQ_UNUSED uint32_t octets)
{
    __asm__("push {r2, r4-r11, lr}\n add lr, r2, r3, lsl #1\n mov r2, r1\n"
            "ldm r0, {r0, r1, r8, r9}\n"
            "lsls r1, r1, #2\n rsb r8, r8, #0x80008000\n rsb r9, r9, #0x80008000\n"
            "1: mov r10, #0\n mov r11, #0x8000\n 2: .rept 4\n" CHANNEL ".endr\n bcc 2b\n"
            "ldr r3, [sp]\n" STORE(r10, 0) STORE(r11, 32)
            "adds r3, #2\n str r3, [sp]\n cmp r3, lr\n bne 1b\n"
            "pop {r2, r4-r11, pc}");
}

#endif

/* The thresholds ascend, so the middle one is the code's upper bit, and the parity of all three is
 * its lower bit. `lanes` has another 0x8000 added, so that no lane borrows. */
EQ_INLINE uint32_t shift_in(uint32_t codes, uint32_t lanes, const uint32_t *record)
{
    const uint32_t upper = lanes - record[1];
    const uint32_t lower = (lanes - record[0]) ^ upper ^ (lanes - record[2]);
    return (upper & SIGNS) | ((lower & SIGNS) | codes >> 1) >> 1;
}

/* Thresholds two lanes of up to eight channels. */
EQ_NOINLINE uint32_t threshold_pair(const uint32_t *acc, uint32_t stride, uint32_t base,
                                    const uint32_t *record, uint32_t count)
{
    uint32_t codes = 0;
    for (uint32_t i = 0; i < count; i++, record += 3) {
        codes = shift_in(codes, base + 2 * acc[i * stride], record);
    }
    return codes >> 2 * (OCTET - count);
}

EQ_COLD void eq_table_threshold(const eq_word_sums *word, const uint32_t *records, uint32_t count,
                                uint32_t codes[EQ_LANES][EQ_BATCH_QWORDS])
{
    const uint32_t stride = 2 * word->words, *acc = word->acc;
    uint32_t done = 0;
#if EQ_ARM_DSP
    if (count >= OCTET && word->is_narrow) {
        EQ_CALL(threshold_octets)(word, records, codes[0], count / OCTET);
        done = count - count % OCTET;
    }
#endif
    for (; done < count; done += OCTET) {
        for (uint32_t lane = 0; lane < 2; lane++) {
            const uint32_t two =
                threshold_pair(acc + done * stride + lane * word->words, stride,
                               2 * SIGNS - word->all[lane], records + 3 * done,
                               eq_min(count - done, OCTET));
            uint32_t *low = &codes[lane][done / EQ_QWORD_CODES];
            uint32_t *high = &codes[lane + 2][done / EQ_QWORD_CODES];
            if (done % EQ_QWORD_CODES) {
                *low = (*low & 0xFFFF) | two << 16;
                *high = (*high & 0xFFFF) | (two & 0xFFFF0000u);
            } else {
                *low = two;
                *high = two >> 16;
            }
        }
    }
}
