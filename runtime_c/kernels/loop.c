/* Repeats steps of its own, whose operands move on at each repeat. So several layers can run a few
 * rows at a time, and the tensors between them need hold only those rows. */
#include "eq_operand.h"

static const eq_step *steps_of(const eq_loop *loop) { return (const eq_step *)(loop + 1); }

static const eq_loop *next_of(const eq_loop *loop)
{
    return (const eq_loop *)(steps_of(loop) + loop->step_count);
}

static const eq_loop *end_of(const eq_call *call)
{
    return (const void *)((const uint8_t *)call->params + call->step->params_bytes);
}

static void start_inner(eq_call *inner, const eq_call *call, const eq_loop *loop)
{
    inner->model = call->model;
    inner->arena = call->arena;
    inner->repeat = 0;
    inner->repeats = loop->repeats;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_operand *output = eq_operands_of(call->model, call->step);
    if (call->repeats || output->height || output->channels || !eq_weights_are(call, 0)) {
        return false;
    }
    eq_call inner;
    inner.step = call->step;
    for (const eq_loop *loop = call->params; loop != end_of(call); loop = next_of(loop)) {
        const size_t room = (size_t)((const uint8_t *)end_of(call) - (const uint8_t *)loop);
        if (room < sizeof *loop || loop->repeats - 1 >= EQ_MAX_DIM ||
            loop->step_count - 1 >= (room - sizeof *loop) / sizeof(eq_step)) {
            return false;
        }
        start_inner(&inner, call, loop);
        for (uint32_t i = 0; i < loop->step_count; i++) {
            inner.step = steps_of(loop) + i;
            if (!eq_call_is_valid(&inner)) {
                return false;
            }
        }
    }
    return inner.step->output == call->step->output;
}

static eq_status run(const eq_call *call)
{
    eq_call inner;
    inner.input = call->input;
    inner.output = call->output;
    for (const eq_loop *loop = call->params; loop != end_of(call); loop = next_of(loop)) {
        for (start_inner(&inner, call, loop); inner.repeat < loop->repeats; inner.repeat++) {
            for (uint32_t i = 0; i < loop->step_count; i++) {
                inner.step = steps_of(loop) + i;
                const eq_status status = eq_run_call(&inner);
                if (status != EQ_OK) {
                    return status;
                }
            }
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_loop = {0, 0, sizeof(eq_loop), EQ_ANY_LAYOUT | EQ_ANY_PART, check, run};
