/* Tables for wider codes: building them, and the inner loops. conv_subsets.h has the method. */
#include "conv_subsets.h"
#include "direct.h"
#include "gray_walk.h"

enum { TABLE_CHANNELS = 5, TABLE_ENTRIES = 32 };

#if EQ_ARM_DSP

static EQ_ASSEMBLY void build_table(EQ_UNUSED uint32_t *table, EQ_UNUSED uint32_t base,
                                    EQ_UNUSED const uint32_t *channels)
{
    __asm__("push {r4-r6, lr}\n ldm r2, {r2-r6}\n" EQ_WALK_32 "pop {r4-r6, pc}");
}

/* The loops take two units in a pass. A unit is 24 cycles for 128 MACs of narrow codes, and 35 for
 * as many wide ones. The last word's loads replace the entries' addresses.
 *
 *   r0-r2 entries   r3-r5 loaded words   r6 tables   r7 signs   r8-r11 sums   ip 1
 *   lr accumulators   [sp] the first tables, and the accumulators' end */
#define START                                                                                     \
    "push {r4-r11, lr}\n ldm r0, {r0, r7, r8, r9}\n push {r0, r9}\n mov lr, r8\n mov ip, #1\n"
#define FIRST_UNIT "ldrh r4, [r7], #2\n ldr r3, [r6], #4\n"
#define ENTRIES                                                                                   \
    "and r0, r4, #31\n ubfx r1, r4, #5, #5\n lsrs r2, r4, #10\n"                                  \
    "add r0, r3, r0, lsl #2\n add r1, r3, r1, lsl #2\n add r2, r3, r2, lsl #2\n"
#define LOAD(a, b, c, word)                                                                       \
    "ldr " #a ", [r0, #512 * " #word "]\n ldr " #b ", [r1, #512 * " #word " + 128]\n"             \
    "ldr " #c ", [r2, #512 * " #word " + 256]\n"
#define UNITS(UNIT)                                                                               \
    "2:" ENTRIES UNIT FIRST_UNIT "cbz r3, 3f\n" ENTRIES UNIT FIRST_UNIT "cmp r3, #0\n bne 2b\n 3:"
#define END "subs r7, #2\n cmp lr, r0\n bne 1b\n add sp, #8\n pop {r4-r11, pc}"

#define WIDEN(even, odd, a, b, c)                                                                 \
    "umaal " #a ", " #b ", " #c ", ip\n uxtab16 " #even ", " #even ", " #a "\n"                   \
    "uxtab16 " #odd ", " #odd ", " #a ", ror #8\n"
#define NARROW                                                                                    \
    LOAD(r3, r4, r5, 0) LOAD(r0, r1, r2, 1) WIDEN(r8, r9, r3, r4, r5) WIDEN(r10, r11, r0, r1, r2)

EQ_ASSEMBLY void eq_add_narrow_subsets(EQ_UNUSED const eq_subset_run *run)
{
    __asm__(START "1: ldr r6, [sp]\n ldr r8, [lr]\n ldr r9, [lr, #4]\n ldr r10, [lr, #8]\n"
            "ldr r11, [lr, #12]\n" FIRST_UNIT UNITS(NARROW) "ldr r0, [sp, #4]\n"
            "str r9, [lr, #4]\n str r10, [lr, #8]\n str r11, [lr, #12]\n str r8, [lr], #16\n" END);
}

#define ADD(sum, a, b, c) "add " #sum ", " #a "\n umaal " #sum ", " #b ", " #c ", ip\n"
#define WIDE                                                                                      \
    LOAD(r3, r4, r5, 0) ADD(r8, r3, r4, r5) LOAD(r3, r4, r5, 1) ADD(r9, r3, r4, r5)               \
    LOAD(r3, r4, r5, 2) LOAD(r0, r1, r2, 3) ADD(r10, r3, r4, r5) ADD(r11, r0, r1, r2)
#define HALVES(sum, low, high)                                                                    \
    "uxtah " #low ", " #low ", " #sum "\n add " #high ", " #high ", " #sum ", lsr #16\n"
#define TWO_WORDS(a, b) "ldm lr, {r1-r4}\n" HALVES(a, r1, r2) HALVES(b, r3, r4) "stm lr!, {r1-r4}\n"

EQ_ASSEMBLY void eq_add_wide_subsets(EQ_UNUSED const eq_subset_run *run)
{
    __asm__(START "1: mov r8, #0\n mov r9, #0\n umull r10, r11, r8, r8\n ldr r6, [sp]\n" FIRST_UNIT
            UNITS(WIDE) "ldr r0, [sp, #4]\n" TWO_WORDS(r8, r9) TWO_WORDS(r10, r11) END);
}

#else

/* Each channel doubles the table: the new half is the old one plus that channel. */
static void build_table(uint32_t *table, uint32_t base, const uint32_t *channels)
{
    table[0] = base;
    for (uint32_t half = 1; half != TABLE_ENTRIES; half *= 2, channels++) {
        for (uint32_t i = 0; i < half; i++) {
            table[half + i] = table[i] + *channels;
        }
    }
}

/* `is_wide` is a constant in each copy. */
EQ_INLINE void add_subsets(const eq_subset_run *run, bool is_wide)
{
    const uint32_t words = eq_subsets_chunk(is_wide);
    const uint16_t *signs = run->signs;
    for (uint32_t *acc = run->acc; acc != run->end; acc += 2 * words) {
        uint32_t sums[4] = {0, 0, 0, 0};
        for (const uint32_t *const *tables = run->tables; *tables; tables++, signs++) {
            const uint32_t *a = *tables + *signs % TABLE_ENTRIES;
            const uint32_t *b = *tables + TABLE_ENTRIES + *signs / TABLE_ENTRIES % TABLE_ENTRIES;
            const uint32_t *c = *tables + 2 * TABLE_ENTRIES + (*signs >> 2 * TABLE_CHANNELS);
            EQ_UNROLL
            for (uint32_t j = 0; j < words; j++) {
                const uint32_t at = j * EQ_UNIT_ENTRIES, three = a[at] + b[at] + c[at];
                if (is_wide) {
                    sums[j] += three;
                } else {
                    sums[2 * j] += three & EQ_EVEN_BYTES;
                    sums[2 * j + 1] += eq_odd_bytes(three);
                }
            }
        }
        EQ_UNROLL
        for (uint32_t j = 0; j < 2 * words; j++) {
            acc[j] += is_wide ? (uint16_t)(sums[j / 2] >> j % 2 * 16) : sums[j % 4];
        }
    }
}

void eq_add_narrow_subsets(const eq_subset_run *run) { add_subsets(run, false); }
void eq_add_wide_subsets(const eq_subset_run *run) { add_subsets(run, true); }

#endif

/* Adds four channels of two tiles to their lanes, shifted. */
EQ_INLINE void add_lanes(uint32_t first, uint32_t second, uint32_t shift, uint32_t *lanes)
{
    const uint32_t low = eq_low_halves(first, second), high = eq_high_halves(first, second);
    lanes[0] += (low & EQ_EVEN_BYTES) << shift;
    lanes[1] += eq_odd_bytes(low) << shift;
    lanes[2] += (high & EQ_EVEN_BYTES) << shift;
    lanes[3] += eq_odd_bytes(high) << shift;
}

EQ_INLINE uint32_t word_at(const uint8_t *bytes)
{
    return *(const eq_any_word *)(const void *)bytes;
}

void eq_subsets_build(const uint8_t *const *pixels, uint32_t count, bool are_words, bool is_wide,
                      uint32_t *tables)
{
    const uint8_t *a = pixels[0], *b = pixels[1], *c = pixels[2], *d = pixels[3];
    uint32_t channels[EQ_UNIT_CHANNELS], at = 0;
    for (; are_words && at < count; at += 4) {
        uint32_t lanes[4] = {0, 0, 0, 0};
        add_lanes(word_at(a + at), word_at(b + at), 0, lanes);
        if (!is_wide) {
            add_lanes(word_at(c + at), word_at(d + at), 8, lanes);
        }
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            channels[at + i] = lanes[i];
        }
    }
    for (; at < count; at++) {
        channels[at] = (a[at] | (uint32_t)b[at] << 16) +
                       (is_wide ? 0 : (c[at] | (uint32_t)d[at] << 16) << 8);
    }
    for (; at < EQ_UNIT_CHANNELS; at++) {
        channels[at] = 0;
    }
    for (uint32_t i = 0; i < 3; i++) {
        EQ_CALL(build_table)(tables + i * TABLE_ENTRIES, 0, channels + i * TABLE_CHANNELS);
    }
    EQ_CALL(build_table)(tables + 3 * TABLE_ENTRIES, channels[3 * TABLE_CHANNELS],
                         channels + 2 * TABLE_CHANNELS);
}
