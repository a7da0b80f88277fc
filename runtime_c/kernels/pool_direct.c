/* Max-pool of any layout, one element at a time. */
#include "pool.h"

static EQ_COLD bool check(const eq_call *call)
{
    return eq_pool_check(call);
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const eq_view *in = call->in;
    const eq_area area = eq_area_of(call->params, in, y, x);
    const int32_t flip = (int32_t)eq_pool_flip(call, c);
    const bool is_float = in->layout == EQ_LAYOUT_FLOATS;
    int32_t best = INT32_MIN;
    for (uint32_t row = area.rows.first; row < area.rows.end; row++) {
        for (uint32_t column = area.columns.first; column < area.columns.end; column++) {
            int32_t value = eq_get(in, eq_index(in, row, column, c));
            value = (is_float ? eq_float_order(value) : value) ^ flip;
            best = value > best ? value : best;
        }
    }
    return is_float ? eq_float_order(best ^ flip) : best ^ flip;
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_pool_direct = {1, 1, sizeof(eq_window), EQ_VIEWS, check, run};
