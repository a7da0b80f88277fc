/* Chained multiplication: from weights to links, and from accumulators to sums. conv_chained.h has
 * the method. */
#include "conv_chained.h"

#if EQ_ARM_DSP

/* A word of each channel gives two words of the link. */
EQ_INLINE void link_four_bytes(uint32_t low, uint32_t high, uint32_t *link)
{
    uint32_t even = high << 8 & ~EQ_EVEN_BYTES, odd = high & ~EQ_EVEN_BYTES;
    __asm__("sxtab16 %0, %0, %2\n sxtab16 %1, %1, %2, ror #8" : "+&r"(even), "+&r"(odd) : "r"(low));
    link[0] = even;
    link[EQ_TILE_LINKS] = odd;
}

EQ_NOINLINE void link_bytes(const uint32_t *low, const uint32_t *high, uint32_t pairs,
                            uint32_t *link)
{
    for (const uint32_t *end = low + pairs / 2; low != end; link += 4 * EQ_TILE_LINKS) {
        const uint32_t a = *low++, b = *high++, c = *low++, d = *high++;
        link_four_bytes(a, b, link);
        link_four_bytes(c, d, link + 2 * EQ_TILE_LINKS);
    }
}

#endif

/* With its sign bit flipped, a field is its weight plus a constant, which `base` takes off. A sign
 * is half its weight plus a constant. `base` also adds 0x8000, so that the low half of a word never
 * borrows from the high one. `bits` is a constant in the copy for whole words of nibbles. */
EQ_INLINE void link_fields(const uint32_t *low, const uint32_t *high, uint32_t pairs,
                           uint32_t *link, uint32_t bits, uint32_t spacing, uint32_t together)
{
    const uint32_t offset = 0x10001u << (bits - 1), mask = 2 * offset - 0x10001;
    const uint32_t signs = bits == 1 ? 0 : 0xFFFFu / (mask & 0xFFFF) * offset;
    const uint32_t gain = 1 + (bits == 1), high_gain = gain << spacing;
    const uint32_t base = 0x8000 - offset - (offset << spacing);
    for (uint32_t a = 0, b = 0, left = 0; pairs; pairs -= together, left -= together * bits) {
        if (together * bits == 16 || !left) {
            a = *low++ ^ signs;
            b = *high++ ^ signs;
            left = 16;
        }
        EQ_UNROLL
        for (uint32_t i = 0; i < together; i++, a >>= bits, b >>= bits, link += EQ_TILE_LINKS) {
            *link = (base + (a & mask) * gain + (b & mask) * high_gain) ^ 0x8000;
        }
    }
}

EQ_NOINLINE void link_nibbles(const uint32_t *low, const uint32_t *high, uint32_t pairs,
                              uint32_t *link, uint32_t spacing)
{
    link_fields(low, high, pairs, link, 4, spacing, 4);
}

EQ_NOINLINE void link_any(const uint32_t *low, const uint32_t *high, uint32_t pairs, uint32_t *link,
                          const eq_conv_chained_params *params)
{
    link_fields(low, high, pairs, link, params->weight_bits, params->spacing, 1);
}

void eq_make_link(const eq_conv_chained_params *params, const uint32_t *low, const uint32_t *high,
                  uint32_t pairs, uint32_t *link)
{
    const uint32_t bits = params->weight_bits;
    uint32_t done = 0;
    if (bits == 4) {
        link_nibbles(low, high, done = pairs / 4 * 4, link, params->spacing);
    }
#if EQ_ARM_DSP
    if (bits == 8 && params->spacing == EQ_BYTE_SPACING) {
        link_bytes(low, high, done = pairs / 4 * 4, link);
    }
#endif
    if (done != pairs) {
        const uint32_t words = done * bits / 16;
        link_any(low + words, high + words, pairs - done, link + EQ_TILE_LINKS * done, params);
    }
}

/* `links` is a constant in the first two copies. */
EQ_INLINE void unchain(const uint32_t *acc, int32_t *sums, uint32_t chains, uint32_t links,
                       uint32_t spacing)
{
    const uint32_t spare = 32 - eq_min(links * spacing, 32), unit = 1u << spacing;
    const uint32_t *end = acc + EQ_PAIR * links * chains;
    do {
        uint32_t first = acc[EQ_PAIR * links - 2], second = acc[EQ_PAIR * links - 1];
        for (uint32_t i = links - 1; i--;) {
            first = acc[EQ_PAIR * i] - first * unit;
            second = acc[EQ_PAIR * i + 1] - second * unit;
        }
        int32_t a = (int32_t)(first << spare) >> spare, b = (int32_t)(second << spare) >> spare;
        for (uint32_t i = 0; i < links; i++, acc += EQ_PAIR, sums += EQ_PAIR) {
            first = acc[0];
            second = acc[1];
            sums[0] = a;
            sums[1] = b;
            a = (int32_t)(first - (uint32_t)a) >> spacing;
            b = (int32_t)(second - (uint32_t)b) >> spacing;
        }
        *sums++ = a;
        *sums++ = b;
    } while (acc != end);
}

void eq_unchain(const int32_t *accumulators, int32_t *sums, uint32_t chains, uint32_t links,
                uint32_t spacing)
{
    const uint32_t *acc = (const uint32_t *)accumulators;
    if (links == 1) {
        unchain(acc, sums, chains, 1, spacing);
    } else if (links == 2) {
        unchain(acc, sums, chains, 2, spacing);
    } else {
        unchain(acc, sums, chains, links, spacing);
    }
}
