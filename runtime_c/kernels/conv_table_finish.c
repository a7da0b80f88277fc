/* Table kn2row: from accumulators to outputs. conv_table.h has the method. */
#include "conv_table.h"

/* Finishes outputs other than codes, and 2-bit weights, by way of 32-bit sums. Plain sums go
 * straight to their place. */
EQ_NOINLINE void finish_sums(const eq_tiles *tiles, const eq_word_sums *word, uint32_t lane,
                             uint32_t pixel)
{
    const eq_finish *finish = &tiles->params->finish;
    const uint32_t channels = tiles->out->channels, shift = lane / 2 * 16, stride = 2 * word->words;
    const bool is_plain = finish->kind == EQ_FINISH_SUMS && tiles->out->layout == EQ_LAYOUT_WORDS;
    const int32_t all = (uint16_t)(word->all[lane % 2] >> shift);
    const uint32_t *acc = word->acc + lane % 2 * word->words;
    for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES) {
        const uint32_t count = eq_min(channels - c, EQ_QWORD_CODES);
        int32_t own[EQ_QWORD_CODES];
        int32_t *sum = is_plain ? (int32_t *)tiles->out->data + pixel + c : own, *end = sum + count;
        if (tiles->params->weight_bits == 1) {
            for (; sum != end; acc += stride) {
                *sum++ = 2 * (uint16_t)(*acc >> shift) - all;
            }
        } else {
            for (const int8_t *lowest = tiles->lowest + c; sum != end; acc += 2 * stride) {
                *sum++ = 2 * (uint16_t)(*acc >> shift) + (uint16_t)(acc[stride] >> shift) +
                         *lowest++ * all;
            }
        }
        if (!is_plain) {
            eq_finish_put(finish, tiles->out, pixel, c, own, count);
        }
    }
}

/* One output row of each lane. */
typedef struct {
    uint32_t start[EQ_LANES]; /* in the output */
    uint32_t x[EQ_LANES];     /* off the map for an idle lane */
    uint32_t pool, across;    /* so many sums share a pixel, and the next lies this far on */
    bool gives_codes;
    bool takes_qwords; /* those codes are whole qwords, and are not pooled */
} lane_rows;

/* The index where word `j` of the strips goes in the output. */
EQ_INLINE uint32_t pixel_of(const eq_tiles *tiles, const lane_rows *rows, uint32_t j, uint32_t lane)
{
    const uint32_t x = rows->x[lane] + j;
    if (x >= tiles->width) {
        return EQ_NO_PIXEL;
    }
    return rows->start[lane] + (rows->pool == 1 ? x : x / rows->pool) * rows->across;
}

EQ_INLINE void finish_word(const eq_tiles *tiles, const lane_rows *rows, uint32_t j,
                           eq_word_sums *word)
{
    const eq_finish *finish = &tiles->params->finish;
    const uint32_t *records = (const uint32_t *)eq_finish_records(finish);
    const uint32_t channels = tiles->out->channels;
    const bool gives_codes = rows->gives_codes;
    for (uint32_t c = 0;; word->acc += EQ_BATCH_CHANNELS * 2 * word->words) {
        const uint32_t count = gives_codes ? eq_min(channels - c, EQ_BATCH_CHANNELS) : channels;
        uint32_t codes[EQ_LANES][EQ_BATCH_QWORDS];
        if (gives_codes) {
            eq_table_threshold(word, records + 3 * c, count, codes);
        }
        for (uint32_t lane = 0; lane < EQ_LANES; lane++) {
            const uint32_t pixel = pixel_of(tiles, rows, j, lane), index = pixel + c;
            if (pixel == EQ_NO_PIXEL) {
                continue;
            }
            if (rows->takes_qwords) {
                uint32_t *qwords = (uint32_t *)tiles->out->data + index / EQ_QWORD_CODES;
                for (uint32_t i = count / EQ_QWORD_CODES; i--;) {
                    qwords[i] = codes[lane][i];
                }
            } else if (gives_codes) {
                eq_finish_codes(finish, tiles->out, index, codes[lane], count);
            } else {
                finish_sums(tiles, word, lane, index);
            }
        }
        if ((c += count) == channels) {
            return;
        }
    }
}

void eq_table_finish(const eq_tiles *tiles, uint32_t row, const uint32_t *acc)
{
    const eq_finish *finish = &tiles->params->finish;
    const bool swap = tiles->params->is_transposed;
    lane_rows rows;
    rows.gives_codes = finish->kind == EQ_FINISH_CODES && tiles->params->weight_bits == 1;
    rows.takes_qwords = rows.gives_codes && !eq_is_pooled(finish) &&
                        tiles->out->channels % EQ_QWORD_CODES == 0;
    rows.pool = swap ? finish->pool_height : finish->pool_width;
    rows.across = tiles->out->channels * (swap ? tiles->out->width : 1);
    for (uint32_t lane = 0; lane < EQ_LANES; lane++) {
        const uint32_t y = tiles->y[lane] + row;
        rows.start[lane] = eq_finish_index(finish, tiles->out, swap ? 0 : y, swap ? y : 0);
        rows.x[lane] = y < tiles->height ? tiles->x[lane] : tiles->width;
    }
    eq_word_sums word;
    for (uint32_t first = 0; first < tiles->words; first += word.words) {
        word.words = eq_chunk_words(tiles->words - first);
        const uint32_t *complement = acc + 2 * word.words * (tiles->sums - 1);
#if EQ_VECTORS
        if (rows.gives_codes && word.words == EQ_CHUNK_WORDS) {
            uint32_t pixels[EQ_CHUNK_WORDS * EQ_LANES];
            for (uint32_t i = 0; i < EQ_CHUNK_WORDS * EQ_LANES; i++) {
                pixels[i] = pixel_of(tiles, &rows, first + i / EQ_LANES, i % EQ_LANES);
            }
            eq_table_finish_chunk(tiles, acc, pixels);
            acc = complement + 2 * word.words;
            continue;
        }
#endif
        for (uint32_t j = 0; j < word.words; j++) {
            word.acc = acc + j;
            word.all[0] = acc[j] + complement[j];
            word.all[1] = acc[word.words + j] + complement[word.words + j];
            finish_word(tiles, &rows, first + j, &word);
        }
        acc = complement + 2 * word.words;
    }
}
