/* Average pooling of integers. */
#include "pool_sum.h"

static EQ_COLD bool check(const eq_call *call)
{
    return eq_pool_sum_check(call);
}

static int32_t add(int32_t sum, int32_t value, int32_t zero)
{
    return (int32_t)((uint32_t)sum + (uint32_t)value - (uint32_t)zero);
}

static int32_t scale(int32_t sum, uint32_t factor)
{
    return (int32_t)((uint32_t)sum * factor);
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    return eq_pool_sum(call, y, x, c, EQ_LAYOUT_WORDS, add, scale);
}

static void store(const eq_call *call, uint32_t pixel, uint32_t channel, int32_t *sums,
                  uint32_t count)
{
    eq_put(&call->out, pixel + channel, sums, count);
}

static eq_status run(const eq_call *call)
{
    if (!eq_is_codes(call->in)) {
        return eq_each_element(call, element);
    }
    const void *after = (const eq_pool_sum_params *)call->params + 1;
    eq_pool_sum_codes(call, eq_pool_has_factors(call) ? after : NULL, 0, store);
    return EQ_OK;
}

const eq_kernel eq_kernel_pool_sum = {1, 1, sizeof(eq_pool_sum_params), EQ_VIEWS, check, run};
