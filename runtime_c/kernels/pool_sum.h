/* Average pooling without its division, which the output's scale holds. Where windows differ in
 * size, a factor for each row and each column brings their sums to one scale. */
#ifndef EQ_POOL_SUM_H
#define EQ_POOL_SUM_H

#include "eq_kernel.h"

EQ_INLINE bool eq_pool_has_factors(const eq_call *call)
{
    return call->step->params_bytes > sizeof(eq_pool_sum_params);
}

EQ_INLINE bool eq_pool_sum_check(const eq_call *call)
{
    const eq_pool_sum_params *params = call->params;
    const uint32_t factors = eq_pool_has_factors(call) ? call->out.height + call->out.width : 0;
    return eq_window_is_valid(&params->window, 1) && call->in->channels == call->out.channels &&
           eq_sizes_are(call, sizeof *params + 4 * factors, 0);
}

enum { EQ_BYTE_TAPS = 0xFFFF / 255 }; /* the most bytes that a 16-bit lane can sum */

/* The sums of bytes 0 and 2 of some words, and of bytes 1 and 3. */
typedef struct {
    uint32_t even, odd;
} eq_lanes;

/* Sums words that lie `across` apart up to `span`, in rows `down` apart up to `end`. */
EQ_INLINE eq_lanes eq_sum_lanes(const eq_any_word *corner, uint32_t across, uint32_t span,
                                uint32_t down, uint32_t end)
{
    uint32_t all = 0, odd = 0, row = 0;
    do {
        uint32_t i = row;
        do {
            all += corner[i];
            odd += corner[i] >> 8 & EQ_EVEN_BYTES;
        } while ((i += across) != row + span);
    } while ((row += down) != end);
    const eq_lanes sums = {all - (odd << 8), odd};
    return sums;
}

/* Adds all the codes of 1 to 16 channels, from a multiple of 16 on, to the 16 words of `sums`. */
void eq_sum_map(const eq_view *in, uint32_t channel, uint32_t count, uint32_t *sums);

/* Takes 1 to 16 sums of the pixel whose channel 0 has the index `pixel`, from `channel` on. */
typedef void (*eq_take_sums)(const eq_call *call, uint32_t pixel, uint32_t channel, int32_t *sums,
                             uint32_t count);

/* Computes every output less `low`, for an input of codes. The call's parameters start with an
 * eq_pool_sum_params. `factors` may be null. */
void eq_pool_sum_codes(const eq_call *call, const uint32_t *factors, uint32_t low,
                       eq_take_sums take);

/* Computes one output. `add` takes a sum, an element and `zero`; `scale` a sum and a factor.
 * `layout` is the input's, so that a caller can make it a constant. */
EQ_INLINE int32_t eq_pool_sum(const eq_call *call, uint32_t y, uint32_t x, uint32_t c,
                              uint32_t layout, int32_t (*add)(int32_t, int32_t, int32_t),
                              int32_t (*scale)(int32_t, uint32_t))
{
    const eq_pool_sum_params *params = call->params;
    const eq_view in = {call->in->data, layout, call->in->height, call->in->width,
                        call->in->channels};
    const eq_area area = eq_area_of(&params->window, &in, y, x);
    const uint32_t *factors = (const uint32_t *)(params + 1);
    int32_t sum = 0;
    for (uint32_t row = area.rows.first; row < area.rows.end; row++) {
        const uint32_t end = eq_index(&in, row, area.columns.end, c);
        for (uint32_t i = eq_index(&in, row, area.columns.first, c); i != end; i += in.channels) {
            sum = add(sum, eq_get(&in, i), params->zero);
        }
    }
    return eq_pool_has_factors(call) ? scale(sum, factors[y] * factors[call->out.height + x]) : sum;
}

#endif
