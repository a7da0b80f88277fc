/* What the Python package calls besides edgeq.h. It is in no firmware and no export. */
#ifndef EQ_HOST_H
#define EQ_HOST_H

#include "edgeq.h"

/* Runs samples as eq_run_batch() does, whatever batch size the image was built with. */
eq_status eq_run_samples(const eq_model *model, size_t count, const uint8_t *inputs,
                         uint8_t *outputs, void *arena, size_t arena_bytes);

#endif
