/* Table kn2row: from accumulators to outputs. conv_table.h has the method. */
#include "conv_table.h"

/* Gives the dot products of `count` channels under 1-bit weights, for the two lanes of a word. The
 * 0x8000 keeps a negative lane from borrowing. */
EQ_NOINLINE void dots_of_signs(const uint32_t *acc, uint32_t stride, uint32_t all, uint32_t count,
                               int32_t *const to[2])
{
    const uint32_t base = 0x80008000u - all;
    int32_t *low = to[0], *high = to[1];
    if (count % 2) {
        const uint32_t both = (base + 2 * *acc) ^ 0x80008000u;
        *low++ = (int16_t)both;
        *high++ = (int32_t)both >> 16;
        acc += stride;
    }
    for (const int32_t *end = to[0] + count; low != end; acc += 2 * stride, low += 2, high += 2) {
        const uint32_t a = (base + 2 * acc[0]) ^ 0x80008000u;
        const uint32_t b = (base + 2 * acc[stride]) ^ 0x80008000u;
        low[0] = (int16_t)a;
        low[1] = (int16_t)b;
        high[0] = (int32_t)a >> 16;
        high[1] = (int32_t)b >> 16;
    }
}

/* The same under 2-bit weights, for one lane. */
EQ_INLINE void dots_of_pairs(const eq_word_sums *word, const uint32_t *acc, uint32_t count,
                             const int8_t *lowest, uint32_t lane, int32_t *sum)
{
    const uint32_t shift = lane / 2 * 16, stride = 2 * word->words;
    const int32_t all = (uint16_t)(word->all[lane % 2] >> shift), *end = sum + count;
    for (acc += lane % 2 * word->words; sum != end; acc += 2 * stride) {
        *sum++ = 2 * (uint16_t)(*acc >> shift) + (uint16_t)(acc[stride] >> shift) + *lowest++ * all;
    }
}

/* Finishes outputs other than codes, and 2-bit weights, by way of 32-bit sums. Plain sums go
 * straight to their place. It takes lanes `half` and `half` + 2, as four would fill the stack. */
EQ_NOINLINE EQ_COLD void finish_sums(const eq_tiles *tiles, const eq_word_sums *word, uint32_t half,
                                     const uint32_t pixels[2])
{
    const eq_finish *finish = &tiles->params->finish;
    const eq_view *out = tiles->out;
    const uint32_t channels = out->channels, bits = tiles->params->weight_bits;
    const bool is_plain = finish->kind == EQ_FINISH_SUMS && out->layout == EQ_LAYOUT_WORDS;
    for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES) {
        const uint32_t count = eq_min(channels - c, EQ_QWORD_CODES);
        const uint32_t *acc = word->acc + c * bits * 2 * word->words;
        int32_t own[2][EQ_QWORD_CODES], *to[2];
        EQ_UNROLL
        for (uint32_t i = 0; i < 2; i++) {
            const bool is_stored = is_plain && pixels[i] != EQ_NO_PIXEL;
            to[i] = is_stored ? (int32_t *)out->data + pixels[i] + c : own[i];
        }
        if (bits == 1) {
            dots_of_signs(acc + half * word->words, 2 * word->words, word->all[half], count, to);
        }
        for (uint32_t i = 0; i < 2 && (bits == 2 || !is_plain); i++) {
            if (pixels[i] == EQ_NO_PIXEL) {
                continue;
            }
            if (bits == 2) {
                dots_of_pairs(word, acc, count, tiles->lowest + c, half + 2 * i, to[i]);
            }
            if (!is_plain) {
                eq_finish_put(finish, out, pixels[i], c, own[i], count);
            }
        }
    }
}

/* One output row of each lane. */
typedef struct {
    uint32_t start[EQ_LANES]; /* in the output */
    uint32_t x[EQ_LANES];     /* off the map for an idle lane */
    uint32_t pool, across;    /* so many sums share a pixel, and the next lies this far on */
    bool gives_codes;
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

EQ_NOINLINE void finish_word(const eq_tiles *tiles, const lane_rows *rows, uint32_t j,
                             eq_word_sums *word)
{
    const eq_finish *finish = &tiles->params->finish;
    const uint32_t *records = (const uint32_t *)eq_finish_records(finish);
    const uint32_t channels = tiles->out->channels;
    for (uint32_t c = 0;; word->acc += EQ_BATCH_CHANNELS * 2 * word->words) {
        const uint32_t count = eq_min(channels - c, EQ_BATCH_CHANNELS);
        uint32_t codes[EQ_LANES][EQ_BATCH_QWORDS];
        eq_table_threshold(word, records + 3 * c, count, codes);
        for (uint32_t lane = 0; lane < EQ_LANES; lane++) {
            const uint32_t pixel = pixel_of(tiles, rows, j, lane), index = pixel + c;
            if (pixel == EQ_NO_PIXEL) {
                continue;
            }
            eq_finish_codes(finish, tiles->out, index, codes[lane], count);
        }
        if ((c += count) == channels) {
            return;
        }
    }
}

/* The same, where each pixel is one to eight whole qwords of codes. */
EQ_NOINLINE void finish_qwords(const eq_tiles *tiles, const lane_rows *rows, uint32_t j,
                               const eq_word_sums *word)
{
    const eq_finish *finish = &tiles->params->finish;
    const uint32_t channels = tiles->out->channels, qwords = channels / EQ_QWORD_CODES;
    uint32_t codes[EQ_LANES][EQ_BATCH_QWORDS];
    eq_table_threshold(word, (const uint32_t *)eq_finish_records(finish), channels, codes);
    const uint32_t width = tiles->width, pool = rows->pool, across = rows->across;
    const bool is_pooled = eq_is_pooled(finish);
    uint32_t *const output = tiles->out->data;
    for (uint32_t lane = 0; lane < EQ_LANES; lane++) {
        const uint32_t x = rows->x[lane] + j, *from = codes[lane], *end = from + qwords;
        if (x >= width) {
            continue;
        }
        if (is_pooled) {
            uint32_t *to = output + (rows->start[lane] + x / pool * across) / EQ_QWORD_CODES;
            do {
                *to = eq_max_codes(*to, *from);
                to++;
            } while (++from != end);
        } else {
            uint32_t *to = output + (rows->start[lane] + x * across) / EQ_QWORD_CODES;
            do {
                *to++ = *from;
            } while (++from != end);
        }
    }
}

EQ_COLD void eq_table_finish(const eq_tiles *tiles, uint32_t row, const uint32_t *acc)
{
    const eq_finish *finish = &tiles->params->finish;
    const bool swap = tiles->params->is_transposed;
    lane_rows rows;
    rows.gives_codes = finish->kind == EQ_FINISH_CODES && tiles->params->weight_bits == 1;
    const bool takes_qwords = rows.gives_codes && tiles->out->channels % EQ_QWORD_CODES == 0 &&
                              tiles->out->channels <= EQ_BATCH_CHANNELS;
    rows.pool = swap ? finish->pool_height : finish->pool_width;
    rows.across = tiles->out->channels * (swap ? tiles->out->width : 1);
    for (uint32_t lane = 0; lane < EQ_LANES; lane++) {
        const uint32_t y = tiles->y[lane] + row;
        rows.start[lane] = eq_finish_index(finish, tiles->out, swap ? 0 : y, swap ? y : 0);
        rows.x[lane] = y < tiles->height ? tiles->x[lane] : tiles->width;
    }
    const eq_window *window = &tiles->params->window;
    eq_word_sums word;
    word.is_narrow = 3 * window->height * window->width * tiles->in->channels < 0x3FFF;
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
            if (takes_qwords) {
                finish_qwords(tiles, &rows, first + j, &word);
            } else if (rows.gives_codes) {
                finish_word(tiles, &rows, first + j, &word);
            } else {
                for (uint32_t half = 0; half < 2; half++) {
                    const uint32_t pixels[2] = {pixel_of(tiles, &rows, first + j, half),
                                                pixel_of(tiles, &rows, first + j, half + 2)};
                    finish_sums(tiles, &word, half, pixels);
                }
            }
        }
        acc = complement + 2 * word.words;
    }
}
