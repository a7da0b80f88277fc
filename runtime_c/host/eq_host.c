#include "eq_host.h"

eq_status eq_run_samples(const eq_model *model, size_t count, const uint8_t *inputs,
                         uint8_t *outputs, void *arena, size_t arena_bytes)
{
    const size_t input_bytes = eq_input_bytes(model), output_bytes = eq_output_bytes(model);
    eq_status status = EQ_OK;
    for (size_t i = 0; i < count && status == EQ_OK; i++) {
        status =
            eq_run(model, inputs + i * input_bytes, outputs + i * output_bytes, arena, arena_bytes);
    }
    return status;
}

/* A float of 2^23 or more has no fraction, so adding this rounds one that is under 2^22. A larger
 * one lies far outside a byte's range either way. */
#define ROUNDER 12582912.0f

void eq_quantize(const float *restrict values, size_t count, size_t size,
                 const float *restrict scales, const float *restrict zeros, float low, float high,
                 int rounds_first, int32_t offset, uint8_t *restrict bytes)
{
    const float first_rounder = rounds_first ? ROUNDER : 0;
    for (; count--; values += size, bytes += size) {
        for (size_t i = 0; i < size; i++) {
            const float value = values[i] / scales[i] + first_rounder - first_rounder + zeros[i];
            const float raised = value > low ? value : low, kept = raised < high ? raised : high;
            bytes[i] = (uint8_t)((int32_t)(kept + ROUNDER - ROUNDER) + offset);
        }
    }
}
