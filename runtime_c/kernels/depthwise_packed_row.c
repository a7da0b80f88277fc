/* The packed depthwise convolution's inner loops. depthwise_packed.h has the method. */
#include "depthwise_packed.h"

#define SIGNS (0x80 * EQ_EACH_BYTE)

enum { NIBBLE_TAPS = 5 };

/* `all` overflows its lanes, but taking the odd channels from it leaves the even ones. */
EQ_INLINE void sum_window(const eq_taps *taps, const uint32_t *corner, uint32_t *lanes)
{
    lanes[0] = lanes[1] = lanes[2] = lanes[3] = 0;
    for (uint32_t tap = 0; tap < taps->taps;) {
        uint32_t all = 0, odd = 0;
        EQ_UNROLL
        for (uint32_t i = 0; i < NIBBLE_TAPS; i++) {
            const uint32_t codes = corner[taps->offsets[tap]] ^ taps->flips[tap];
            all += codes;
            odd += codes >> 2 & EQ_EVEN_CODES;
            if (++tap == taps->taps) {
                break;
            }
        }
        const uint32_t even = all - (odd << 2);
        lanes[0] += even & EQ_EVEN_NIBBLES;
        lanes[1] += odd & EQ_EVEN_NIBBLES;
        lanes[2] += even >> 4 & EQ_EVEN_NIBBLES;
        lanes[3] += odd >> 4 & EQ_EVEN_NIBBLES;
    }
}

void eq_sum_window(const eq_taps *taps, const uint32_t *corner, uint32_t *lanes)
{
    uint32_t sums[EQ_LANE_WORDS];
    sum_window(taps, corner, sums);
    EQ_UNROLL
    for (uint32_t k = 0; k < EQ_LANE_WORDS; k++) {
        lanes[k] = sums[k];
    }
}

/* The thresholds ascend, so the middle one is a code's upper bit, and their parity its lower. */
EQ_INLINE uint32_t threshold(const eq_taps *taps, const uint32_t *lanes)
{
    uint32_t codes = 0;
    EQ_UNROLL
    for (uint32_t k = 0; k < EQ_LANE_WORDS; k++) {
        const uint32_t sums = lanes[k] | SIGNS, *limits = taps->limits[k];
        const uint32_t upper = sums - limits[1];
        const uint32_t lower = (sums - limits[0]) ^ upper ^ (sums - limits[2]);
        codes |= (upper & SIGNS) >> (6 - 2 * k) | (lower & SIGNS) >> (7 - 2 * k);
    }
    return codes;
}

#if EQ_ARM_DSP

/* The usual window, unrolled: taps 0 to 4 are summed in r8 and r9, and the others in r10 and r11.
 * UMAAL with a factor of one adds two taps at once. The middle threshold selects the next one, and
 * the codes' bits are gathered inverted.
 *
 *   r0 taps   r1 input, and then codes   r2-r4 codes   r5-r7 flips   ip 1   lr EQ_EVEN_CODES
 *   [sp] the eq_window_row, then the bytes of an input row */
#define LOAD_ROW(ky)                                                                              \
    "ldr r5, [r0, #48 + 12 * " #ky "]\n ldr r6, [r0, #52 + 12 * " #ky "]\n"                       \
    "ldr r7, [r0, #56 + 12 * " #ky "]\n ldr r2, [r1]\n ldr r3, [r1, #4]\n ldr r4, [r1, #8]\n"
#define FLIP(all, odd, codes, flips)                                                              \
    "eor " #all ", " #codes ", " #flips "\n and " #odd ", lr, " #all ", lsr #2\n"
#define ADD_TWO(all, odd)                                                                         \
    FLIP(r2, r5, r2, r5) FLIP(r3, r6, r3, r6)                                                     \
    "umaal " #all ", r2, r3, ip\n umaal " #odd ", r5, r6, ip\n"
/* Widens the nibbles of two sums to bytes: the low ones in `a`, and the high ones in `high`. */
#define WIDEN(a, b, high)                                                                         \
    "and " #high ", r7, " #a ", lsr #4\n and r6, r7, " #b ", lsr #4\n add " #high ", r6\n"        \
    "add " #a ", " #b "\n sub " #a ", " #a ", " #high ", lsl #4\n"
#define CODES(lanes, low, middle, high)                                                           \
    "usub8 " #middle ", " #lanes ", " #middle "\n sel " #low ", " #high ", " #low "\n"            \
    "usub8 " #low ", " #lanes ", " #low "\n and " #middle ", " #middle ", #0x80808080\n"          \
    "and " #low ", " #low ", #0x80808080\n orr r1, " #low ", r1, lsr #1\n"                        \
    "orr r1, " #middle ", r1, lsr #1\n"
#define THRESHOLD_TWO(at, a, b)                                                                   \
    "ldr r4, [r0, #" #at "]\n ldr r5, [r0, #" #at " + 4]\n ldr r6, [r0, #" #at " + 8]\n"          \
    "ldr r7, [r0, #" #at " + 12]\n ldr r10, [r0, #" #at " + 16]\n ldr r11, [r0, #" #at " + 20]\n" \
    CODES(a, r4, r5, r6) CODES(b, r7, r10, r11)

typedef char the_assembly_knows_these_places
    [offsetof(eq_taps, flips) == 48 && sizeof(eq_window_row) == 20 ? 1 : -1];

static EQ_ASSEMBLY void threshold_3x3(EQ_UNUSED const eq_taps *taps,
                                      EQ_UNUSED const eq_window_row *row,
                                      EQ_UNUSED uint32_t row_bytes)
{
    __asm__("push {r2, r4-r11, lr}\n ldm r1, {r1-r5}\n push {r1-r5}\n"
            "mov ip, #1\n mov lr, #0x33333333\n"
            "1: ldr r11, [sp, #20]\n" LOAD_ROW(0) "add r1, r11\n"
            FLIP(r8, r9, r4, r7) ADD_TWO(r8, r9)
            LOAD_ROW(1) "add r1, r11\n" ADD_TWO(r8, r9) FLIP(r10, r11, r4, r7)
            LOAD_ROW(2) ADD_TWO(r10, r11) FLIP(r4, r7, r4, r7) "add r10, r4\n add r11, r7\n"
            "sub r8, r8, r9, lsl #2\n sub r10, r10, r11, lsl #2\n mov r7, #0x0F0F0F0F\n"
            WIDEN(r8, r10, r2) WIDEN(r9, r11, r3) "movs r1, #0\n"
            THRESHOLD_TWO(0, r8, r9) THRESHOLD_TWO(24, r2, r3) "mvns r7, r1\n"
            "ldm sp, {r1-r5}\n str r7, [r3]\n add r1, r1, r2, lsl #2\n add r3, r3, r4, lsl #2\n"
            "subs r5, #1\n str r1, [sp]\n str r3, [sp, #8]\n str r5, [sp, #16]\n bne 1b\n"
            "add sp, #24\n pop {r4-r11, pc}");
}

#endif

void eq_threshold_windows(const eq_taps *taps, const eq_window_row *row)
{
#if EQ_ARM_DSP
    if (taps->is_3x3) {
        EQ_CALL(threshold_3x3)(taps, row, 4 * taps->offsets[3]);
        return;
    }
#endif
    for (uint32_t x = 0; x < row->pixels; x++) {
        uint32_t lanes[EQ_LANE_WORDS];
        sum_window(taps, row->corner + x * row->stride, lanes);
        row->codes[x * row->spacing] = threshold(taps, lanes);
    }
}
