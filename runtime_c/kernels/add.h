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

enum {
    EQ_ADD_RECORD_WORDS = sizeof(eq_affine) / 4 + 2,
    /* An estimate is in doubt if none of these bits is set. */
    EQ_SURE_BITS = (1 << EQ_FRACTION_BITS) - 2 * EQ_ESTIMATE_MARGIN
};

typedef struct {
    eq_sink sink;         /* takes values of the first input, and stores the results */
    eq_sink_put *general; /* does the same for any channels, where `sink.put` is a special case */
    const eq_add_params *params;
    const eq_estimate *estimates;
    const eq_view *branch, *out; /* the second input, and the output */
} eq_adder;

/* Sets the sink for the layouts of the branch and of the output. */
void eq_adder_choose(eq_adder *adder);

/* The sinks of add_arm.c, for a branch that is PACKED or WORDS. The output's pixels are whole
 * qwords of codes from 0 to 3. */
eq_sink_put eq_add_to_codes, eq_add_to_words;

/* Adds `count` bytes to the branch, from `index` on. `sink` is that of a uniform adder. */
void eq_add_bytes(const eq_sink *sink, const uint8_t *bytes, uint32_t index, uint32_t count);

#endif
