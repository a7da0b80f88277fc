/* The average of a whole map, whose size may be known only at run time. */
#include "pool_sum.h"

enum { RESULT_BITS = 31, MOST_PIXELS_IN_A_WORD = 1 << 24 };

static EQ_COLD bool check(const eq_call *call)
{
    const eq_mean_params *params = call->params;
    return params->shift < RESULT_BITS && call->in->channels == call->out.channels &&
           eq_elements(&call->out) == call->out.channels && eq_sizes_are(call, sizeof *params, 0);
}

/* The quotient is found by long division, as these cores divide 32 bits at most. */
static int32_t rounded_quotient(uint64_t dividend, uint32_t divisor)
{
    uint32_t quotient = 0;
    uint64_t shifted = (uint64_t)divisor << (RESULT_BITS - 1);
    dividend += divisor / 2;
    for (uint32_t bit = 0; bit < RESULT_BITS; bit++, shifted >>= 1) {
        quotient = 2 * quotient + (dividend >= shifted);
        dividend -= dividend >= shifted ? shifted : 0;
    }
    return (int32_t)quotient;
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const eq_mean_params *params = call->params;
    const eq_view *in = call->in;
    uint64_t sum = 0;
    (void)y, (void)x;
    for (uint32_t index = c, end = eq_elements(in); index < end; index += in->channels) {
        sum += ((uint32_t)eq_get(in, index) - (uint32_t)params->low) << params->shift;
    }
    return rounded_quotient(sum, in->height * in->width);
}

static eq_status run(const eq_call *call)
{
    const eq_mean_params *params = call->params;
    const eq_view *in = call->in;
    const uint32_t pixels = in->height * in->width;
    if (!eq_is_codes(in) || params->low || pixels > MOST_PIXELS_IN_A_WORD) {
        return eq_each_element(call, element);
    }
    for (uint32_t c = 0; c < in->channels; c += EQ_QWORD_CODES) {
        const uint32_t count = eq_min(in->channels - c, EQ_QWORD_CODES);
        uint32_t sums[EQ_QWORD_CODES];
        EQ_UNROLL
        for (uint32_t i = 0; i < EQ_QWORD_CODES; i++) {
            sums[i] = 0;
        }
        eq_sum_map(in, c, count, sums);
        for (uint32_t i = 0; i < count; i++) {
            const uint64_t scaled = (uint64_t)sums[i] * (1u << params->shift);
            sums[i] = (uint32_t)rounded_quotient(scaled, pixels);
        }
        eq_put(&call->out, c, (const int32_t *)sums, count);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_mean = {1, 1, sizeof(eq_mean_params), EQ_VIEWS, check, run};
