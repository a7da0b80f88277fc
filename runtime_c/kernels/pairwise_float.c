/* The product, the maximum or the minimum of two tensors of floats. */
#include "floats.h"
#include "pairwise.h"

static EQ_COLD bool check(const eq_call *call)
{
    const eq_pairwise_float_params *params = call->params;
    return eq_pair_is_valid(call, params->kind) && eq_sizes_are(call, sizeof *params, 0);
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const uint32_t kind = ((const eq_pairwise_float_params *)call->params)->kind;
    const float a = eq_float_of(eq_get(&call->in[0], eq_broadcast_index(&call->in[0], y, x, c)));
    const float b = eq_float_of(eq_get(&call->in[1], eq_broadcast_index(&call->in[1], y, x, c)));
    const float picked = eq_float_is_less(a, b) == (kind == EQ_PAIR_MAX) ? b : a;
    return eq_bits_of((kind == EQ_PAIR_PRODUCT ? a * b : picked) + 0.0f);
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_pairwise_float = {
    2, 2, sizeof(eq_pairwise_float_params), EQ_VIEWS, check, run};
