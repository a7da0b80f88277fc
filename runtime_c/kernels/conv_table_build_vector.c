/* Table kn2row: building tables for Helium, NEON and AVX2. conv_table_build.c is its portable form.
 *
 * A vector is four planes. A walk stores 32 entries in Gray code order, where each is the one
 * before plus or minus one channel. The table of six channels takes two walks. */
#include "conv_table.h"
#include "vector.h"

#if EQ_VECTORS

/* The number of planes is even, so only the first two of a last vector may be wanted. */
EQ_INLINE void put(uint32_t *entry, eq_vector sums, bool is_whole)
{
    if (is_whole) {
        eq_store(entry, sums);
    } else {
        entry[0] = sums[0];
        entry[1] = sums[1];
    }
}

EQ_INLINE void walk(uint32_t *entry, uint32_t planes, eq_vector sums, const eq_vector *channels,
                    bool is_whole)
{
    eq_vector own[EQ_TABLE_CHANNELS];
    EQ_EACH(bit, EQ_TABLE_CHANNELS) { own[bit] = channels[bit]; }
    put(entry, sums, is_whole);
    _Pragma("GCC unroll 32") for (uint32_t i = 1; i < EQ_TABLE_ENTRIES; i++) {
        const int bit = __builtin_ctz(i);
        const bool leaves = i >> (bit + 1) & 1;
        entry = leaves ? entry - (planes << bit) : entry + (planes << bit);
        __asm__("" : "+r"(entry)); /* or GCC works out all the places first, and spills them */
        sums = leaves ? sums - own[bit] : sums + own[bit];
        put(entry, sums, is_whole);
    }
}

/* Does what eq_quads_of() and eq_channel_lanes() do, for four planes. */
EQ_NOINLINE void take_apart(const uint32_t *plane, uint32_t planes, eq_vector *channels)
{
    const eq_vector a = eq_load(plane), b = eq_load(plane + planes);
    const eq_vector c = eq_load(plane + 2 * planes), d = eq_load(plane + 3 * planes);
    EQ_EACH(half, 2) {
        const eq_vector even = half ? a >> 16 | (c & 0xFFFF0000u) : (a & 0xFFFF) | c << 16;
        const eq_vector odd = half ? b >> 16 | (d & 0xFFFF0000u) : (b & 0xFFFF) | d << 16;
        const eq_vector swapped = (even >> 8 ^ odd) & EQ_EVEN_BYTES;
        EQ_EACH(i, 4) {
            channels[8 * half + i] = (even ^ swapped << 8) >> 2 * i & 3 * EQ_EACH_BYTE;
            channels[8 * half + 4 + i] = (odd ^ swapped) >> 2 * i & 3 * EQ_EACH_BYTE;
        }
    }
}

void eq_table_build(uint32_t *entries, uint32_t planes, uint32_t tables)
{
    const eq_vector zero = {0, 0, 0, 0};
    const uint32_t walks = tables + (tables == EQ_UNIT_TABLES);
    for (uint32_t plane = 0; plane < planes; plane += EQ_VECTOR_WORDS) {
        eq_vector channels[EQ_QWORD_CODES];
        take_apart(entries + plane, planes, channels);
        for (uint32_t i = 0; i < walks; i++) {
            uint32_t *first = entries + i * EQ_TABLE_ENTRIES * planes + plane;
            const eq_vector *own = channels + eq_min(i, EQ_UNIT_TABLES - 1) * EQ_TABLE_CHANNELS;
            const eq_vector base = i == EQ_UNIT_TABLES ? own[EQ_TABLE_CHANNELS] : zero;
            if (planes - plane >= EQ_VECTOR_WORDS) {
                walk(first, planes, base, own, true);
            } else {
                walk(first, planes, base, own, false);
            }
        }
    }
}

#endif
