/* Convolution and dense layers in float32, with weights stored as float32 or float16. */
#include "floats.h"

static uint32_t window_weights(const eq_call *call)
{
    const eq_conv_float_params *params = call->params;
    return params->window.height * params->window.width * (call->in->channels / params->groups);
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_conv_float_params *params = call->params;
    if (call->in->layout != EQ_LAYOUT_FLOATS || call->out.layout != EQ_LAYOUT_FLOATS ||
        !eq_window_is_valid(&params->window, call->in->channels) ||
        !eq_groups_are_valid(call, params->groups) ||
        (params->weight_bits != 16 && params->weight_bits != 32)) {
        return false;
    }
    const uint64_t weights = (uint64_t)window_weights(call) * call->out.channels;
    return eq_weights_are(call, weights * (params->weight_bits / 8)) &&
           eq_sizes_are(call, sizeof *params, 0);
}

/* In float32's places, a half's fields give its value over 2^112, subnormal or not. */
EQ_INLINE float from_half(uint32_t half)
{
    return eq_float_of((int32_t)((half & 0x8000) << 16 | (half & 0x7FFF) << 13)) * 0x1p112f;
}

/* Goes on with `sum`, over `count` inputs and the weights from number `first`. */
EQ_NOINLINE float dot(const eq_call *call, uint32_t first, const int32_t *inputs, uint32_t count,
                      float sum)
{
    const eq_conv_float_params *params = call->params;
    const int32_t *end = inputs + count;
    if (params->weight_bits == 32) {
        for (const int32_t *weight = (const int32_t *)call->weights + first; inputs != end;) {
            sum += eq_float_of(*weight++) * eq_float_of(*inputs++);
        }
    } else {
        for (const uint16_t *weight = (const uint16_t *)call->weights + first; inputs != end;) {
            sum += from_half(*weight++) * eq_float_of(*inputs++);
        }
    }
    return sum;
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t channel)
{
    const eq_conv_float_params *params = call->params;
    const eq_window *window = &params->window;
    const eq_view *in = call->in;
    const uint32_t count = in->channels / params->groups;
    const uint32_t group = channel / (call->out.channels / params->groups);
    uint32_t first = channel * window_weights(call);
    float sum = 0;
    for (uint32_t ky = 0; ky < window->height; ky++) {
        const uint32_t row = (uint32_t)eq_window_top(window, y) + ky * window->dilation_y;
        for (uint32_t kx = 0; kx < window->width; kx++, first += count) {
            const uint32_t column = (uint32_t)eq_window_left(window, x) + kx * window->dilation_x;
            if (row < in->height && column < in->width) {
                const uint32_t index = eq_index(in, row, column, group * count);
                sum = dot(call, first, (const int32_t *)in->data + index, count, sum);
            }
        }
    }
    return eq_bits_of(sum);
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_conv_float = {1, 1, sizeof(eq_conv_float_params), EQ_VIEWS, check, run};
