/* Moves elements by strides, with no table: joining, upsampling, padding, slicing, transposing. */
#include "eq_kernel.h"
#include "runs.h"

static const eq_move *moves_of(const eq_call *call)
{
    return (const eq_move *)((const eq_move_params *)call->params + 1);
}

/* Whether all runs of a move lie inside its input, or else inside the output. */
static EQ_COLD bool stays_inside(const eq_move *move, bool is_input, const eq_view *view)
{
    int64_t low = is_input ? move->from : move->to, end = low + move->length;
    uint64_t elements = move->length;
    for (uint32_t i = 0; i < EQ_MOVE_LEVELS; i++) {
        const eq_move_level *level = move->levels + i;
        elements *= level->count;
        if (elements - 1 >= EQ_MAX_ELEMENTS) {
            return false;
        }
        const int32_t step = is_input ? level->from_step : level->to_step;
        *(step < 0 ? &low : &end) += (int64_t)step * (int32_t)(level->count - 1);
    }
    return low >= 0 && end <= eq_elements(view);
}

static EQ_COLD bool check(const eq_call *call)
{
    const uint32_t count = call->step->input_count;
    bool valid = eq_sizes_are(call, sizeof(eq_move_params) + count * sizeof(eq_move), 0);
    for (uint32_t i = 0; valid && i < count; i++) {
        valid = stays_inside(moves_of(call) + i, true, call->in + i) &&
                stays_inside(moves_of(call) + i, false, &call->out);
    }
    return valid;
}

/* The outer levels count like the wheels of an odometer. */
static void carry_out(const eq_move *move, const eq_view *in, const eq_view *out)
{
    const eq_move_level *levels = move->levels;
    eq_runs runs = {move->from,    move->to, move->length,
                    levels->count, (uint32_t)levels->from_step, (uint32_t)levels->to_step};
    uint32_t done[EQ_MOVE_LEVELS];
    EQ_UNROLL
    for (uint32_t i = 0; i < EQ_MOVE_LEVELS; i++) {
        done[i] = 0;
    }
    for (uint32_t i = 1; i < EQ_MOVE_LEVELS;) {
        eq_copy_runs(in, out, &runs);
        for (i = 1; i < EQ_MOVE_LEVELS; i++) {
            const bool goes_on = done[i] + 1 < levels[i].count;
            const uint32_t steps = goes_on ? 1 : 0 - done[i];
            done[i] += steps;
            runs.from += steps * (uint32_t)levels[i].from_step;
            runs.to += steps * (uint32_t)levels[i].to_step;
            if (goes_on) {
                break;
            }
        }
    }
}

static eq_status run(const eq_call *call)
{
    const eq_move_params *params = call->params;
    const eq_view *out = &call->out;
    if (params->is_filled) {
        const uint32_t fill = params->fill;
        eq_any_word *word = out->data;
        const uint32_t bits = eq_elements(out) * eq_layout_bits(out->layout);
        for (uint32_t left = eq_ceil_div(bits, 32); left--;) {
            *word++ = fill;
        }
    }
    for (uint32_t i = 0; i < call->step->input_count; i++) {
        carry_out(moves_of(call) + i, call->in + i, out);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_move = {1, EQ_MAX_INPUTS, sizeof(eq_move_params), EQ_VIEWS, check, run};
