/* Raw 8-bit input becomes codes, through a table for each channel. */
#include "eq_kernel.h"

enum { TABLE_BYTES = 256 };

static EQ_COLD bool check(const eq_call *call)
{
    return call->in->layout == EQ_LAYOUT_BYTES && eq_inputs_match_output(call) &&
           eq_sizes_are(call, TABLE_BYTES * call->out.channels, 0);
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const uint8_t *tables = call->params, *raw = call->in->data;
    return tables[TABLE_BYTES * c + raw[eq_index(call->in, y, x, c)]];
}

static eq_status run(const eq_call *call)
{
    if (call->out.layout != EQ_LAYOUT_BYTES) {
        return eq_each_element(call, element);
    }
    const uint32_t channels = call->out.channels, count = eq_elements(&call->out);
    const uint8_t *table = call->params, *raw = call->in->data;
    uint8_t *codes = call->out.data;
    for (uint32_t c = 0; c < channels; c++, table += TABLE_BYTES) {
        for (uint32_t i = c; i < count; i += channels) {
            codes[i] = table[raw[i]];
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_lookup = {1, 1, 0, EQ_VIEWS, check, run};
