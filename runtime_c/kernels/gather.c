/* Moves elements: padding, slicing, joining, upsampling, and shuffles of pixels and channels. */
#include "eq_kernel.h"

static uint32_t entries(const eq_call *call)
{
    const eq_gather_params *params = call->params;
    const eq_view *out = &call->out;
    return params->is_separable ? out->height + out->width + out->channels : eq_elements(out);
}

static EQ_COLD bool check(const eq_call *call)
{
    const uint32_t words = call->out.channels + entries(call);
    return eq_sizes_are(call, sizeof(eq_gather_params) + 4 * words, 0);
}

/* A place that no input has gives the fill, so no table can lead outside a tensor. */
static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const eq_gather_params *params = call->params;
    const eq_view *out = &call->out;
    const int32_t *fills = (const int32_t *)(params + 1), *places = fills + out->channels;
    const int64_t place =
        params->is_separable
            ? (int64_t)places[y] + places[out->height + x] + places[out->height + out->width + c]
            : places[(y * out->width + x) * out->channels + c];
    int32_t value = fills[c];
    if (place >= 0 && place < call->step->input_count << EQ_GATHER_INPUT_SHIFT) {
        const eq_view *in = &call->in[(uint32_t)place >> EQ_GATHER_INPUT_SHIFT];
        const uint32_t index = (uint32_t)place % (1u << EQ_GATHER_INPUT_SHIFT);
        value = index < eq_elements(in) ? eq_get(in, index) : value;
    }
    return value;
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_gather = {
    1, EQ_MAX_INPUTS, sizeof(eq_gather_params), EQ_VIEWS, check, run};
