/* Hands a checked step of version 2 to its kernel. */
#include "eq_operand.h"

EQ_ONE_COPY void eq_part_of(const eq_call *call, uint32_t number, eq_part *part)
{
    const eq_operand *operand = eq_operands_of(call->model, call->step) + number;
    eq_tensor room;
    const eq_tensor *tensor = eq_tensor_at(call->model, operand->tensor, &room);
    uint8_t *start = tensor->offset < EQ_STATE_START ? call->arena
                     : call->arena                   ? call->model->state
                                                     : NULL;
    part->view.data = start ? start + tensor->offset % EQ_STATE_START : NULL;
    part->view.layout = tensor->layout;
    part->view.height = operand->height ? operand->height : tensor->height;
    part->view.width = operand->height ? operand->width : tensor->width;
    part->view.channels = operand->channels ? operand->channels : tensor->channels;
    part->pitch = tensor->channels;
    part->first = (operand->first_pixel + call->repeat * operand->advance) * tensor->channels +
                  operand->first_channel;
}

/* The loader has checked that such a part is whole words of its tensor. */
static void view_of(const eq_call *call, uint32_t number, eq_view *view)
{
    eq_part part;
    eq_part_of(call, number, &part);
    const uint32_t skipped = part.first * eq_layout_bits(part.view.layout) / 8;
    view->data = part.view.data ? (uint8_t *)part.view.data + skipped : NULL;
    view->layout = part.view.layout;
    view->height = part.view.height;
    view->width = part.view.width;
    view->channels = part.view.channels;
}

EQ_ONE_COPY void eq_describe_operands(eq_call *call)
{
    const eq_step *step = call->step;
    if (!(eq_kernel_of(call->model, step)->takes & EQ_ANY_PART)) {
        for (uint32_t i = 0; i <= step->input_count; i++) {
            view_of(call, i, i < step->input_count ? &call->in[i] : &call->out);
        }
    }
    eq_describe_blocks(call, call->model, step, call->arena);
}

eq_status eq_run_call(eq_call *call)
{
    eq_describe_operands(call);
    return eq_kernel_of(call->model, call->step)->run(call);
}
