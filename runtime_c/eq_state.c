/* The state that a model keeps between runs, in the caller's memory. */
#include "eq_operand.h"

size_t eq_state_bytes(const eq_model *model)
{
    return eq_is_version_1(model) ? 0 : eq_extension_of(model)->state_bytes;
}

eq_status eq_reset(eq_model *model, void *state, size_t state_bytes)
{
    if (!model || !model->image) {
        return EQ_ERR_ARGUMENT;
    }
    if (!eq_state_bytes(model)) {
        return EQ_OK;
    }
    if (!state || state_bytes < eq_state_bytes(model)) {
        return EQ_ERR_STATE;
    }
    if (!eq_is_aligned(state)) {
        return EQ_ERR_ALIGNMENT;
    }
    uint32_t *word = model->state = state;
    for (uint32_t i = 0; i < eq_extension_of(model)->fill_count; i++) {
        const eq_fill *fill = eq_fills_of(model) + i;
        const uint32_t *pattern = (const uint32_t *)model->image + fill->pattern_offset / 4;
        for (uint32_t left = fill->words, at = 0; left--; at %= fill->pattern_words) {
            *word++ = pattern[at++];
        }
    }
    return EQ_OK;
}
