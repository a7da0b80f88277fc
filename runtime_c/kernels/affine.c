/* The fixed-point affine op on its own: where branches join, or where no convolution precedes. */
#include "eq_finish.h"
#include "eq_kernel.h"

static uint32_t record_words(const eq_call *call)
{
    return (uint32_t)sizeof(eq_affine) / 4 + call->step->input_count;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_affine_params *params = call->params;
    const eq_finish *finish = &params->finish;
    return eq_inputs_match_output(call) && finish->kind == EQ_FINISH_AFFINE &&
           eq_finish_is_valid(finish, &call->out) &&
           eq_sizes_are(call, sizeof *params + 4 * record_words(call) * call->out.channels, 0);
}

static void fetch_terms(const eq_call *call, uint32_t first, uint32_t count, int32_t *terms)
{
    const eq_affine_params *params = call->params;
    for (uint32_t input = 0; input < call->step->input_count; input++, terms += EQ_QWORD_CODES) {
        const uint32_t shift = params->input_shifts[input] % 32;
        eq_get_many(&call->in[input], first, terms, count);
        for (uint32_t i = 0; shift && i < count; i++) {
            terms[i] = (int32_t)((uint32_t)terms[i] << shift);
        }
    }
}

static eq_status run(const eq_call *call)
{
    const eq_finish *finish = &((const eq_affine_params *)call->params)->finish;
    const uint32_t elements = eq_elements(&call->out), channels = call->out.channels;
    for (uint32_t first = 0, channel = 0; first < elements; first += EQ_QWORD_CODES) {
        const uint32_t count = eq_min(elements - first, EQ_QWORD_CODES);
        int32_t terms[EQ_MAX_INPUTS * EQ_QWORD_CODES];
        fetch_terms(call, first, count, terms);
        for (uint32_t done = 0, some; done < count; done += some) {
            some = eq_min(count - done, channels - channel);
            eq_affine_apply(finish, eq_finish_records(finish) + channel * record_words(call),
                            call->step->input_count, terms + done, some);
            channel = channel + some == channels ? 0 : channel + some;
        }
        eq_put(&call->out, first, terms, count);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_affine = {
    1, EQ_MAX_INPUTS, sizeof(eq_affine_params), EQ_VIEWS, check, run};
