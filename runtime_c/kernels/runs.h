/* Copies runs of neighbouring elements from one tensor to another. */
#ifndef EQ_RUNS_H
#define EQ_RUNS_H

#include "eq_view.h"

/* `count` runs of `length` elements, the first from index `from` to index `to`. Neither is 0. */
typedef struct {
    uint32_t from, to, length;
    uint32_t count, from_step, to_step; /* the steps wrap around, so they may go backward */
} eq_runs;

/* Whole words or bytes go at once, where the layouts agree and every run is made of them. */
void eq_copy_runs(const eq_view *in, const eq_view *out, const eq_runs *runs);

#endif
