/* Adds two branches and gives codes: the affine op of two inputs, at a fraction of its cost.
 *
 * An eq_estimate gives the result before its rounding, in fixed point, by two multiplications. It
 * is too high by less than 2 x EQ_ESTIMATE_MARGIN units, as the planner has proved. So where its
 * fraction is at least that, its whole part is the exact result. The others, about one in a
 * thousand, go through the affine op itself. */
#ifndef EQ_ADD_H
#define EQ_ADD_H

#include "eq_finish.h"
#include "eq_kernel.h"

enum { EQ_ADD_RECORD_WORDS = sizeof(eq_affine) / 4 + 2 };

typedef struct {
    eq_sink sink; /* takes values of the first input, and stores the results */
    const eq_add_params *params;
    const eq_estimate *estimates;
    const eq_view *branch, *out; /* the second input, and the output */
} eq_adder;

/* Sets the sink for the layouts of the branch and of the output. */
void eq_adder_choose(eq_adder *adder);

/* Adds all of `first` to the branch. All three tensors are BYTES, and the adder is uniform. */
void eq_add_bytes(const eq_adder *adder, const uint8_t *first);

#endif
