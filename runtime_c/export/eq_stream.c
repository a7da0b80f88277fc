#include "eq_stream.h"

#include "eq_util.h"

/* It works upward, so `to` may overlap a later `from`. */
static void copy_bytes(uint8_t *to, const uint8_t *from, uint32_t count)
{
    if (eq_is_aligned(to) && eq_is_aligned(from)) {
        for (; count >= 4; count -= 4, to += 4, from += 4) {
            *(eq_any_word *)(void *)to = *(const eq_any_word *)(const void *)from;
        }
    }
    while (count--) {
        *to++ = *from++;
    }
}

/* Runs the full input, and keeps the rows of it that the next run takes too. */
static eq_status run_hop(eq_stream *stream)
{
    const eq_stream_plan *plan = stream->plan;
    const uint32_t hop_bytes = plan->hop * plan->row_bytes;
    const eq_status status = eq_run(&stream->model, stream->input, stream->output, stream->arena,
                                    eq_arena_bytes(&stream->model));
    stream->filled_bytes -= hop_bytes;
    copy_bytes(stream->input, stream->input + hop_bytes, stream->filled_bytes);
    if (status != EQ_OK) {
        stream->plan = NULL;
    } else if (stream->warm_up) {
        stream->warm_up--;
    } else {
        if (plan->rule) {
            eq_events_add(&stream->events, stream->output, stream->row, plan->hop);
        }
        stream->row += plan->hop;
        stream->has_decided = 1;
    }
    return status;
}

long eq_stream_push(eq_stream *stream, const void *rows, size_t count)
{
    if (!stream->plan || (count && !rows)) {
        return stream->plan ? -EQ_ERR_ARGUMENT : -EQ_ERR_STATE;
    }
    const uint32_t row_bytes = stream->plan->row_bytes;
    const uint8_t *next = rows;
    size_t taken = 0;
    while (taken < count && stream->events.waiting_count < EQ_MOST_EVENTS) {
        const uint32_t room = (stream->input_bytes - stream->filled_bytes) / row_bytes;
        const uint32_t some = count - taken < room ? (uint32_t)(count - taken) : room;
        copy_bytes(stream->input + stream->filled_bytes, next, some * row_bytes);
        stream->filled_bytes += some * row_bytes;
        next += some * row_bytes;
        taken += some;
        const eq_status status = some == room ? run_hop(stream) : EQ_OK;
        if (status != EQ_OK) {
            return -(long)status;
        }
    }
    return (long)taken;
}

static size_t words_for(size_t bytes) { return (bytes + 3) / 4; }

eq_status eq_stream_reset(eq_stream *stream, const eq_stream_plan *plan, uint32_t *memory,
                          size_t bytes)
{
    eq_model *model = &stream->model;
    model->image = plan->image;
    model->kernels = plan->kernels;
    model->plan = model->rows_short = model->columns_short = 0;
    stream->plan = NULL;
    const size_t state = words_for(eq_arena_bytes(model));
    const size_t input = state + words_for(eq_state_bytes(model));
    const size_t output = input + words_for(eq_input_bytes(model));
    const size_t scores = output + words_for(eq_output_bytes(model));
    if (bytes < 4 * scores + (plan->rule ? eq_events_bytes(plan->rule) : 0)) {
        return EQ_ERR_ARENA;
    }
    const eq_status status = eq_reset(model, memory + state, eq_state_bytes(model));
    if (status != EQ_OK) {
        return status;
    }
    stream->plan = plan;
    stream->arena = (uint8_t *)memory;
    stream->input = (uint8_t *)(memory + input);
    stream->output = (uint8_t *)(memory + output);
    stream->row = plan->window;
    stream->input_bytes = (uint32_t)eq_input_bytes(model);
    stream->warm_up = plan->warm_up;
    stream->filled_bytes = stream->events.waiting_count = stream->has_decided = 0;
    if (plan->rule) {
        eq_events_reset(&stream->events, plan->rule, memory + scores);
    }
    long taken = 0;
    for (uint32_t left = plan->lead; left && taken >= 0; left--) {
        taken = eq_stream_push(stream, plan->silence, 1);
    }
    return taken < 0 ? (eq_status)-taken : EQ_OK;
}
