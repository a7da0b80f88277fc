/* Max-pool of any layout: four bytes at a time where it can, or else one element. */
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

/* The larger of each two bytes. In plain C, the lower seven bits are compared by a subtraction that
 * cannot borrow from a neighbour, and decide where the top bits are equal. */
static uint32_t larger(uint32_t a, uint32_t b)
{
#if EQ_ARM_DSP
    uint32_t excess;
    __asm__("uqsub8 %0, %1, %2" : "=r"(excess) : "r"(a), "r"(b));
    return b + excess;
#else
    const uint32_t tops = 0x80 * EQ_EACH_BYTE, lower = (a | tops) - (b & ~tops);
    const uint32_t wins = ((a & ~b) | (~(a ^ b) & lower)) & tops;
    return b ^ ((a ^ b) & (wins >> 7) * 0xFF);
#endif
}

static eq_status run(const eq_call *call)
{
    if (call->in->layout == EQ_LAYOUT_BYTES && call->out.layout == EQ_LAYOUT_BYTES &&
        call->out.channels % 4 == 0) {
        eq_pool_words(call, 8, larger);
        return EQ_OK;
    }
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_pool_direct = {1, 1, sizeof(eq_window), EQ_VIEWS, check, run};
