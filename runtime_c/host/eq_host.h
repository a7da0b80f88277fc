/* What the Python package calls besides edgeq.h. It is in no firmware and no export. */
#ifndef EQ_HOST_H
#define EQ_HOST_H

#include "edgeq.h"

/* Runs samples as eq_run_batch() does, whatever batch size the image was built with. */
eq_status eq_run_samples(const eq_model *model, size_t count, const uint8_t *inputs,
                         uint8_t *outputs, void *arena, size_t arena_bytes);

/* Gives the low byte of `offset` + round(value / scale + zero), kept from `low` to `high`, for
 * `count` samples of `size` values. Ties go to even. With `rounds_first`, the quotient is rounded
 * too. Each of a sample's values has its own scale and zero. */
void eq_quantize(const float *values, size_t count, size_t size, const float *scales,
                 const float *zeros, float low, float high, int rounds_first, int32_t offset,
                 uint8_t *bytes);

#endif
