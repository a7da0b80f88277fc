/* The float arithmetic around an exported model: the nodes before its input quantizer, and those
 * after its last integers. It needs no maths library. */
#ifndef EQ_REAL_H
#define EQ_REAL_H

#include <stdbool.h>
#include <stdint.h>

#include "eq_curves.h"

/* `rounding` is one of EQ_ROUND_. */
float eq_real_round(float x, uint32_t rounding);

/* NaN becomes `low`, so that the result always converts to an integer. */
float eq_real_clamp(float x, float low, float high);

/* How many of `count` edges x reaches. */
float eq_real_staircase(float x, const float *edges, uint32_t count);

/* Each of these functions is within a few units in the last place. */
float eq_real_exp(float x);
float eq_real_log(float x);
float eq_real_sigmoid(float x);
float eq_real_tanh(float x);

#endif
