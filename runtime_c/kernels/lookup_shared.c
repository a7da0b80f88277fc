/* Turns 8-bit codes into others, through one table for all channels. */
#include "eq_kernel.h"

enum { TABLE_BYTES = 256 };

static EQ_COLD bool check(const eq_call *call)
{
    return call->in->layout == EQ_LAYOUT_BYTES && call->out.layout == EQ_LAYOUT_BYTES &&
           eq_inputs_match_output(call) && eq_sizes_are(call, TABLE_BYTES, 0);
}

static eq_status run(const eq_call *call)
{
    const uint8_t *table = call->params, *from = call->in->data;
    uint8_t *to = call->out.data;
    for (const uint8_t *end = from + eq_elements(&call->out); from != end;) {
        *to++ = table[*from++];
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_lookup_shared = {1, 1, 0, EQ_VIEWS, check, run};
