/* Takes a part of the caller's input, so that a loop can start with a few of its rows. */
#include "eq_kernel.h"

/* Makes a call of the input kernel for the part. `step` is room for that call's step. */
static void narrow(const eq_call *call, eq_call *part, eq_step *step)
{
    const eq_input_rows_params *params = call->params;
    step->params_bytes = sizeof params->input;
    step->scratch_bytes = 0;
    part->step = step;
    part->params = &params->input;
    eq_copy_view(&part->out, &call->out);
    part->input_bytes = eq_elements(&call->out) * params->input.bytes;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_input_rows_params *params = call->params;
    eq_call part;
    eq_step step;
    narrow(call, &part, &step);
    const uint64_t travel = (uint64_t)(call->repeats ? call->repeats - 1 : 0) * params->advance;
    return eq_kernel_input.check(&part) && eq_sizes_are(call, sizeof *params, 0) &&
           (params->first + travel + eq_elements(&call->out)) * params->input.bytes <=
               call->input_bytes;
}

static eq_status run(const eq_call *call)
{
    const eq_input_rows_params *params = call->params;
    eq_call part;
    eq_step step;
    narrow(call, &part, &step);
    const uint32_t first = params->first + call->repeat * params->advance;
    part.input = call->input + first * params->input.bytes;
    return eq_kernel_input.run(&part);
}

const eq_kernel eq_kernel_input_rows = {0, 0, sizeof(eq_input_rows_params), EQ_VIEWS, check, run};
