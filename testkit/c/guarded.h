/* Runs an open model so that the address sanitizer sees any stray access: every buffer has exactly
 * its reported size, the output is misaligned, and each step may touch only its own tensors and
 * scratch. */
#ifndef GUARDED_H
#define GUARDED_H

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>

#include "eq_plan.h"

static void allow(const eq_model *model, uint8_t *arena, uint32_t number)
{
    eq_tensor room;
    const eq_tensor *tensor = eq_tensor_at(model, number, &room);
    ASAN_UNPOISON_MEMORY_REGION(arena + tensor->offset, eq_tensor_bytes(tensor));
}

/* The output goes to `file`, unless that is null. A step that fails does not stop the rest. */
static eq_status run_guarded(const eq_model *model, const uint8_t *input, FILE *file)
{
    const size_t arena_bytes = eq_arena_bytes(model), output_bytes = eq_output_bytes(model);
    uint8_t *arena = malloc(arena_bytes), *output = calloc(1, output_bytes + 1);
    eq_status worst = EQ_OK;
    for (uint32_t i = 0; i < eq_step_count(model); i++) {
        const eq_step *step = eq_steps_of(model) + i;
        ASAN_POISON_MEMORY_REGION(arena, arena_bytes);
        for (uint32_t j = 0; j < step->input_count; j++) {
            allow(model, arena, step->inputs[j]);
        }
        allow(model, arena, step->output);
        ASAN_UNPOISON_MEMORY_REGION(arena + step->scratch_offset, step->scratch_bytes);
        const eq_status status = eq_run_step(model, i, input, output + 1, arena, arena_bytes);
        worst = worst ? worst : status;
    }
    if (file) {
        fwrite(output + 1, 1, output_bytes, file);
    }
    free(arena);
    free(output);
    return worst;
}

#endif
