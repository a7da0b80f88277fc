/* Checks an image once, and each shape when it is selected, so that running needs no checks. */
#include "eq_check.h"

#include "eq_crc.h"

static bool step_is_valid(const eq_model *model, const eq_step *step)
{
    if (step->kernel >= 32 || !(eq_header_of(model)->kernels >> step->kernel & 1) ||
        !eq_step_fits(model, step) || !eq_is_apart(model, step, step->output)) {
        return false;
    }
    for (uint32_t i = 0; i < step->input_count; i++) {
        if (!eq_is_apart(model, step, step->inputs[i])) {
            return false;
        }
    }
    eq_call call;
    eq_describe(&call, model, step, NULL);
    return eq_kernel_accepts(model, &call);
}

static EQ_COLD bool shape_is_valid(const eq_model *model)
{
    const eq_plan *plan = eq_plan_of(model);
    if (eq_steps_of(model)[plan->step_count - 1].output >= plan->tensor_count ||
        eq_output_bytes(model) > plan->output_bytes) {
        return false;
    }
    if (!eq_is_version_1(model)) {
        return eq_kernel_set_of(model)->version_2->tables_are_valid(model);
    }
    for (uint32_t i = 0; i < plan->tensor_count; i++) {
        eq_tensor room;
        const eq_tensor *tensor = eq_tensor_at(model, i, &room);
        const uint32_t bytes = eq_tensor_bytes(tensor);
        if (!bytes || tensor->layout > EQ_LAYOUT_FLOATS ||
            !eq_is_inside(tensor->offset, bytes, eq_header_of(model)->arena_bytes)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < plan->step_count; i++) {
        if (!step_is_valid(model, &eq_steps_of(model)[i])) {
            return false;
        }
    }
    return true;
}

static bool side_is_valid(const eq_side *side)
{
    return side->least && side->least <= side->most && side->most <= EQ_MAX_DIM && side->stride;
}

static bool plan_is_valid(const eq_model *model)
{
    const eq_header *header = eq_header_of(model);
    const eq_plan *plan = eq_plan_of(model);
    const uint32_t tensor_bytes =
        sizeof(eq_tensor) + (eq_is_range(plan) ? 2 * sizeof(eq_shrink) : 0);
    const uint64_t tables = (uint64_t)plan->tensor_count * tensor_bytes +
                            (uint64_t)plan->step_count * sizeof(eq_step);
    return side_is_valid(&plan->height) && side_is_valid(&plan->width) &&
           plan->pixel_bytes <= 4 * EQ_MAX_DIM &&
           (uint64_t)plan->height.most * plan->width.most * plan->pixel_bytes <=
               header->input_bytes &&
           plan->output_bytes <= header->output_bytes && plan->step_count &&
           eq_is_inside(plan->tables_offset, tables, header->bytes) && shape_is_valid(model);
}

/* This leaves the first plan selected. */
static EQ_COLD bool plans_are_valid(eq_model *model)
{
    const eq_header *header = eq_header_of(model);
    bool valid = header->plan_count - 1 < (header->bytes - sizeof *header) / sizeof(eq_plan);
    for (model->plan = header->plan_count; valid && model->plan;) {
        model->plan--;
        valid = plan_is_valid(model);
    }
    return valid;
}

static eq_status check_mask(const eq_model *model)
{
    for (uint32_t mask = eq_header_of(model)->kernels, number = 0; mask; mask >>= 1, number++) {
        if (number == EQ_KERNELS_IN_VERSION_1 ||
            (mask & 1 && !eq_kernel_set_of(model)->kernels[number])) {
            return EQ_ERR_KERNEL;
        }
    }
    return EQ_OK;
}

EQ_COLD eq_status eq_open_with(eq_model *model, const void *image, size_t bytes,
                               const eq_kernel_set *kernels)
{
    const size_t crc_end = offsetof(eq_header, model_hash);
    if (!model) {
        return EQ_ERR_ARGUMENT;
    }
    model->image = NULL;
    if (!image) {
        return EQ_ERR_ARGUMENT;
    }
    if ((uintptr_t)image % 4) {
        return EQ_ERR_ALIGNMENT;
    }
    const eq_header *header = image;
    if (bytes < sizeof *header) {
        return EQ_ERR_TRUNCATED;
    }
    if (header->magic != EQ_IMAGE_MAGIC) {
        return EQ_ERR_MAGIC;
    }
    if (header->version != 1 && !(header->version == 2 && kernels->version_2)) {
        return EQ_ERR_VERSION;
    }
    if (header->bytes > bytes) {
        return EQ_ERR_TRUNCATED;
    }
    if (header->bytes < sizeof *header ||
        header->crc != eq_crc32((const uint8_t *)image + crc_end, header->bytes - crc_end)) {
        return EQ_ERR_CRC;
    }
    model->image = image;
    model->kernels = kernels;
    model->rows_short = model->columns_short = 0;
    eq_status status = header->version == 1 ? check_mask(model) : kernels->version_2->open(model);
    if (status == EQ_OK && !plans_are_valid(model)) {
        status = EQ_ERR_MALFORMED;
    }
    if (status != EQ_OK) {
        model->image = NULL;
    }
    return status;
}

static bool takes(const eq_side *side, uint32_t size)
{
    return side->least <= size && size <= side->most && (side->most - size) % side->stride == 0;
}

eq_status eq_set_shape(eq_model *model, uint32_t height, uint32_t width)
{
    if (!model || !model->image) {
        return EQ_ERR_ARGUMENT;
    }
    eq_model tried;
    tried.image = model->image;
    tried.kernels = model->kernels;
    for (tried.plan = 0; tried.plan < eq_header_of(model)->plan_count; tried.plan++) {
        const eq_plan *plan = eq_plan_of(&tried);
        tried.rows_short = plan->height.most - height;
        tried.columns_short = plan->width.most - width;
        if (takes(&plan->height, height) && takes(&plan->width, width) && shape_is_valid(&tried)) {
            model->plan = tried.plan;
            model->rows_short = tried.rows_short;
            model->columns_short = tried.columns_short;
            return EQ_OK;
        }
    }
    return EQ_ERR_SHAPE;
}
