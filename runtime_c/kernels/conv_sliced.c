/* An unpadded convolution along one side, as a dense layer for each pixel. With as few pixels as a
 * stream's hop has, that is faster than tables. */
#include "sliced.h"

static EQ_COLD bool check(const eq_call *call)
{
    const eq_conv_sliced_params *params = call->params;
    const uint64_t last = (uint64_t)call->out.height * call->out.width - 1;
    return params->inputs && last * params->stride + params->inputs <= eq_elements(call->in) &&
           eq_sliced_is_valid(call, &params->dense, sizeof *params - sizeof params->dense,
                              params->inputs);
}

static eq_status run(const eq_call *call)
{
    const eq_conv_sliced_params *params = call->params;
    for (uint32_t i = 0; i < call->out.height * call->out.width; i++) {
        eq_sliced_pixel(call, &params->dense, i * params->stride, params->inputs,
                        i * call->out.channels);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_sliced = {
    1, 1, sizeof(eq_conv_sliced_params), EQ_HANDS_OVER, check, run};
