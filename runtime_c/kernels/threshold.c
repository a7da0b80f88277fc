/* Thresholds on their own, for a tensor that no convolution could finish. */
#include "eq_finish.h"
#include "eq_kernel.h"

static EQ_COLD bool check(const eq_call *call)
{
    const eq_finish *finish = call->params;
    const uint32_t channels = call->out.channels;
    return finish->kind == EQ_FINISH_THRESHOLDS && eq_finish_is_valid(finish, &call->out) &&
           eq_inputs_match_output(call) &&
           eq_sizes_are(
               call, sizeof *finish + eq_finish_bytes(finish, channels) + eq_ceil_div(channels, 8),
               0);
}

static eq_status run(const eq_call *call)
{
    const eq_finish *finish = call->params;
    const uint32_t channels = call->out.channels;
    const uint8_t *negated = eq_after_finish(finish, channels);
    for (uint32_t pixel = 0; pixel < eq_elements(&call->out); pixel += channels) {
        for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES) {
            const uint32_t count = eq_min(channels - c, EQ_QWORD_CODES);
            int32_t values[EQ_QWORD_CODES];
            eq_get_many(call->in, pixel + c, values, count);
            for (uint32_t i = 0; i < count; i++) {
                const uint32_t bits = (uint32_t)values[i];
                values[i] = (int32_t)(eq_bit(negated, c + i) ? 0 - bits : bits);
            }
            eq_finish_put(finish, &call->out, pixel, c, values, count);
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_threshold = {1, 1, sizeof(eq_finish), EQ_VIEWS, check, run};
