/* A dense layer of 2-bit codes and 1- or 2-bit weights. */
#include "sliced.h"

static EQ_COLD bool check(const eq_call *call)
{
    return eq_elements(&call->out) == call->out.channels &&
           eq_sliced_is_valid(call, call->params, 0, eq_elements(call->in));
}

static eq_status run(const eq_call *call)
{
    eq_sliced_pixel(call, call->params, 0, eq_elements(call->in), 0);
    return EQ_OK;
}

const eq_kernel eq_kernel_dense_sliced = {
    1, 1, sizeof(eq_dense_params), EQ_HANDS_OVER, check, run};
