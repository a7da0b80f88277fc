/* Checks what version 2 adds to an image. eq_check.c has the rest. */
#include "eq_check.h"
#include "eq_operand.h"

static EQ_COLD bool fills_are_valid(const eq_model *model)
{
    const eq_extension *extension = eq_extension_of(model);
    uint64_t words = 0;
    for (uint32_t i = 0; i < extension->fill_count; i++) {
        const eq_fill *fill = eq_fills_of(model) + i;
        if (!fill->pattern_words || !eq_is_inside(fill->pattern_offset,
                                                  4 * (uint64_t)fill->pattern_words,
                                                  eq_header_of(model)->bytes)) {
            return false;
        }
        words += fill->words;
    }
    return 4 * words == extension->state_bytes;
}

/* What the image needs is checked first, since a later release may fill the reserved words. */
static EQ_COLD eq_status open_extension(eq_model *model)
{
    const eq_header *header = eq_header_of(model);
    const uint64_t needs_end = sizeof *header + (uint64_t)header->plan_count * sizeof(eq_plan) +
                               sizeof(eq_extension) + 4 * (uint64_t)header->kernels;
    if (needs_end > header->bytes) {
        return EQ_ERR_MALFORMED;
    }
    for (uint32_t i = 0; i < header->kernels; i++) {
        const uint32_t number = eq_needs_of(model)[i];
        if (number >= EQ_KERNEL_COUNT || !eq_kernel_set_of(model)->kernels[number]) {
            return EQ_ERR_KERNEL;
        }
    }
    const eq_extension *extension = eq_extension_of(model);
    const bool valid =
        !(extension->reserved[0] | extension->reserved[1]) &&
        header->arena_bytes <= EQ_STATE_START && extension->state_bytes <= EQ_STATE_START &&
        needs_end + (uint64_t)extension->fill_count * sizeof(eq_fill) <= header->bytes &&
        fills_are_valid(model);
    model->state = NULL;
    return valid ? EQ_OK : EQ_ERR_MALFORMED;
}

static EQ_COLD bool is_needed(const eq_model *model, uint32_t kernel)
{
    bool found = false;
    for (uint32_t i = 0; !found && i < eq_header_of(model)->kernels; i++) {
        found = eq_needs_of(model)[i] == kernel;
    }
    return found;
}

/* A kernel that takes views may write whole words. So its operand has all the channels, and both
 * starts and ends on a word, unless it ends where its tensor does. */
static EQ_COLD bool is_whole_words(const eq_operand *operand, const eq_tensor *tensor)
{
    const uint32_t bits = tensor->channels * eq_layout_bits(tensor->layout);
    const uint32_t end = operand->first_pixel + operand->height * operand->width;
    return !operand->channels && operand->first_pixel * bits % 32 == 0 &&
           operand->advance * bits % 32 == 0 &&
           (end * bits % 32 == 0 || end == tensor->height * tensor->width);
}

static EQ_COLD bool operand_is_valid(const eq_call *call, const eq_operand *operand)
{
    if (operand->reserved || !eq_is_apart(call->model, call->step, operand->tensor)) {
        return false;
    }
    eq_tensor room;
    const eq_tensor *tensor = eq_tensor_at(call->model, operand->tensor, &room);
    const uint32_t takes = eq_kernel_of(call->model, call->step)->takes;
    const uint64_t travel = call->repeats ? (uint64_t)(call->repeats - 1) * operand->advance : 0;
    const bool has_pixels =
        operand->height
            ? operand->height <= EQ_MAX_DIM && operand->width - 1 < EQ_MAX_DIM &&
                  operand->first_pixel + travel + (uint64_t)operand->height * operand->width <=
                      tensor->height * tensor->width
            : !(operand->width | operand->first_pixel | operand->advance);
    const bool has_channels =
        operand->channels ? (uint64_t)operand->first_channel + operand->channels <= tensor->channels
                          : !operand->first_channel;
    return has_pixels && has_channels && (call->repeats || !operand->advance) &&
           (takes & EQ_ANY_LAYOUT || tensor->layout <= EQ_LAYOUT_FLOATS) &&
           (takes & EQ_ANY_PART || is_whole_words(operand, tensor));
}

EQ_COLD bool eq_call_is_valid(eq_call *call)
{
    const eq_model *model = call->model;
    const eq_step *step = call->step;
    if (!is_needed(model, step->kernel) || !eq_step_fits(model, step) ||
        (step->inputs[1] | step->inputs[2] | step->inputs[3]) ||
        !eq_is_inside(step->inputs[0], (step->input_count + 1) * sizeof(eq_operand),
                      eq_header_of(model)->bytes)) {
        return false;
    }
    const eq_operand *operands = eq_operands_of(model, step);
    for (uint32_t i = 0; i <= step->input_count; i++) {
        if (!operand_is_valid(call, &operands[i])) {
            return false;
        }
    }
    eq_describe_operands(call);
    return operands[step->input_count].tensor == step->output && eq_kernel_accepts(model, call);
}

static EQ_COLD bool tables_are_valid(const eq_model *model)
{
    const eq_plan *plan = eq_plan_of(model);
    for (uint32_t i = 0; i < plan->tensor_count; i++) {
        eq_tensor room;
        const eq_tensor *tensor = eq_tensor_at(model, i, &room);
        const uint32_t bytes = eq_tensor_bytes(tensor), offset = tensor->offset;
        const bool is_placed =
            offset < EQ_STATE_START
                ? eq_is_inside(offset, bytes, eq_header_of(model)->arena_bytes)
                : eq_is_inside(offset - EQ_STATE_START, bytes, eq_extension_of(model)->state_bytes);
        if (!bytes || !is_placed) {
            return false;
        }
    }
    eq_call call;
    call.model = model;
    call.arena = NULL;
    call.repeat = call.repeats = 0;
    for (uint32_t i = 0; i < plan->step_count; i++) {
        call.step = eq_steps_of(model) + i;
        if (!eq_call_is_valid(&call)) {
            return false;
        }
    }
    return true;
}

static eq_status run_step(eq_call *call, const eq_model *model, const eq_step *step, uint8_t *arena)
{
    if (eq_extension_of(model)->state_bytes && !model->state) {
        return EQ_ERR_STATE;
    }
    call->step = step;
    call->model = model;
    call->arena = arena;
    call->repeat = call->repeats = 0;
    return eq_run_call(call);
}

const eq_loader eq_loader_2 = {open_extension, tables_are_valid, run_step};
