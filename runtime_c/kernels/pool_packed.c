/* Max-pool of 2-bit codes, 16 channels at a time. */
#include "pool.h"

static EQ_COLD bool check(const eq_call *call)
{
    return eq_is_packed(call->in) && eq_is_packed(&call->out) && eq_pool_check(call);
}

EQ_INLINE uint32_t maxima(const eq_view *in, eq_area area, uint32_t channel, uint32_t count,
                          uint32_t flips)
{
    uint32_t best = 0;
    for (uint32_t y = area.rows.first; y < area.rows.end; y++) {
        for (uint32_t x = area.columns.first; x < area.columns.end; x++) {
            const uint32_t codes = eq_get_codes(in->data, eq_index(in, y, x, channel), count);
            best = eq_max_codes(best, codes ^ flips);
        }
    }
    return best ^ flips;
}

static uint32_t larger(uint32_t a, uint32_t b) { return eq_max_codes(a, b); }

static eq_status run(const eq_call *call)
{
    const eq_view *out = &call->out;
    if (out->channels % EQ_QWORD_CODES == 0) {
        eq_pool_words(call, 2, larger);
        return EQ_OK;
    }
    for (uint32_t c = 0; c < out->channels; c += EQ_QWORD_CODES) {
        const uint32_t count = eq_min(out->channels - c, EQ_QWORD_CODES);
        uint32_t flips = 0;
        for (uint32_t i = count; i--;) {
            flips = flips << 2 | (eq_pool_flip(call, c + i) & 3);
        }
        for (uint32_t y = 0; y < out->height; y++) {
            for (uint32_t x = 0; x < out->width; x++) {
                const eq_area area = eq_area_of(call->params, call->in, y, x);
                const uint32_t codes = maxima(call->in, area, c, count, flips);
                eq_put_codes(out->data, eq_index(out, y, x, c), &codes, count);
            }
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_pool_packed = {1, 1, sizeof(eq_window), EQ_VIEWS, check, run};
