/* The softmax over each pixel's channels, where more of the model follows it. */
#include "eq_curves.h"
#include "floats.h"

static EQ_COLD bool check(const eq_call *call)
{
    return call->in->layout == EQ_LAYOUT_FLOATS && call->out.layout == EQ_LAYOUT_FLOATS &&
           eq_inputs_match_output(call) && eq_sizes_are(call, 0, 0);
}

static void normalize(const int32_t *from, int32_t *to, uint32_t count)
{
    float largest = eq_float_of(from[0]), sum = 0.0f;
    for (uint32_t c = 1; c < count; c++) {
        largest = eq_larger_float(largest, eq_float_of(from[c]));
    }
    for (uint32_t c = 0; c < count; c++) {
        const float power = eq_curve(EQ_FUNCTION_EXP, eq_float_of(from[c]) - largest);
        to[c] = eq_bits_of(power);
        sum += power;
    }
    for (uint32_t c = 0; c < count; c++) {
        to[c] = eq_bits_of(eq_float_of(to[c]) / sum);
    }
}

static eq_status run(const eq_call *call)
{
    const int32_t *from = call->in->data;
    int32_t *to = call->out.data;
    const uint32_t channels = call->out.channels;
    for (uint32_t first = 0; first < eq_elements(&call->out); first += channels) {
        normalize(from + first, to + first, channels);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_softmax_float = {1, 1, 0, EQ_VIEWS, check, run};
