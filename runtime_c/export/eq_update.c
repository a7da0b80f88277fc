#include "eq_update.h"

/* The input step's parameters, or null if the model does not start by reading its input. In a
 * cascade, that is the first step of a loop, and its parameters start in the same way. */
static const eq_input_params *input_of(const eq_model *model)
{
    const eq_step *first = eq_steps_of(model);
    const void *params = (const uint8_t *)model->image + first->params_offset;
    if (first->kernel == EQ_KERNEL_LOOP) {
        first = (const eq_step *)((const eq_loop *)params + 1);
        params = (const uint8_t *)model->image + first->params_offset;
    }
    const bool reads = first->kernel == EQ_KERNEL_INPUT || first->kernel == EQ_KERNEL_INPUT_ROWS;
    return reads ? params : NULL;
}

static bool inputs_match(const eq_model *a, const eq_model *b)
{
    const eq_plan *first = eq_plan_of(a), *second = eq_plan_of(b);
    return input_of(a) && input_of(a)->bytes == input_of(b)->bytes &&
           input_of(a)->low == input_of(b)->low && first->pixel_bytes == second->pixel_bytes &&
           first->height.most == second->height.most && first->width.most == second->width.most;
}

/* The output that is `back` steps from the end, or null if that step writes none. */
static const eq_tensor *output_of(const eq_model *model, uint32_t back)
{
    const eq_step *step = eq_steps_of(model) + eq_step_count(model) - back;
    return step->kernel == EQ_KERNEL_OUTPUT ? eq_tensors_of(model) + step->output : NULL;
}

/* The caller gets a byte for each code, however it is packed. */
static uint32_t kind_of(const eq_tensor *tensor)
{
    return tensor->layout == EQ_LAYOUT_PACKED ? (uint32_t)EQ_LAYOUT_BYTES : tensor->layout;
}

/* The loop stops at the input step at the latest, with which each model starts. */
static bool outputs_match(const eq_model *a, const eq_model *b)
{
    for (uint32_t back = 1;; back++) {
        const eq_tensor *first = output_of(a, back), *second = output_of(b, back);
        if (!first || !second) {
            return !first && !second;
        }
        if (kind_of(first) != kind_of(second) || first->channels != second->channels ||
            first->height != second->height || first->width != second->width) {
            return false;
        }
    }
}

static bool is_like(const eq_model *model, const eq_model *stored)
{
    return inputs_match(model, stored) && outputs_match(model, stored) &&
           eq_header_of(model)->input_bytes <= eq_header_of(stored)->input_bytes &&
           eq_header_of(model)->output_bytes <= eq_header_of(stored)->output_bytes;
}

int eq_open_update(eq_model *model, const void *image, size_t bytes, const eq_model *stored)
{
    const eq_status status = eq_open_with(model, image, bytes, stored->kernels);
    if (status == EQ_OK && !is_like(model, stored)) {
        model->image = NULL;
        return EQ_ERR_OTHER_MODEL;
    }
    return (int)status;
}
