/* Average pooling of floats. */
#include "floats.h"
#include "pool_sum.h"

static EQ_COLD bool check(const eq_call *call)
{
    return call->in->layout == EQ_LAYOUT_FLOATS && eq_pool_sum_check(call);
}

static int32_t add(int32_t sum, int32_t value, int32_t zero)
{
    (void)zero;
    return eq_bits_of(eq_float_of(sum) + eq_float_of(value));
}

static int32_t scale(int32_t sum, uint32_t factor)
{
    return eq_bits_of(eq_float_of(sum) * (float)(int32_t)factor);
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    return eq_pool_sum(call, y, x, c, EQ_LAYOUT_FLOATS, add, scale);
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_pool_float = {1, 1, sizeof(eq_pool_sum_params), EQ_VIEWS, check, run};
