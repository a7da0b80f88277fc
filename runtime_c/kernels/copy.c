/* Puts the inputs' channels side by side in the output, in the output's layout. That joins tensors,
 * changes the width of codes, and moves the rows of a ring or of the state.
 *
 * Elements are copied in ascending order, so the output may overlap an input that starts later. */
#include "eq_operand.h"

static bool is_float(const eq_part *part) { return part->view.layout == EQ_LAYOUT_FLOATS; }

static uint32_t pixels_of(const eq_part *part) { return part->view.height * part->view.width; }

static EQ_COLD bool check(const eq_call *call)
{
    eq_part in, out;
    uint64_t channels = 0;
    eq_part_of(call, call->step->input_count, &out);
    for (uint32_t i = 0; i < call->step->input_count; i++) {
        eq_part_of(call, i, &in);
        if (pixels_of(&in) != pixels_of(&out) || is_float(&in) != is_float(&out)) {
            return false;
        }
        channels += in.view.channels;
    }
    return channels == out.view.channels && eq_sizes_are(call, 0, 0) && eq_weights_are(call, 0);
}

EQ_NOINLINE void copy_words(const eq_any_word *source, eq_any_word *target, uint32_t count)
{
    for (; count >= 4; count -= 4, source += 4, target += 4) {
        const uint32_t four[4] = {source[0], source[1], source[2], source[3]};
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            target[i] = four[i];
        }
    }
    while (count--) {
        *target++ = *source++;
    }
}

/* Copies `count` neighbouring elements. `from` and `to` count bits, and no element crosses a word.
 * Where the layouts agree and both places start a word, whole words go at once. */
static void copy_elements(const eq_part *in, uint32_t from, const eq_part *out, uint32_t to,
                          uint32_t count)
{
    const uint32_t in_bits = eq_layout_bits(in->view.layout);
    const uint32_t out_bits = eq_layout_bits(out->view.layout);
    const uint32_t in_mask = 0xFFFFFFFFu >> (32 - in_bits), mask = 0xFFFFFFFFu >> (32 - out_bits);
    const eq_any_word *source = in->view.data;
    eq_any_word *target = out->view.data;
    const uint32_t end = to + count * out_bits;
    if (in_bits == out_bits && (from | to) % 32 == 0) {
        const uint32_t words = (end - to) / 32;
        copy_words(source + from / 32, target + to / 32, words);
        from += 32 * words;
        to += 32 * words;
    }
    for (; to != end; from += in_bits, to += out_bits) {
        const uint32_t value = source[from / 32] >> from % 32 & in_mask & mask;
        target[to / 32] = (target[to / 32] & ~(mask << to % 32)) | value << to % 32;
    }
}

static eq_status run(const eq_call *call)
{
    eq_part in, out;
    eq_part_of(call, call->step->input_count, &out);
    for (uint32_t i = 0; i < call->step->input_count; i++) {
        eq_part_of(call, i, &in);
        const uint32_t in_bits = eq_layout_bits(in.view.layout), channels = in.view.channels;
        const uint32_t out_bits = eq_layout_bits(out.view.layout);
        const bool has_gaps = in.pitch != channels || out.pitch != channels;
        const uint32_t together = has_gaps ? 1 : pixels_of(&in);
        for (uint32_t pixel = 0; pixel < pixels_of(&in); pixel += together) {
            copy_elements(&in, (in.first + pixel * in.pitch) * in_bits, &out,
                          (out.first + pixel * out.pitch) * out_bits, together * channels);
        }
        out.first += channels;
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_copy = {1, EQ_MAX_OPERANDS, 0, EQ_ANY_LAYOUT | EQ_ANY_PART, check, run};
