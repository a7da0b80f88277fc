/* Finds the plan that a model has selected, and describes its steps to their kernels. */
#ifndef EQ_PLAN_H
#define EQ_PLAN_H

#include "eq_kernel.h"

/* The code for a later version of the image. Only an eq_kernel_set refers to it, so a program that
 * takes only version 1 does not link it. */
typedef struct {
    eq_status (*open)(eq_model *model); /* checks what the header says beyond the plans */
    bool (*tables_are_valid)(const eq_model *model); /* checks the selected plan and shape */
    eq_status (*run_step)(eq_call *call, const eq_model *model, const eq_step *step,
                          uint8_t *arena);
} eq_loader;

/* What images may use. Whatever was left out of the build is null. */
typedef struct {
    const eq_kernel *kernels[EQ_KERNEL_COUNT]; /* by number */
    const eq_loader *version_2;
} eq_kernel_set;

extern const eq_loader eq_loader_2;
extern const eq_kernel_set eq_kernel_list;

EQ_INLINE const eq_kernel_set *eq_kernel_set_of(const eq_model *model) { return model->kernels; }

EQ_INLINE const eq_header *eq_header_of(const eq_model *model) { return model->image; }

EQ_INLINE bool eq_is_version_1(const eq_model *model) { return eq_header_of(model)->version == 1; }

EQ_INLINE const eq_plan *eq_plan_of(const eq_model *model)
{
    return (const eq_plan *)(eq_header_of(model) + 1) + model->plan;
}

EQ_INLINE const eq_tensor *eq_tensors_of(const eq_model *model)
{
    return (const void *)((const uint8_t *)model->image + eq_plan_of(model)->tables_offset);
}

EQ_INLINE const eq_step *eq_steps_of(const eq_model *model)
{
    return (const eq_step *)(eq_tensors_of(model) + eq_plan_of(model)->tensor_count);
}

EQ_INLINE bool eq_is_range(const eq_plan *plan)
{
    return plan->height.least != plan->height.most || plan->width.least != plan->width.most;
}

EQ_INLINE const eq_kernel *eq_kernel_of(const eq_model *model, const eq_step *step)
{
    return eq_kernel_set_of(model)->kernels[step->kernel];
}

/* A tensor at the selected shape. `room` holds it if that is not the planned one. */
const eq_tensor *eq_tensor_at(const eq_model *model, uint32_t number, eq_tensor *room);

/* Fills in a call's blocks and scratch. The arena is null while an image is checked. */
EQ_INLINE void eq_describe_blocks(eq_call *call, const eq_model *model, const eq_step *step,
                                  uint8_t *arena)
{
    call->params = (const uint8_t *)model->image + step->params_offset;
    call->weights = (const uint8_t *)model->image + step->weights_offset;
    call->scratch = arena ? arena + step->scratch_offset : NULL;
}

/* Fills in all of a call for version 1 but the caller's buffers. */
void eq_describe(eq_call *call, const eq_model *model, const eq_step *step, uint8_t *arena);

/* Opens an image as eq_open() does, with `kernels` in place of eq_kernel_list. */
eq_status eq_open_with(eq_model *model, const void *image, size_t bytes,
                       const eq_kernel_set *kernels);

#endif
