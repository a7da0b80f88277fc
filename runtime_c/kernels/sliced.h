/* Sums of 2-bit codes under 1- or 2-bit weights, one pixel at a time, by bit-sliced counting.
 *
 * A qword of weights holds one input's signs for 32 outputs. The inputs of a chunk are sorted by
 * their code. For each code but 0, carry-save adders count the set bits in every place of those
 * inputs' qwords; a count fits a byte. With P the sum of code x count and A the sum of the inputs,
 * the dot product is 2P - A. 2-bit weights have two rows, the upper bits first: 2P + Q + lowest x
 * A.
 *
 * Weights are [chunk][32 rows][input of the chunk][row], and then [input][row] for the rows that
 * are left over. Scratch is a sum for each row, four lists of inputs, and a qword for each
 * input. */
#ifndef EQ_SLICED_H
#define EQ_SLICED_H

#include "eq_finish.h"
#include "eq_kernel.h"

/* `dense` ends the step's parameters, and starts `before` bytes into them. */
bool eq_sliced_is_valid(const eq_call *call, const eq_dense_params *dense, uint32_t before,
                        uint32_t inputs);

/* Takes the input's elements from `start` on, and writes the output's from `pixel` on. */
void eq_sliced_pixel(const eq_call *call, const eq_dense_params *dense, uint32_t start,
                     uint32_t inputs, uint32_t pixel);

#endif
