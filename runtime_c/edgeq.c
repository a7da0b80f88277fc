/* Hands each step of a checked image to its kernel. */
#include "edgeq.h"

#include "eq_plan.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "edgeq needs a little-endian core"
#endif

static uint32_t shrunk(uint32_t size, const eq_shrink *shrink, uint32_t input_short)
{
    return size - (shrink->divisor ? (input_short + shrink->phase) / shrink->divisor : 0);
}

static bool is_shrunk(const eq_model *model) { return model->rows_short || model->columns_short; }

EQ_ONE_COPY const eq_tensor *eq_tensor_at(const eq_model *model, uint32_t number, eq_tensor *room)
{
    const eq_tensor *planned = eq_tensors_of(model) + number;
    if (!is_shrunk(model)) {
        return planned;
    }
    const eq_shrink *shrinks = (const eq_shrink *)(eq_steps_of(model) + eq_step_count(model));
    room->layout = planned->layout;
    room->height = shrunk(planned->height, &shrinks[2 * number], model->rows_short);
    room->width = shrunk(planned->width, &shrinks[2 * number + 1], model->columns_short);
    room->channels = planned->channels;
    room->offset = planned->offset;
    return room;
}

EQ_ONE_COPY void eq_describe(eq_call *call, const eq_model *model, const eq_step *step,
                             uint8_t *arena)
{
    eq_tensor room;
    for (uint32_t i = 0; i <= step->input_count; i++) {
        const bool is_input = i < step->input_count;
        eq_view_of(is_input ? &call->in[i] : &call->out,
                   eq_tensor_at(model, is_input ? step->inputs[i] : step->output, &room), arena);
    }
    call->step = step;
    eq_describe_blocks(call, model, step, arena);
}

size_t eq_arena_bytes(const eq_model *model) { return eq_header_of(model)->arena_bytes; }
uint32_t eq_step_count(const eq_model *model) { return eq_plan_of(model)->step_count; }

size_t eq_input_bytes(const eq_model *model)
{
    const eq_plan *plan = eq_plan_of(model);
    return (plan->height.most - model->rows_short) * (plan->width.most - model->columns_short) *
           plan->pixel_bytes;
}

static uint32_t last_output(const eq_model *model)
{
    return eq_steps_of(model)[eq_step_count(model) - 1].output;
}

void eq_output_shape(const eq_model *model, uint32_t *height, uint32_t *width)
{
    eq_tensor room;
    const eq_tensor *last = eq_tensor_at(model, last_output(model), &room);
    *height = last->height;
    *width = last->width;
}

EQ_COLD size_t eq_output_bytes(const eq_model *model)
{
    eq_tensor room;
    const eq_tensor *planned = eq_tensors_of(model) + last_output(model);
    const eq_tensor *last = eq_tensor_at(model, last_output(model), &room);
    const uint32_t pixels_short = planned->height * planned->width - last->height * last->width;
    const uint32_t element_bytes = last->layout <= EQ_LAYOUT_BYTES ? 1 : 4;
    return eq_plan_of(model)->output_bytes - pixels_short * last->channels * element_bytes;
}

/* Runs all the steps, or only the one numbered `first`. */
EQ_INLINE eq_status run_steps(const eq_model *model, bool runs_all, uint32_t first,
                              const void *input, void *output, void *arena, size_t arena_bytes)
{
    if (!model || !model->image || !input || !output || !arena || first >= eq_step_count(model)) {
        return EQ_ERR_ARGUMENT;
    }
    if ((uintptr_t)arena % 4) {
        return EQ_ERR_ALIGNMENT;
    }
    if (arena_bytes < eq_arena_bytes(model)) {
        return EQ_ERR_ARENA;
    }
    const eq_step *step = eq_steps_of(model) + first;
    const eq_step *end = step + (runs_all ? eq_step_count(model) : 1);
    eq_status status;
    eq_call call;
    call.input = input;
    call.output = output;
    do {
        if (eq_is_version_1(model)) {
            eq_describe(&call, model, step, arena);
            status = eq_kernel_of(model, step)->run(&call);
        } else {
            status = eq_kernel_set_of(model)->version_2->run_step(&call, model, step, arena);
        }
    } while (status == EQ_OK && ++step != end);
    return status;
}

eq_status eq_run_step(const eq_model *model, uint32_t step, const void *input, void *output,
                      void *arena, size_t arena_bytes)
{
    return run_steps(model, false, step, input, output, arena, arena_bytes);
}

eq_status eq_run(const eq_model *model, const void *input, void *output, void *arena,
                 size_t arena_bytes)
{
    return run_steps(model, true, 0, input, output, arena, arena_bytes);
}

eq_status eq_run_batch(const eq_model *model, uint32_t count, const void *inputs, void *outputs,
                       void *arena, size_t arena_bytes)
{
    if (!model || !model->image || !inputs || !outputs) {
        return EQ_ERR_ARGUMENT;
    }
    eq_status status = count && count <= eq_plan_of(model)->max_batch ? EQ_OK : EQ_ERR_SHAPE;
    for (uint32_t i = 0; i < count && status == EQ_OK; i++) {
        status = eq_run(model, (const uint8_t *)inputs + i * eq_input_bytes(model),
                        (uint8_t *)outputs + i * eq_output_bytes(model), arena, arena_bytes);
    }
    return status;
}
