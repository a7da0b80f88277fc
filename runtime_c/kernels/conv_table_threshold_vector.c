/* Table kn2row: from a whole chunk's accumulators to codes, for Helium, NEON and AVX2. It is the
 * arithmetic of conv_table_threshold.c, on four words at once. */
#include "conv_table.h"
#include "vector.h"

#if EQ_VECTORS

#define SIGNS 0x80008000u

enum { OCTET = 8, SUM_WORDS = 2 * EQ_CHUNK_WORDS };

/* Thresholds two lanes of up to eight channels. */
EQ_INLINE eq_vector threshold_pair(const uint32_t *acc, eq_vector base, const uint32_t *record,
                                   uint32_t count)
{
    eq_vector codes = {0, 0, 0, 0};
    for (uint32_t left = count; left--; acc += SUM_WORDS, record += 3) {
        const eq_vector lanes = base + eq_load(acc) + eq_load(acc), upper = lanes - record[1];
        const eq_vector lower = (lanes - record[0]) ^ upper ^ (lanes - record[2]);
        codes = (upper & SIGNS) | ((lower & SIGNS) | codes >> 1) >> 1;
    }
    return codes >> 2 * (OCTET - count);
}

/* The qwords of 1 to 16 channels, for each word of lane `side` and of lane `side` + 2. */
EQ_NOINLINE void threshold_qword(const uint32_t *acc, eq_vector base, const uint32_t *records,
                                 uint32_t count, uint32_t codes[2][EQ_CHUNK_WORDS])
{
    const eq_vector low = threshold_pair(acc, base, records, eq_min(count, OCTET));
    eq_vector high = {0, 0, 0, 0};
    if (count > OCTET) {
        high = threshold_pair(acc + OCTET * SUM_WORDS, base, records + 3 * OCTET, count - OCTET);
    }
    eq_store(codes[0], (low & 0xFFFF) | high << 16);
    eq_store(codes[1], low >> 16 | (high & 0xFFFF0000u));
}

void eq_table_finish_chunk(const eq_tiles *tiles, const uint32_t *acc, const uint32_t *pixels)
{
    const eq_finish *finish = &tiles->params->finish;
    const uint32_t *records = (const uint32_t *)eq_finish_records(finish);
    const uint32_t channels = tiles->out->channels;
    for (uint32_t side = 0; side < 2; side++, acc += EQ_CHUNK_WORDS) {
        const eq_vector base = 2 * SIGNS - (eq_load(acc) + eq_load(acc + channels * SUM_WORDS));
        for (uint32_t c = 0; c < channels; c += EQ_BATCH_CHANNELS) {
            const uint32_t count = eq_min(channels - c, EQ_BATCH_CHANNELS);
            uint32_t codes[2][EQ_CHUNK_WORDS][EQ_BATCH_QWORDS];
            for (uint32_t i = 0; i < count; i += EQ_QWORD_CODES) {
                uint32_t qwords[2][EQ_CHUNK_WORDS];
                threshold_qword(acc + (c + i) * SUM_WORDS, base, records + 3 * (c + i),
                                eq_min(count - i, EQ_QWORD_CODES), qwords);
                EQ_EACH(j, 2 * EQ_CHUNK_WORDS) {
                    codes[j % 2][j / 2][i / EQ_QWORD_CODES] = qwords[j % 2][j / 2];
                }
            }
            for (uint32_t j = 0; j < 2 * EQ_CHUNK_WORDS; j++) {
                const uint32_t pixel = pixels[2 * j + side];
                if (pixel != EQ_NO_PIXEL) {
                    eq_finish_codes(finish, tiles->out, pixel + c, codes[j % 2][j / 2], count);
                }
            }
        }
    }
}

#endif
