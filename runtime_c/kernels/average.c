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
    if (params->table_bytes) {
        eq_pool_sum_codes(call, factors, (uint32_t)params->table_low, look_up);
    } else {
        eq_pool_sum_codes(call, factors, 0, finish);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_average = {1, 1, sizeof(eq_average_params), EQ_VIEWS, check, run};
