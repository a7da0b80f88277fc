/* The product, the maximum or the minimum of two tensors of integers, with a finish. */
#include "pairwise.h"

#include "eq_finish.h"

static EQ_COLD bool check(const eq_call *call)
{
    const eq_pairwise_params *params = call->params;
    const eq_finish *finish = &params->finish;
    return eq_pair_is_valid(call, params->kind) && eq_finish_is_valid(finish, &call->out) &&
           !eq_is_pooled(finish) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(finish, call->out.channels), 0);
}

static void fetch(const eq_view *in, uint32_t index, int32_t *values, uint32_t count)
{
    const uint32_t stored = in->channels == 1 ? 1 : count;
    eq_get_many(in, index, values, stored);
    for (uint32_t i = stored; i < count; i++) {
        values[i] = values[0];
    }
}

/* The results replace `left`. */
static void combine(const eq_pairwise_params *params, int32_t *left, const int32_t *right,
                    uint32_t count)
{
    const uint32_t left_zero = (uint32_t)params->zeros[0], right_zero = (uint32_t)params->zeros[1];
    if (params->kind == EQ_PAIR_PRODUCT) {
        for (uint32_t i = 0; i < count; i++) {
            left[i] = (int32_t)(((uint32_t)left[i] - left_zero) * ((uint32_t)right[i] - right_zero));
        }
        return;
    }
    const bool takes_larger = params->kind == EQ_PAIR_MAX;
    for (uint32_t i = 0; i < count; i++) {
        left[i] = (right[i] > left[i]) == takes_larger ? right[i] : left[i];
    }
}

static eq_status run(const eq_call *call)
{
    const eq_pairwise_params *params = call->params;
    const eq_view *a = &call->in[0], *b = &call->in[1], *out = &call->out;
    for (uint32_t y = 0; y < out->height; y++) {
        for (uint32_t x = 0; x < out->width; x++) {
            for (uint32_t c = 0; c < out->channels; c += EQ_QWORD_CODES) {
                const uint32_t count = eq_min(out->channels - c, EQ_QWORD_CODES);
                int32_t left[EQ_QWORD_CODES], right[EQ_QWORD_CODES];
                fetch(a, eq_broadcast_index(a, y, x, c), left, count);
                fetch(b, eq_broadcast_index(b, y, x, c), right, count);
                combine(params, left, right, count);
                eq_finish_put(&params->finish, out, eq_index(out, y, x, 0), c, left, count);
            }
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_pairwise = {2, 2, sizeof(eq_pairwise_params), EQ_VIEWS, check, run};
