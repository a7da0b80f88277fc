/* Average pooling of codes, with the finish that divides it, so that no sum is stored.
 * Where all channels have one finish and the sums span little, a table of its results stands
 * for it. */
#include "eq_finish.h"
#include "pool_sum.h"

/* The size of the parameters without the factors. */
static uint32_t fixed_bytes(const eq_call *call)
{
    const eq_average_params *params = call->params;
    return (uint32_t)sizeof *params + eq_finish_bytes(&params->finish, call->out.channels) +
           4 * eq_ceil_div(params->table_bytes, 4);
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_average_params *params = call->params;
    const eq_view *out = &call->out;
    if (!eq_is_codes(call->in) || call->in->channels != out->channels ||
        !eq_window_is_valid(&params->sum.window, 1) || !eq_finish_is_valid(&params->finish, out) ||
        eq_is_pooled(&params->finish) || params->table_bytes > EQ_MAX_DIM ||
        (params->table_bytes &&
         (out->layout != EQ_LAYOUT_BYTES || params->finish.kind != EQ_FINISH_SUMS))) {
        return false;
    }
    return eq_sizes_are(call, fixed_bytes(call), 0) ||
           eq_sizes_are(call, fixed_bytes(call) + 4 * (out->height + out->width), 0);
}

static void look_up(const eq_call *call, uint32_t pixel, uint32_t channel, int32_t *sums,
                    uint32_t count)
{
    const eq_average_params *params = call->params;
    const uint8_t *table = (const uint8_t *)(params + 1);
    const uint32_t last = params->table_bytes - 1;
    uint8_t *codes = (uint8_t *)call->out.data + pixel + channel;
    for (; count >= 4; count -= 4, sums += 4, codes += 4) {
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            codes[i] = table[eq_min((uint32_t)sums[i], last)];
        }
    }
    while (count--) {
        *codes++ = table[eq_min((uint32_t)*sums++, last)];
    }
}

/* The common case, where a window is whole, a pixel is whole words, and no sum can pass its lane
 * or the table. `table` starts at the entry for a window of zeros. */
EQ_NOINLINE void average_words(const eq_call *call, const uint8_t *table)
{
    const eq_window *window = call->params;
    const eq_view *in = call->in, *out = &call->out;
    const uint32_t across = in->channels / 4, down = across * in->width;
    const uint32_t span = window->width * across, end = window->height * down;
    uint8_t *codes = out->data;
    for (uint32_t y = 0; y < out->height; y++) {
        for (uint32_t x = 0; x < out->width; x++) {
            const eq_any_word *corner = in->data;
            corner += y * window->stride_y * down + x * window->stride_x * across;
            for (const uint8_t *last = codes + in->channels; codes != last; codes += 4) {
                const eq_lanes sums = eq_sum_lanes(corner++, across, span, down, end);
                codes[0] = table[sums.even & 0xFFFF];
                codes[1] = table[sums.odd & 0xFFFF];
                codes[2] = table[sums.even >> 16];
                codes[3] = table[sums.odd >> 16];
            }
        }
    }
}

static bool stays_inside(uint32_t outputs, uint32_t stride, uint32_t taps, uint32_t size)
{
    return (outputs - 1) * stride + taps <= size;
}

/* Returns the place in the table that average_words() needs, or null if it cannot serve. */
static const uint8_t *table_for_words(const eq_call *call)
{
    const eq_average_params *params = call->params;
    const eq_window *window = &params->sum.window;
    const eq_view *in = call->in, *out = &call->out;
    const uint32_t taps = window->height * window->width;
    const uint32_t start = 0 - taps * (uint32_t)params->sum.zero - (uint32_t)params->table_low;
    const bool serves = in->layout == EQ_LAYOUT_BYTES && in->channels % 4 == 0 &&
                        !(window->pad_top | window->pad_left) && taps <= EQ_BYTE_TAPS &&
                        stays_inside(out->height, window->stride_y, window->height, in->height) &&
                        stays_inside(out->width, window->stride_x, window->width, in->width) &&
                        (uint64_t)start + 255 * taps < params->table_bytes;
    return serves ? (const uint8_t *)(params + 1) + start : NULL;
}

static void finish(const eq_call *call, uint32_t pixel, uint32_t channel, int32_t *sums,
                   uint32_t count)
{
    const eq_average_params *params = call->params;
    eq_finish_put(&params->finish, &call->out, pixel, channel, sums, count);
}

static eq_status run(const eq_call *call)
{
    const eq_average_params *params = call->params;
    const void *after = (const uint8_t *)params + fixed_bytes(call);
    const uint32_t *factors = call->step->params_bytes > fixed_bytes(call) ? after : NULL;
    const uint8_t *table = factors ? NULL : table_for_words(call);
    if (table) {
        average_words(call, table);
    } else if (params->table_bytes) {
        eq_pool_sum_codes(call, factors, (uint32_t)params->table_low, look_up);
    } else {
        eq_pool_sum_codes(call, factors, 0, finish);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_average = {1, 1, sizeof(eq_average_params), EQ_VIEWS, check, run};
