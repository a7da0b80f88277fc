/* The checks that the loaders of both versions share. */
#ifndef EQ_CHECK_H
#define EQ_CHECK_H

#include "eq_plan.h"

static inline bool eq_is_inside(uint32_t offset, uint64_t bytes, uint32_t room)
{
    return offset % 4 == 0 && offset <= room && bytes <= room - offset;
}

/* Whether a tensor exists, and lies apart from a step's scratch, where a kernel may keep
 * addresses. */
static inline bool eq_is_apart(const eq_model *model, const eq_step *step, uint32_t number)
{
    if (number >= eq_plan_of(model)->tensor_count) {
        return false;
    }
    eq_tensor room;
    const eq_tensor *tensor = eq_tensor_at(model, number, &room);
    return !step->scratch_bytes || tensor->offset >= step->scratch_offset + step->scratch_bytes ||
           tensor->offset + eq_tensor_bytes(tensor) <= step->scratch_offset;
}

/* Whether a step has as many inputs as its kernel takes, and its blocks and scratch exist. */
static inline bool eq_step_fits(const eq_model *model, const eq_step *step)
{
    const eq_header *header = eq_header_of(model);
    const eq_kernel *kernel = eq_kernel_of(model, step);
    return step->input_count >= kernel->min_inputs && step->input_count <= kernel->max_inputs &&
           step->params_bytes >= kernel->params_bytes &&
           eq_is_inside(step->params_offset, step->params_bytes, header->bytes) &&
           eq_is_inside(step->weights_offset, step->weights_bytes, header->bytes) &&
           eq_is_inside(step->scratch_offset, step->scratch_bytes, header->arena_bytes);
}

/* Asks a described call's kernel whether it is valid. */
static inline bool eq_kernel_accepts(const eq_model *model, eq_call *call)
{
    call->input_bytes = (uint32_t)eq_input_bytes(model);
    call->output_bytes = (uint32_t)eq_output_bytes(model);
    return eq_kernel_of(model, call->step)->check(call);
}

#endif
