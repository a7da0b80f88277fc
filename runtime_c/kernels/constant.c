/* Puts a constant tensor into the arena, for a step that reads it as an input. */
#include "eq_kernel.h"

static uint32_t words(const eq_view *view)
{
    return eq_ceil_div(eq_elements(view), 32 / eq_layout_bits(view->layout));
}

static EQ_COLD bool check(const eq_call *call)
{
    return eq_sizes_are(call, 0, 0) && eq_weights_are(call, 4 * words(&call->out));
}

static eq_status run(const eq_call *call)
{
    const uint32_t *from = call->weights;
    volatile uint32_t *to = call->out.data; /* so that no compiler calls memcpy() here */
    for (uint32_t left = words(&call->out); left; left--) {
        *to++ = *from++;
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_constant = {0, 0, 0, EQ_VIEWS, check, run};
