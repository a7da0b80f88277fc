/* What the pooling kernels share. Padding takes no part in a maximum or a minimum. */
#ifndef EQ_POOL_H
#define EQ_POOL_H

#include "eq_kernel.h"

EQ_INLINE bool eq_pool_check(const eq_call *call)
{
    return eq_window_is_valid(call->params, 1) && call->in->channels == call->out.channels &&
           eq_sizes_are(call, sizeof(eq_window) + eq_ceil_div(call->out.channels, 8), 0);
}

/* The result is all ones for a channel that takes the minimum: that is the complement of the
 * complements' maximum. */
EQ_INLINE uint32_t eq_pool_flip(const eq_call *call, uint32_t channel)
{
    return eq_bit((const eq_window *)call->params + 1, channel) ? 0xFFFFFFFFu : 0;
}

/* Max-pools tensors whose pixels are whole words, of elements of `bits` each. `larger` gives the
 * larger of each two elements in two words. */
EQ_INLINE void eq_pool_words(const eq_call *call, uint32_t bits,
                             uint32_t (*larger)(uint32_t, uint32_t))
{
    const eq_window *window = call->params;
    const eq_view *in = call->in, *out = &call->out;
    const uint32_t each = 32 / bits, words = in->channels / each, down = in->width * words;
    for (uint32_t word = 0; word < words; word++) {
        const uint8_t *minima = (const uint8_t *)(window + 1);
        const bool may_flip = minima[word * each / 8] | minima[(word * each + each - 1) / 8];
        uint32_t flips = 0;
        for (uint32_t i = may_flip ? each : 0; i--;) {
            flips = flips << bits | eq_pool_flip(call, word * each + i) >> (32 - bits);
        }
        const eq_any_word *source = (const eq_any_word *)in->data + word;
        eq_any_word *target = (eq_any_word *)out->data + word;
        for (uint32_t y = 0, place = 0; y < out->height; y++) {
            const eq_overlap rows =
                eq_overlap_of(eq_window_top(window, y), eq_window_rows(window), in->height);
            for (uint32_t x = 0; x < out->width; x++, place += words) {
                const eq_overlap columns =
                    eq_overlap_of(eq_window_left(window, x), eq_window_columns(window), in->width);
                const uint32_t first = columns.first * words, end = columns.end * words;
                uint32_t best = 0;
                for (uint32_t row = rows.first * down; row != rows.end * down; row += down) {
                    for (uint32_t i = row + first; i != row + end; i += words) {
                        best = larger(best, source[i] ^ flips);
                    }
                }
                target[place] = best ^ flips;
            }
        }
    }
}

#endif
