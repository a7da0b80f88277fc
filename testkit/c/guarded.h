/* Runs an open model so that the address sanitizer sees any stray access: every buffer has exactly
 * its reported size, the output is misaligned, and each step, in a loop too, may touch only its own
 * operands and scratch. */
#ifndef GUARDED_H
#define GUARDED_H

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>

#include "eq_finish.h"
#include "eq_operand.h"

static struct {
    uint8_t *arena, *state;
    size_t arena_bytes, state_bytes;
} guarded;

static void allow(const eq_view *view, uint32_t elements)
{
    const uint64_t bits = (uint64_t)elements * eq_layout_bits(view->layout);
    ASAN_UNPOISON_MEMORY_REGION(view->data, (size_t)(bits + 31) / 32 * 4);
}

/* This stands in for every kernel's `run`. */
static eq_status run_kernel(const eq_call *call)
{
    const eq_kernel *kernel = eq_kernel_list.kernels[call->step->kernel];
    if (kernel->takes & EQ_HANDS_OVER && call->out.layout == EQ_LAYOUT_SINK) {
        return kernel->run(call); /* within the step of the kernel that calls it */
    }
    ASAN_POISON_MEMORY_REGION(guarded.arena, guarded.arena_bytes);
    ASAN_POISON_MEMORY_REGION(guarded.state, guarded.state_bytes);
    for (uint32_t i = 0; i <= call->step->input_count; i++) {
        if (kernel->takes & EQ_ANY_PART) {
            eq_part part;
            eq_part_of(call, i, &part);
            const uint32_t pixels = part.view.height * part.view.width;
            allow(&part.view, part.first + (pixels - 1) * part.pitch + part.view.channels);
        } else {
            const eq_view *view = i < call->step->input_count ? &call->in[i] : &call->out;
            allow(view, eq_elements(view));
        }
    }
    ASAN_UNPOISON_MEMORY_REGION(call->scratch, call->step->scratch_bytes);
    return kernel->run(call);
}

/* The output goes to `file`, unless that is null. A step that fails does not stop the rest. */
static eq_status run_guarded(const eq_model *open, const uint8_t *input, FILE *file)
{
    eq_kernel kernels[EQ_KERNEL_COUNT];
    eq_kernel_set set = eq_kernel_list;
    for (uint32_t i = 0; i < EQ_KERNEL_COUNT; i++) {
        kernels[i] = *set.kernels[i];
        kernels[i].run = run_kernel;
        set.kernels[i] = &kernels[i];
    }
    eq_model model = *open;
    model.kernels = &set;
    const size_t output_bytes = eq_output_bytes(&model);
    uint8_t *output = calloc(1, output_bytes + 1);
    guarded.arena = malloc(guarded.arena_bytes = eq_arena_bytes(&model));
    guarded.state = malloc(guarded.state_bytes = eq_state_bytes(&model));
    eq_status worst = eq_reset(&model, guarded.state, guarded.state_bytes);
    for (uint32_t i = 0; i < eq_step_count(&model); i++) {
        const eq_status status =
            eq_run_step(&model, i, input, output + 1, guarded.arena, guarded.arena_bytes);
        worst = worst ? worst : status;
    }
    if (file) {
        fwrite(output + 1, 1, output_bytes, file);
    }
    free(guarded.arena);
    free(guarded.state);
    free(output);
    return worst;
}

#endif
