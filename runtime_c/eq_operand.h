/* The steps of version 2, which read and write parts of tensors. */
#ifndef EQ_OPERAND_H
#define EQ_OPERAND_H

#include "eq_plan.h"

/* An operand at the loop's present repeat. Its element (y, x, c) has the index
 * first + (y x width + x) x pitch + c, counted from `view.data`, which is its tensor's start. */
typedef struct {
    eq_view view;
    uint32_t first, pitch;
} eq_part;

EQ_INLINE const eq_extension *eq_extension_of(const eq_model *model)
{
    const eq_header *header = eq_header_of(model);
    return (const eq_extension *)((const eq_plan *)(header + 1) + header->plan_count);
}

EQ_INLINE const uint32_t *eq_needs_of(const eq_model *model)
{
    return (const uint32_t *)(eq_extension_of(model) + 1);
}

EQ_INLINE const eq_fill *eq_fills_of(const eq_model *model)
{
    return (const eq_fill *)(eq_needs_of(model) + eq_header_of(model)->kernels);
}

EQ_INLINE const eq_operand *eq_operands_of(const eq_model *model, const eq_step *step)
{
    return (const void *)((const uint8_t *)model->image + step->inputs[0]);
}

/* Finds a call's input `number`. The number after the last input's is the output's. */
void eq_part_of(const eq_call *call, uint32_t number, eq_part *part);

/* Fills in the rest of a call that has its step, model, arena and repeats. */
void eq_describe_operands(eq_call *call);

/* These two take such a call. A call that is run also needs the caller's buffers. */
bool eq_call_is_valid(eq_call *call);
eq_status eq_run_call(eq_call *call);

#endif
